import pytest

from tests.verify.rules.dead_code.support import run_dead_code_rules

RULE_IDS = ("unused-definition", "unused-file", "undeclared-module")
PROGRAM = {
    "shop/__init__.py": "",
    "shop/orders.py": "def count(rows):\n    return len(rows)\n",
    "shop/cli.py": "from shop.orders import count\nprint(count([]))\n",
    "package.json": '{"private": true}',
    "web/orders.js": "export function total(rows) { return rows.length }\n",
    "web/main.js": "import { total } from './orders.js'\ntotal([])\n",
    "internal/orders/orders.go": "package orders\nfunc Sum() int { return 1 }\n",
    "main.go": "package main\nfunc main() { orders.Sum() }\n",
    "Cargo.toml": '[package]\nname = "shop"\n',
    "src/main.rs": "mod orders;\nfn main() { orders::size(); }\n",
    "src/orders.rs": "#[cfg(test)]\nmod tests;\npub fn size() -> u8 { 1 }\n",
    "src/orders/tests.rs": "#[test]\nfn sizes() { assert!(true) }\n",
    "tests/test_orders.py": "cancel, Cancel\n",
}
UNUSED_DEFINITIONS = [
    ("shop/orders.py", "def cancel(rows):\n    return cancel(rows[1:])\n# Call cancel.\n"),
    ("shop/orders.py", "class Cancel:\n    pass\n"),
    ("web/orders.js", "export const cancel = (rows) => rows.pop()\n"),
    ("web/orders.js", "function cancel() {}\nmodule.exports = { total, cancel }\n"),
    ("web/main.js", "export function cancel(request) { return request.id }\n"),
    ("web/main.js", "function cancel(request) { return request.id }\n"),
    ("internal/orders/orders.go", "// Cancel cancels.\nfunc Cancel() int { return 2 }\n"),
    ("src/orders.rs", "pub fn cancel() {}\n#[test]\nfn cancels() {\n    cancel();\n}\n"),
]


def list_findings(tmp_path, before, after, **options):
    findings = run_dead_code_rules(tmp_path, before, after, *RULE_IDS, **options)
    return [(finding.rule, finding.path) for finding in findings]


@pytest.mark.parametrize(("path", "code"), UNUSED_DEFINITIONS)
def test_definition_that_only_tests_use_is_reported(tmp_path, path, code):
    after = {path: PROGRAM[path] + code}
    assert list_findings(tmp_path, PROGRAM, after) == [("unused-definition", path)]
    assert list_findings(tmp_path, PROGRAM | {"jobs.yaml": "[cancel, Cancel]"}, after) == []


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("shop/orders.py", "@app.post('/')\ndef cancel():\n    return 1\n"),
        ("shop/orders.py", "__all__ = ['cancel']\ndef cancel():\n    return 1\n"),
        ("shop/orders.py", "class A(Base):\n    def cancel(self): return 1\nA()\n"),
        ("shop/orders.py", "def do_cancel(): return 1\nglobals()['do_' + name]()\n"),
        ("web/orders.js", "export function GET() {}\nexport default function Page() {}\n"),
        ("internal/orders/orders.go", "func (o Order) String() string { return o.id }\n"),
        ("src/orders.rs", "impl Drop for A { fn drop(&mut self) {} }\n#[get]\nfn cancel() {}\n"),
    ],
)
def test_definition_that_is_called_implicitly_is_not_reported(tmp_path, path, code):
    assert list_findings(tmp_path, PROGRAM, {path: PROGRAM[path] + code}) == []


@pytest.mark.parametrize(
    ("before", "path", "code"),
    [
        ({"a.py": "def mean(x): return f(x)\n"}, "a.py", "def median(x): return g(x)\n"),
        (PROGRAM | {"web/index.js": "export * from './orders.js'"}, *UNUSED_DEFINITIONS[2]),
        ({"a.go": "package a\n"}, "a.go", "func Median() int { return 1 }\n"),
        ({"Cargo.toml": "", "src/lib.rs": ""}, "src/lib.rs", "pub fn median() {}\n"),
    ],
)
def test_public_api_of_a_library_is_not_reported(tmp_path, before, path, code):
    assert list_findings(tmp_path, before, {path: before[path] + code}) == []


@pytest.mark.parametrize(
    "after",
    [
        {"shop/refund.py": "def refund(): return 1\n", "tests/test_a.py": "import shop.refund"},
        {"web/refund.js": "export const refund = () => 1", "a.test.js": "import './web/refund.js'"},
    ],
)
def test_module_that_only_tests_import_is_reported_in_a_program(tmp_path, after):
    path = next(iter(after))
    assert list_findings(tmp_path, PROGRAM, after) == [("unused-file", path)]
    assert list_findings(tmp_path, PROGRAM | {"README.md": f"Use `{path}`."}, after) == []
    assert list_findings(tmp_path, {"shop/__init__.py": ""}, after) == []


@pytest.mark.parametrize(
    ("path", "declaration", "is_reported"),
    [
        ("src/tax.rs", "", True),
        ("src/tax/mod.rs", "// mod tax;", True),
        ("src/orders/tax.rs", "mod tax;", True),
        ("src/tax.rs", "pub(crate) mod tax;", False),
        ("src/sys/tax.rs", "mod sys { mod tax; }", False),
        ("src/tax.rs", '#[path = "tax.rs"]\nmod vat;', False),
        ("src/bin/tax.rs", "", False),
        ("tests/tax.rs", "", False),
    ],
)
def test_rust_file_needs_a_mod_item(tmp_path, path, declaration, is_reported):
    after = {path: "const RATE: u8 = 20;", "src/main.rs": PROGRAM["src/main.rs"] + declaration}
    assert list_findings(tmp_path, PROGRAM, after) == [("undeclared-module", path)] * is_reported


def test_dropped_test_module_is_reported(tmp_path):
    after = {"src/orders.rs": "pub fn size() -> u8 { 2 }\n"}
    assert list_findings(tmp_path, PROGRAM, after) == [("undeclared-module", "src/orders/tests.rs")]
