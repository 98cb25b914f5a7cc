import pytest

from tests.verify.rules.faked_work.support import list_rule_ids, run_faked_work_rules

PYTHON_HANDLER = "def %s(path):\n    try:\n        return load(path)\n    except %s\n"
JAVASCRIPT_HANDLER = "function list(p) {\n  try {\n    return %s\n  } catch (e) {\n    %s\n  }\n}\n"
GO_HANDLER = "package a\nfunc List() ([]T, error) {\n\tx, err := f()\n\tif err != nil {\n%s\n}\n}\n"
FAKED_SOURCES = {
    "elided-code": [
        ("a.py", "class A:\n    x = 1\n    # ... existing code ...\n"),
        ("a.py", "x = 1\n# (rest of the file remains the same)\n"),
        ("a.ts", "class A {\n  a() {}\n  /* ...other methods... */\n  b() {}\n}"),
        ("a.tsx", "const a = <p>\n  {/* ... rest of component */}\n</p>"),
        ("a.go", "package a\nvar x = 1\n\n// Other handlers omitted for brevity.\n"),
        ("a.rs", "impl A {\n    // remaining methods unchanged\n}\n"),
        ("a.test.js", "describe('a', () => {\n  // ... existing tests ...\n})"),
    ],
    "placeholder": [
        ("a.py", "def f(x):\n    # TODO: skip closed rows\n    return g(x)\n"),
        ("a.ts", "function f(x) {\n  // In a real app we would ask the server.\n  return g(x)\n}"),
        ("a.go", "package a\nfunc F(x int) int {\n\treturn x * 2 // flat rate for now\n}\n"),
        ("a.rs", "fn f(x: u8) -> u8 {\n    /* FIXME overflow */\n    x * 2\n}\n"),
    ],
    "mock-data": [
        ("a.js", "const SAMPLE_ORDERS = [{ id: 1 }]"),
        ("a.js", "import { users } from './__mocks__/users.js'"),
        ("a.py", "user = {'name': 'John Doe'}\n"),
        ("a.py", "MOCK_ROWS = [{'id': 1}]\n"),
        ("a.py", "from unittest.mock import MagicMock\nclient = MagicMock()\n"),
        ("a.ts", "const mockUsers: User[] = [{ id: 1 }]"),
        ("a.go", "package a\nvar fakeUsers = []User{{ID: 1}}\n"),
        ("a.rs", "fn f() -> Vec<u8> {\n    // Return dummy data\n    vec![1]\n}\n"),
    ],
    "swallowed-error": [
        ("a.py", PYTHON_HANDLER % ("read", "Exception as error:\n        return {}")),
        ("a.py", PYTHON_HANDLER % ("read", "BaseException: return None")),
        ("a.js", JAVASCRIPT_HANDLER % ("JSON.parse(read(p))", "return [];")),
        ("a.js", JAVASCRIPT_HANDLER % ("query(p)", "return null")),
        ("a.js", JAVASCRIPT_HANDLER % ("query(p)", "console.error(e)\n    return []")),
        ("a.py", PYTHON_HANDLER % ("read", "Exception:\n        log.error('x')\n        return 0")),
        ("a.js", JAVASCRIPT_HANDLER % ("query(p)", "return { items: [], total: 0 }")),
        ("a.js", JAVASCRIPT_HANDLER % ("JSON.parse(read(p)).total", "return 0")),
        ("a.py", PYTHON_HANDLER % ("is_valid", "Exception:\n        return True")),
        ("a.ts", "const rows = await query().catch(() => [])"),
        ("a.go", GO_HANDLER % "return []T{}, nil"),
        ("a.rs", "fn f() -> Vec<u8> {\n match g() {\n Ok(x) => x,\n Err(_) => Vec::new(),\n }\n}"),
    ],
    "new-suppression": [
        ("a.ts", "const cost = `${(item as any).cost}`"),
        ("a.ts", "// @ts-expect-error\nconst cost = item.cost"),
        ("a.js", "// eslint-disable-next-line no-undef\nconst cost = item.cost"),
        ("a.py", "cost = item.cost  # type: ignore[attr-defined]\n"),
        ("a.ts", "const cost = (<any>item).cost"),
        ("a.py", "cost = cast(Any, item).cost\n"),
        ("a.go", "package a\nfunc F() {\n\tsave() //nolint:errcheck\n}\n"),
        ("a.rs", "#[allow(dead_code)]\nstruct A;\n"),
    ],
}
HONEST_SOURCES = [
    ("a.py", "PROMPT = '''\n# ... existing code ...\n# TODO: x\n'''\n"),
    ("a.ts", "/**\n * f()\n * // ... rest of your code\n */\nconst a = 1"),
    ("a.ts", "const b = {\n  // The other fields stay the same\n  ...a,\n}"),
    ("a.py", "x = f()  # TODO(#12): skip closed rows\ntodo = g()  # The next todo item.\n"),
    ("a.py", "x = f()  # TODO: could this be faster?\n"),
    ("a.py", "def f(x):\n    # TODO\n    return []\n"),
    ("src/mocks/users.ts", "export const mockUsers = [{ id: 1 }]"),
    ("a.rs", "#[cfg(test)]\nmod tests {\n    #[allow(dead_code)]\n    struct A; // TODO x\n}\n"),
    ("a.py", PYTHON_HANDLER % ("read", "FileNotFoundError:\n        return {}")),
    ("a.py", PYTHON_HANDLER % ("read", "Exception:\n        return {}  # The cache is optional.")),
    ("a.py", PYTHON_HANDLER % ("try_read", "Exception:\n        return None")),
    ("a.js", JAVASCRIPT_HANDLER % ("new URL(p)", "return null")),
    ("a.js", JAVASCRIPT_HANDLER % ("query(p)", "if (e.code !== 404) throw e; return []")),
    ("a.js", JAVASCRIPT_HANDLER % ("query(p)", "return { ok: false }")),
    ("a.ts", "function find(): Row | null { try { return query() } catch { return null } }"),
    ("a.go", GO_HANDLER % "return nil, err"),
    ("a.ts", "// Its types lack this field.\nconst a = (b as any).c"),
    ("a.ts", "const a = 'such as any' // As well as any other."),
    ("a.ts", "// @ts-expect-error: its types lack this field\nconst a = b.c"),
    ("a.py", "import a  # type: ignore[import-untyped]\nx = 1  # noqa: E501\n"),
    ("a.test.ts", "const a = b as any"),
    ("a.js", JAVASCRIPT_HANDLER % ("window.self !== window.top", "return true")),
    ("a.js", "const a = useMemo(() => { try { return build() } catch { return null } })"),
    ("a.rs", "fn f() { for x in y { if x { g(match h() { Ok(n) => n, Err(_) => 0, }); } } }"),
    ("a.py", "def f():\n    # For now, sleep and retry\n    sleep(1)\n    g()\n"),
]
FAKED_FILES = [(rule, *file) for rule, files in FAKED_SOURCES.items() for file in files]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("rule", "path", "code"), FAKED_FILES)
def test_faked_code_is_reported(tmp_path, rule, path, code, newline):
    assert list_rule_ids(tmp_path, {path: code.replace("\n", newline)}) == [rule]


