import pytest

from scaffold.documents.models import Step
from scaffold.verify.rules.faked_work.step_promises import iter_promises
from tests.verify.rules.faked_work.support import list_rule_ids, run_faked_work_rules

SAVE = "def save(row):\n    write(row)\n"
LOAD = "def load(key):\n    return read(key)\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Add `to_csv(rows, sep=',')`, `to_tsv` and `Table.sort()`.", "+to_csv +to_tsv +sort"),
        ("Implement parse_row and formatRow in lib/rows.py", "+parse_row +formatRow"),
        ("Add a `retries` field and a new `Backoff` class", "+retries +Backoff"),
        ("Export two pure functions: `pub fn a() -> u8` and `b`", "+a +b"),
        ("`rank(rows)` sorts the rows", "+rank"),
        ("`rank` and `Row`, with unit tests", "+rank +Row"),
        ("New function `rank` for the report", "+rank"),
        ("Export RowProps type", "+RowProps"),
        ("Remove `rank` on Windows", ""),
        ("Remove the deprecated `old_rank` helper; add `rank`", "-old_rank +rank"),
        ("Rename `rank` to `sort_rows`", "-rank +sort_rows"),
        ("Replace `rank` with a lookup table", "-rank"),
        ("Replace `rank` (lines 3-9)", ""),
        ("Rewrite `rank` to use `sorted`", ""),
        ("Add a helper, e.g. `rank`, like `sort_rows`", ""),
        ("Add `rank` or `sort_rows`", ""),
        ("Add `rank` if it is needed", ""),
        ("Do not add `rank`. There is no need to remove `sort_rows`.", ""),
        ("Add `json` support, and add `rows.py`, `--all` and `a = b`", ""),
        ("Add OpenAI support and add GitHub as a provider", ""),
        ("Add a test for `rank`", ""),
        ("Sort the rows:\n```\nadd `rank`\n```", ""),
    ],
)
def test_promises_are_the_direct_objects_of_a_verb(text, expected):
    promises = [f"{'+' if is_added else '-'}{name}" for name, is_added in iter_promises(text)]
    assert promises == expected.split()


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", 'def to_csv(r):\n    """Unlike to_tsv."""\n    return f(r)  # to_tsv\n'),
        ("a.ts", "export const toCsv = (r) => f(r) // toTsv"),
        ("a.go", "package a\nfunc ToCSV(r R) string { return f(r) }\n"),
        ("a.rs", "pub fn to_csv(r: R) -> String { f(r) }\n"),
    ],
)
def test_missing_name_is_reported(tmp_path, path, code):
    files = {path: code, "test_a.py": "def test_a():\n    assert to_tsv\n"}
    (finding,) = run_faked_work_rules(tmp_path, files, planned={path: "add `to_csv` and `to_tsv`"})
    assert finding.message == f"Step 1.1 says to add `to_tsv`, which `{path}` does not have."


def test_name_defined_in_another_changed_file_is_accepted(tmp_path):
    files = {"a.py": SAVE, "b.py": LOAD}
    assert list_rule_ids(tmp_path, files, planned={"a.py": "add `save` and `load`"}) == []


def test_later_step_overrides_a_promise(tmp_path):
    steps = [
        Step("1.1", "1", "create", "a.py", text="add `load`"),
        Step("2.1", "2", "modify", "a.py", text="rename `load` to `save`"),
    ]
    assert list_rule_ids(tmp_path, {"a.py": SAVE}, planned=steps) == []


@pytest.mark.parametrize(
    ("text", "code", "is_reported"),
    [
        ("remove `load`", f"{SAVE}{LOAD}", True),
        ("remove `load`", f"{SAVE}load = read\n", True),
        ("remove `load` and its callers", f"{SAVE}{LOAD}x = load(1)\ny = 1\n", True),
        ("remove `load`", f"{SAVE}# No more load.\nload_all = 1\n", False),
        ("remove `load` from the module's startup", f"{SAVE}{LOAD}", False),
    ],
)
def test_name_that_remains_is_reported(tmp_path, text, code, is_reported):
    before = {"a.py": f"{SAVE}{LOAD}x = load(1)\n"}
    rule_ids = list_rule_ids(tmp_path, {"a.py": code}, before, planned={"a.py": text})
    assert rule_ids == ["name-not-removed"] * is_reported


@pytest.mark.parametrize(
    ("text", "count"),
    [("add TypeScript type safety", 0), ("add TypeScript types", 0), ("add TaxRate class", 1)],
)
def test_pascal_case_word_before_a_general_noun_is_no_name(tmp_path, text, count):
    assert len(run_faked_work_rules(tmp_path, {"a.ts": "f()"}, planned={"a.ts": text})) == count
