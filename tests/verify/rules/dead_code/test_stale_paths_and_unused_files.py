import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.models import GateSpec
from scaffold.documents.models import Gate
from scaffold.languages.file_snapshot import FileSnapshot, find_longest_word
from tests.verify.rules.dead_code.support import list_finding_locations, run_dead_code_rules

REMOVED = ["shop/legacy.py", "internal/old/a.go", "app/[id]/my page.tsx", "shop/index.html"]
BEFORE = dict.fromkeys([*REMOVED, "shop/__init__.py", "internal/b.go", "web/index.html"], "")
PYTHON_SOURCE, TYPESCRIPT_SOURCE = "def run(): ...\n", "export const run = 1\n"


def find_stale_paths(tmp_path, path, text):
    return run_dead_code_rules(
        tmp_path, BEFORE | {path: f"\n{text}"}, dict.fromkeys(REMOVED), "stale-path"
    )


@pytest.mark.parametrize(
    ("path", "text", "expected_path"),
    [
        ("README.md", "See [it](shop/legacy.py#L3).", "shop/legacy.py"),
        ("docs/a.md", "See ../shop/legacy.py.", "shop/legacy.py"),
        ("docs/a.md", "See `legacy.py`", "shop/legacy.py"),
        ("README.md", "https://example.com/a/b/blob/main/shop/legacy.py", "shop/legacy.py"),
        ("run.sh", 'python "$ROOT/shop/legacy.py"', "shop/legacy.py"),
        ("pyproject.toml", 'run = "shop.legacy:main"', "shop/legacy.py"),
        ("settings.py", 'HOOKS = ["shop.legacy.hook"]', "shop/legacy.py"),
        ("main.go", 'import "example.com/m/internal/old"', "internal/old"),
        ("README.md", "Edit `app/[id]/my page.tsx`", "app/[id]/my page.tsx"),
    ],
)
def test_mention_of_removed_path_is_warning(tmp_path, path, text, expected_path):
    (finding,) = find_stale_paths(tmp_path, path, text)
    assert list_finding_locations([finding]) == [("warning", path, 2)]
    assert f"`{expected_path}`" in finding.message


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("CHANGELOG.md", "shop/legacy.py"),
        (".changeset/a.md", "shop/legacy.py"),
        ("plans/BUILD_a.md", "shop/legacy.py"),
        ("README.md", "shop/legacy.py was removed."),
        ("README.md", "workshop/legacy.py, shop/legacy.pyi, legacy, old and index.html"),
        ("README.md", "https://example.com/a/b/blob/v1.2/shop/legacy.py"),
        ("a.py", "import shop.legacy"),
        ("a.bin", "\0 shop/legacy.py"),
    ],
)
def test_historical_or_unrelated_mention_is_not_reported(tmp_path, path, text):
    assert find_stale_paths(tmp_path, path, text) == []


@pytest.mark.parametrize(
    ("path", "code"), [("shop/tax.py", PYTHON_SOURCE), ("src/tax.ts", TYPESCRIPT_SOURCE)]
)
def test_unreferenced_new_file_is_warning(tmp_path, path, code):
    other_files = {"README.md": path, "a.py": "from other import tax", "a.ts": "import 'other/tax'"}
    findings = run_dead_code_rules(tmp_path, other_files, {path: code}, "unused-file")
    assert list_finding_locations(findings) == [("warning", path, None)]


@pytest.mark.parametrize(
    ("path", "code", "other_files"),
    [
        ("shop/tax.py", PYTHON_SOURCE, {"tests/test_a.py": "from shop import tax"}),
        ("shop/tax.py", PYTHON_SOURCE, {"pyproject.toml": 'tax = "shop.tax:run"'}),
        ("shop/tax.py", PYTHON_SOURCE, {"shop/__init__.py": "pkgutil.iter_modules(__path__)"}),
        ("shop/tax.py", PYTHON_SOURCE + "if __name__ == '__main__': run()", {}),
        ("shop/migrations/0001_tax.py", PYTHON_SOURCE, {}),
        ("src/tax.ts", TYPESCRIPT_SOURCE, {"src/index.ts": "export * from './tax.js'"}),
        ("src/tax.ts", TYPESCRIPT_SOURCE, {"package.json": '{"exports": "./dist/tax.js"}'}),
        ("src/rules/tax.ts", TYPESCRIPT_SOURCE, {"src/a.ts": "import.meta.glob('./rules/*.ts')"}),
        ("src/tax.ts", "console.log(1)", {}),
        ("src/tax.test.ts", TYPESCRIPT_SOURCE, {}),
        ("app/tax/page.tsx", TYPESCRIPT_SOURCE, {}),
        ("vite.config.ts", TYPESCRIPT_SOURCE, {}),
    ],
)
def test_referenced_new_file_is_not_reported(tmp_path, path, code, other_files):
    assert run_dead_code_rules(tmp_path, other_files, {path: code}, "unused-file") == []


def test_many_unused_files_in_one_directory_share_a_warning(tmp_path):
    paths = [*(f"ui/{name}.py" for name in "abcde"), "shop/tax.py", "shop/fee.py"]
    findings = run_dead_code_rules(tmp_path, {}, dict.fromkeys(paths, PYTHON_SOURCE), "unused-file")
    assert [finding.path for finding in findings] == ["shop/fee.py", "shop/tax.py", "ui/a.py"]
    assert "5 new files in `ui/`: `a.py`, `b.py`, `c.py`, `d.py` and `e.py`" in findings[2].message


def test_file_run_by_gate_is_not_reported(tmp_path):
    gates = [Gate("1.1", "1", "Runs", GateSpec("python -m shop.tax"))]
    assert (
        run_dead_code_rules(
            tmp_path, {}, {"shop/tax.py": PYTHON_SOURCE}, "unused-file", gates=gates
        )
        == []
    )


@given(st.lists(st.text("ab_é-$ ./", min_size=1), min_size=1, max_size=40))
def test_word_search_has_no_false_negatives(names):
    expected = {find_longest_word(name) for name in names} - {""}
    snapshot = FileSnapshot(frozenset({"file"}), lambda _: "\n".join(names).encode())
    assert dict(snapshot.search_words(expected, snapshot.files)).get("file", set()) == expected
