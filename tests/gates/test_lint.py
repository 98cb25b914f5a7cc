import pytest

from gates.lint import explain_cannot_fail, find_syntax_error
from gates.models import GateSpec


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        (GateSpec("true"), "`true` always"),
        (GateSpec(":"), "`:` always"),
        (GateSpec("exit 0"), "`exit 0`"),
        (GateSpec("exit 3", exit=3), "`exit 3`"),
        (GateSpec("# pytest"), "no command"),
        (GateSpec("echo 'All done?'", contains=("done",)), "only prints"),
        (GateSpec("echo OK && true\nsleep 1"), "only prints"),
        (GateSpec("echo OK | grep -q OK"), "only prints"),
        (GateSpec("pytest || true"), "`|| true`"),
        (GateSpec("pytest 2>&1 | tail || echo failed"), "`|| echo failed`"),
        (GateSpec("test -f a && echo yes || echo no"), "`|| echo no`"),
        (GateSpec("(pytest || :); exit 0"), "`|| :`"),
        (GateSpec("pytest || exit 0"), "`|| exit 0`"),
        (GateSpec("exit 0; pytest"), "`exit 0`"),
        (GateSpec("pytest &"), "`&`"),
        (GateSpec("[ 1 = 1 ]"), "fixed values"),
        (GateSpec("bash -c 'pytest || true'"), "`|| true`"),
        (GateSpec("bash -c 'pytest; exit 0'"), "discards"),
    ],
)
def test_gate_that_cannot_fail_is_reported_with_reason(spec, reason):
    assert reason in explain_cannot_fail(spec)


@pytest.mark.parametrize(
    "spec",
    [
        GateSpec("pytest -q"),
        GateSpec("pytest; exit 0"),  # The runner stops at the failure.
        GateSpec("pytest && echo ok"),
        GateSpec("pytest || true", contains=("3 passed",)),
        GateSpec("pytest || true", min_tests=3),
        GateSpec("grep -r old . || true", output=""),
        GateSpec("rm -f cache || true\npytest"),
        GateSpec("make || true && pytest"),
        GateSpec("pytest || { echo failed; exit 1; }"),
        GateSpec("test -f old && exit 1 || true"),
        GateSpec('echo "$(cat VERSION)"', contains=("2.0",)),
        GateSpec("echo *.py", contains=("a.py",)),
        GateSpec("echo 1 | python app.py"),
        GateSpec("echo a | grep -f patterns"),
        GateSpec("test -f a.py"),
        GateSpec("[ -d src ]"),
        GateSpec('test -n "$TOKEN"'),
        GateSpec("true", pipe_to="psql"),
        GateSpec("bash -c 'pytest && echo ok'"),
    ],
)
def test_gate_that_can_fail_is_not_reported(spec):
    assert explain_cannot_fail(spec) is None


@pytest.mark.parametrize(
    "script",
    [
        "echo 'a",
        "if true; then",
        "done",
        "a | | b",
        "a &&",
        "curl <url>",
        "echo (a)",
        "a;;",
        "{ a }",
    ],
)
def test_bad_syntax_is_reported_and_nothing_runs(script, tmp_path):
    assert "line " in find_syntax_error(GateSpec(f"touch {tmp_path}/ran\n{script}"))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "script",
    [
        "cat <> f",
        "echo ${a:-${b#*[}}",
        "cat <<A <<B\nA\nB",
        "cat <<A; ls\nA",
        "ls !(a)",
        "time { a; }",
    ],
)
def test_unusual_valid_bash_has_no_syntax_error(script):
    assert find_syntax_error(GateSpec(script)) is None
