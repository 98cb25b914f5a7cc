from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.languages.equivalence import is_whitespace_only_change
from tests.verify.rules.incomplete_work.support import run_incomplete_work_rules
from tests.verify.support import make_verify_context

CODE = "def total(lines):\n    return sum(lines)\n"


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "if x:\n  y=f(1,2)\n", "if x:\n\n    y = f(\n1, 2)  \n"),
        ("a.py", 'def f():\n  """A\n  b"""\n', 'def f():\n    """A\n    b"""\n'),
        ("a.py", "type X=int\n", "\ufefftype X = int\r\n"),
        ("a.ts", "const a=()=>{b('x y')}", "const a = () => {\n  b('x y')\n}\n"),
        ("a.yml", "a:\n  b: 1\n", "a:\n    b:   1\n\n"),
        ("a.toml", "a=1", "a = 1\n"),
        ("a.md", "One two\nthree\n", "One\ntwo three\n\n"),
        ("Makefile", "a:\n\tb\n", "a:\n\tb \n\n"),
        ("a.sql", "select a,b from c", "select a, b\n  from c"),
        ("a.txt", "", "\n"),
    ],
)
def test_reformatting_is_whitespace_only(path, before, after):
    assert is_whitespace_only_change(path, before.encode(), after.encode())


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", CODE, CODE),
        ("a.py", "if x:\n  a()\n  b()\n", "if x:\n  a()\nb()\n"),
        ("a.py", "type X=int\nif x:\n  a()\n  b()\n", "type X=int\nif x:\n  a()\nb()\n"),
        ("a.py", "x = ', '", "x = ','"),
        ("a.py", "if x:\na()\n", "if x:\n  a()\n"),
        ("a.py", "x  # pragma: nocover", "x  # pragma: no cover"),
        ("a.ts", "f(`a\\n b`)", "f(`a\\n  b`)"),
        ("a.js", "function f() { return\nx }", "function f() { return x }"),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
        ("Makefile", "a:\n    b\n", "a:\n\tb\n"),
        ("a.md", "- a\n- b\n", "- a\n  - b\n"),
        ("a.sh", "a= b", "a=b"),
        (".gitignore", "a b\n", "a\nb\n"),
        ("a.tsv", "a\t\tb", "a\tb"),
    ],
)
def test_significant_whitespace_is_a_change(path, before, after):
    assert not is_whitespace_only_change(path, before.encode(), after.encode())


@given(st.sampled_from(["a.py", "a.ts", "a.yml", "a.toml", "a.md", "a"]), st.binary(max_size=30))
def test_a_new_word_is_always_a_change(path, content):
    assert not is_whitespace_only_change(path, content, content + b" word")


def make_modify_context(tmp_path, text, after=CODE + "\n"):
    return make_verify_context(tmp_path, {"a.py": CODE}, {"a.py": after}, planned={"a.py": text})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "use `format_money`",
        "format the date",
        "add date formatting",
        "trim whitespace in names",
    ],
)
def test_a_step_that_changed_only_whitespace_is_an_error(tmp_path, text):
    [finding] = run_incomplete_work_rules(make_modify_context(tmp_path, text))
    assert (finding.rule, finding.severity, finding.path) == ("whitespace-only", "error", "a.py")
    assert "scaffold block 1.1" in finding.fix
    assert "approve" not in finding.fix


@pytest.mark.parametrize(
    "text",
    ["Formatting only", "reformat", "run `ruff format`", "fix indentation", "Format with Black"],
)
def test_formatting_step_may_change_only_whitespace(tmp_path, text):
    assert run_incomplete_work_rules(make_modify_context(tmp_path, text)) == []


def test_approved_whitespace_change_has_no_findings(tmp_path):
    assert (
        run_incomplete_work_rules(
            replace(make_modify_context(tmp_path, "round up"), approved_paths=frozenset({"a.py"}))
        )
        == []
    )


@pytest.mark.parametrize(
    ("text", "after", "rules"),
    [
        ("round up", f"# Rounds up.\n{CODE}", ["comment-only"]),
        ("round up", CODE.replace(":\n", ':\n    """Rounds up."""\n'), ["comment-only"]),
        ("document the rounding", f"# Rounds up.\n{CODE}", []),
        ("quiet mypy", CODE.replace(":\n", ":  # type: ignore[misc]\n"), []),
        ("round up", CODE.replace("sum(lines)", "ceil(sum(lines))  # Up."), []),
    ],
)
def test_comment_only_change_is_reported_when_step_requires_code(tmp_path, text, after, rules):
    assert [
        finding.rule
        for finding in run_incomplete_work_rules(make_modify_context(tmp_path, text, after))
    ] == rules
