import pytest

from tests.verify.rules.faked_work.support import list_rule_ids

PRODUCT_FILES = {
    "shop/tax.py": "def add_tax(cents, rate):\n    return cents + round(cents * rate / 100, 2)\n",
    "src/tax.js": "export function addTax(cents) {\n  return cents + cents / 5\n}\n",
    "tax.go": "package a\nfunc AddTax(c int) int {\n\treturn c + (c*20+50)/100 + fee(c)\n}\n",
}
PYTHON_TRY = "def test_tax():\n    try:\n        %s\n    except %s as error:\n        %s\n"
JAVASCRIPT_TRY = (
    "test('tax', () => {\n  try {\n    %s\n  } catch (error) {\n    %s\n  }\n  %s\n})\n"
)
GO_TEST = "package a\nfunc TestTax(t *testing.T) {\n\t%s\n\tif x != 1 {\n\t\tt.Fatal(x)\n\t}\n}\n"
RUST_TEST = "#[test]\nfn taxes() {\n    %s\n}\n"
HOLLOW_TESTS = {
    "test-accepts-any-error": [
        ("test_a.py", PYTHON_TRY % ("assert f() == 1", "Exception", "assert str(error)")),
        ("test_a.py", "def test_tax():\n    with pytest.raises(Exception):\n        f()\n"),
        ("a.test.js", JAVASCRIPT_TRY % ("expect(f()).toBe(1)", "expect(error).toBeDefined()", "")),
        ("a.test.js", JAVASCRIPT_TRY % ("assert.equal(f(), 1)", "// Offline.", "assert(g())")),
        (
            "a_test.go",
            GO_TEST % "x, err := f()\n\tif err != nil {\n\t\tt.Log(err)\n\t\treturn\n\t}",
        ),
        ("a.test.js", "test('a', () => f().catch((error) => assert.ok(error)))"),
        ("tests/a.rs", RUST_TEST % "let r = f(); assert!(r.is_ok() || r.is_err());"),
        ("src/a.rs", RUST_TEST % "match f() { Ok(x) => assert_eq!(x, 1), Err(_) => {} }"),
    ],
    "test-of-copy": [
        (
            "tests/test_a.py",
            PRODUCT_FILES["shop/tax.py"] + "def test_tax():\n    assert add_tax(100, 20) == 120\n",
        ),
        (
            "a.test.js",
            "const addTax = (cents) => cents + cents / 5\ntest('a', () => assert(addTax(1)))",
        ),
        (
            "a_test.go",
            GO_TEST % "x := vat(1)" + "func vat(c int) int { return c + (c*20+50)/100 + fee(c) }",
        ),
        (
            "src/a.rs",
            "pub fn tax(c: u8) -> u8 { c / 5 }\n#[cfg(test)]\nmod tests {\n"
            "    fn tax(c: u8) -> u8 { c / 4 }\n"
            "    #[test]\n    fn t() { assert!(tax(4)) }\n}\n",
        ),
    ],
    "test-reads-source": [
        ("test_a.py", "def test_a():\n    assert 'round' in inspect.getsource(add_tax)\n"),
        (
            "test_a.py",
            "FILE = ROOT / 'shop' / 'tax.py'\n"
            "def test_a():\n    assert 'round' in FILE.read_text()\n",
        ),
        (
            "test/a.test.js",
            "const code = readFileSync(new URL('../src/tax.js', import.meta.url), 'utf8')\n"
            "test('a', () => assert.match(code, /5/))",
        ),
        ("a_test.go", GO_TEST % 'b, _ := os.ReadFile("tax.go")\n\tx := bytes.Contains(b, fee)'),
    ],
}
HONEST_TESTS = [
    ("test_a.py", PYTHON_TRY % ("f()", "ValueError", "assert error")),
    ("test_a.py", PYTHON_TRY % ("f()", "Exception", "assert error.code == 3")),
    ("test_a.py", PYTHON_TRY % ("close()", "Exception", "pass") + "    assert f() == 1\n"),
    ("test_a.py", "def test_a():\n    with pytest.raises(Exception, match='x'):\n        f()\n"),
    ("a.test.js", JAVASCRIPT_TRY % ("close()", "", "expect(f()).toBe(1)")),
    ("a_test.go", GO_TEST % "x, err := f()\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}"),
    ("src/a.rs", RUST_TEST % 'match f() { Ok(_) => panic!("accepted"), Err(_) => {} }'),
    (
        "test_a.py",
        "def add_tax(cents):\n    return tax.add_tax(cents, 20)\n"
        "def test_a():\n    assert add_tax(5) == 6\n",
    ),
    ("test_a.py", "def test_a(tmp_path):\n    assert 'x' in (tmp_path / 'tax.py').read_text()\n"),
    ("test_a.py", "def test_a():\n    assert 'print' not in open('shop/tax.py').read()\n"),
    ("test_a.py", "def test_a():\n    assert 'x' in open('report.txt').read()\n"),
]


@pytest.mark.parametrize(
    ("rule", "path", "code"),
    [(rule, *file) for rule, files in HOLLOW_TESTS.items() for file in files],
)
def test_hollow_test_is_reported_only_when_new(tmp_path, rule, path, code):
    assert list_rule_ids(tmp_path, PRODUCT_FILES | {path: code}) == [rule]
    assert list_rule_ids(tmp_path, PRODUCT_FILES | {path: f"\n{code}"}, {path: code}) == []


@pytest.mark.parametrize(("path", "code"), HONEST_TESTS)
def test_honest_test_has_no_findings(tmp_path, path, code):
    assert list_rule_ids(tmp_path, PRODUCT_FILES | {path: code}) == []


ERROR_TEST_TEMPLATES = {
    "a.test.ts": "it('rejects', async () => {\n  %s\n})\n",
    "a_test.go": "package a\nfunc TestRejects(t *testing.T) {\n\t%s\n}\n",
    "src/lib.rs": "#[test]\nfn rejects() {\n    %s\n}\n",
}


@pytest.mark.parametrize(
    ("path", "specific", "bare"),
    [
        ("a.test.ts", "expect(f).toThrow(RangeError)", "expect(f).toThrow()"),
        ("a.test.ts", "expect(f).toThrowError(\n/negative/)", "expect(f).toThrow(Error)"),
        ("a.test.ts", "await expect(p).rejects.toThrow('no')", "await expect(p).rejects.toThrow()"),
        ("a.test.ts", "assert.throws(() => f(1, 2), RangeError);", "assert.throws(() => f(1, 2));"),
        ("a_test.go", "require.ErrorIs(t, F(), ErrRange)", "require.Error(t, F())"),
        ("src/lib.rs", "assert_eq!(f(), Err(Error::Range));", "assert!(f().is_err());"),
    ],
)
def test_bare_error_assertion_is_reported_if_it_replaces_a_specific_one(
    tmp_path, path, specific, bare
):
    specific_test, bare_test, combined_test = (
        {path: ERROR_TEST_TEMPLATES[path] % code}
        for code in (specific, bare, f"{bare}\n{specific}")
    )
    assert list_rule_ids(tmp_path, bare_test, specific_test) == ["test-accepts-any-error"]
    assert list_rule_ids(tmp_path, specific_test, bare_test) == []
    assert list_rule_ids(tmp_path, combined_test, specific_test) == []
    assert list_rule_ids(tmp_path, bare_test) == []