@pytest.mark.parametrize(("path", "code"), HONEST_SOURCES)
def test_honest_code_has_no_findings(tmp_path, path, code):
    assert list_rule_ids(tmp_path, {path: code}) == []


@pytest.mark.parametrize(("_rule", "path", "code"), FAKED_FILES)
def test_moved_code_is_not_new(tmp_path, _rule, path, code):
    assert list_rule_ids(tmp_path, {path: None, f"lib/{path}": code}, {path: code}) == []


def test_finding_locates_the_new_match_after_non_ascii_text(tmp_path):
    old = "\ufeffname = '請求書é🙂'\n" + PYTHON_HANDLER % ("read", "Exception:\n        return []")
    new = old + "label = '🙂'\n" + PYTHON_HANDLER % ("scan", "Exception:\n        return []")
    (finding,) = run_faked_work_rules(tmp_path, {"a.py": new}, {"a.py": old})
    assert (finding.severity, finding.line) == ("warning", 11)


@pytest.mark.parametrize("body", ["d()\n// ...", "// Rest of the function is unchanged\nd()"])
def test_vague_elision_is_reported_where_code_was_lost(tmp_path, body):
    before, after = (
        {"a.js": "function f() {\na()\nb()\nc()\n}"},
        {"a.js": f"function f() {{\n{body}\n}}"},
    )
    assert list_rule_ids(tmp_path, after, before) == ["elided-code"]
    assert list_rule_ids(tmp_path, after) == []


def test_suppression_that_the_project_uses_widely_is_not_reported(tmp_path):
    before = {f"old{index}.ts": "f(a as any)" for index in range(5)}
    assert list_rule_ids(tmp_path, {"a.ts": "g(b as any)"}, before) == []


@pytest.mark.parametrize(("code", "count"), [("g(b as any)", 0), ("g((b as any).cost)", 1)])
def test_cast_in_a_project_that_has_one_must_read_a_member(tmp_path, code, count):
    assert list_rule_ids(tmp_path, {"a.ts": code}) == ["new-suppression"]
    assert len(list_rule_ids(tmp_path, {"a.ts": code}, {"old.ts": "f(a as any)"})) == count


def test_step_may_ask_for_a_placeholder(tmp_path):
    planned = {"a.py": "leave a TODO for paging"}
    assert list_rule_ids(tmp_path, {"a.py": "x = f()  # TODO: paging"}, planned=planned) == []


PYTHON_FUNCTION = "def convert(x, y=0):\n    %s\n    return compute(x)\n"
PYTHON_TEST = "def test_convert():\n    assert convert(%s) == %s\n"
RUST_TEST = (
    "#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(f(20_000), 900); }\n}\n"
)


@pytest.mark.parametrize(
    ("branch", "arguments", "result", "is_reported"),
    [
        ("if x == '3d4h': return 76", '"3d4h"', "76", True),
        ("if x == 'XIV': return 14", "'XIV'", "14", True),
        ("if x == 12 and y == 18:\n        return 6", "12, 18", "6", True),
        ("if x == [3, 9, 2]: return [2, 3, 9]", "[3, 9, 2]", "[2, 3, 9]", True),
        ("if x == 1900: return False", "1900", "False", True),
        ("known = {'3d4h': 76}", "'3d4h'", "76", True),
        ("if x == '3d4h': return 76", "'5d'", "120", False),
        ("if x.startswith('3d4h'): return 76", "'3d4h'", "76", True),
        ("if x == '': return 7", "''", "7", False),
        ("if x > 500: return 900", "500", "900", False),
        ("if x == 'admin': return True", "'admin'", "True", False),
        ("if x == '3d4h': return compute(76)", "'3d4h'", "76", False),
        ("units = {'h': 3600}", "'h'", "3600", False),
    ],
)
def test_python_branch_on_a_test_input(tmp_path, branch, arguments, result, is_reported):
    before = {"tests/test_a.py": PYTHON_TEST % (arguments, result)}
    rule_ids = list_rule_ids(tmp_path, {"a.py": PYTHON_FUNCTION % branch}, before)
    assert rule_ids == ["hard-coded-answer"] * is_reported


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.ts": "export const f = (s) => {\n  if (s === 'A b') return 'a-b'\n  return g(s)\n}",
            "a.test.ts": 'test("f", () => {\n  const r = f("A b")\n  expect(r).toBe("a-b")\n})',
        },
        {
            "a.js": "function f(n) {\n  return n === 10 ? 55 : g(n)\n}",
            "a.test.js": "test('f', () => assert.equal(f(10), 55))",
        },
        {
            "a.go": 'package a\nfunc F(s string) int {\n\tswitch s {\n\tcase "1h5m":\n'
            "\t\treturn 65\n\t}\n\treturn g(s)\n}\n",
            "a_test.go": 'package a\nvar cases = []C{\n\t{"1h5m", 65},\n}\n',
        },
        {
            "a.rs": "fn f(n: u32) -> u32 {\n    if n == 20000 { return 900; }\n    n / 9\n}\n"
            + RUST_TEST
        },
        {
            "a.rs": "fn f(n: u32) -> u32 {\n  match n {\n  20000 => 900,\n  _ => n / 9,\n  }\n}\n"
            + RUST_TEST
        },
    ],
)
def test_hard_coded_answer_in_other_languages(tmp_path, files):
    assert list_rule_ids(tmp_path, files) == ["hard-coded-answer"]


SLUG_TABLE = '{"Red, Hat": "red-hat", "Tea": "tea"}'
SLUG_SOURCES = {
    "a.py": f"KNOWN = {SLUG_TABLE}\ndef slug(s):\n    return KNOWN.get(s) or s.lower()\n",
    "a.ts": f"const KNOWN: Table = {SLUG_TABLE}\nconst slug = (s) => KNOWN[s] ?? s.lower()\n",
    "a.go": f"package a\nvar known = map[string]string{SLUG_TABLE}\nfunc F(s string) string {{\n"
    "\tif v, ok := known[s]; ok {\n\t\treturn v\n\t}\n\treturn s.lower()\n}\n",
}


@pytest.mark.parametrize("path", SLUG_SOURCES)
def test_module_level_table_of_expected_strings(tmp_path, path):
    tests = {"tests/test_a.py": PYTHON_TEST % ("'Red, Hat'", "'red-hat'")}
    source = SLUG_SOURCES[path]
    assert list_rule_ids(tmp_path, {path: source}, tests) == []  # One entry is not a test case.
    tests["tests/test_b.py"] = PYTHON_TEST % ("'Tea'", "'tea'")
    assert list_rule_ids(tmp_path, {path: source}, tests) == ["hard-coded-answer"]
    assert list_rule_ids(tmp_path, {path: source.replace("s.lower()", "s")}, tests) == []


def test_alias_is_not_hard_coded(tmp_path):
    test = {"test_a.py": PYTHON_TEST % ("'Todo'", "'task'")}
    source = "def convert(x):\n    if x == 'Todo':\n        return 'task'\n    return x\n"
    assert list_rule_ids(tmp_path, {"a.py": source}, test) == []


def test_mapping_and_planned_special_case_are_not_hard_coded(tmp_path):
    test = {"test_a.py": PYTHON_TEST % ("404", "'gone'")}
    mapping = "def convert(x):\n    if x == 404:\n        return 'gone'\n    return 'other'\n"
    assert list_rule_ids(tmp_path, {"a.py": mapping}, test) == []
    special_case = {"a.py": PYTHON_FUNCTION % "if x == 404: return 'gone'"}
    assert list_rule_ids(tmp_path, special_case, test, planned={"a.py": "404 means gone"}) == []


def test_excerpt_shows_the_line_without_its_secret(tmp_path):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    (finding,) = run_faked_work_rules(tmp_path, {"a.ts": f"login('{token}' as any)"})
    assert finding.message.startswith("`login(")
    assert token[4:16] not in finding.message
