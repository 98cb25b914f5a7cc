"""The expected outcome (passed, failed or broken) of gate scripts run by a real bash."""

import pytest

from gates.models import GateOutcome, GateSpec
from gates.runner import run_gate_spec
from gates.shell.instrumentation import instrument_script
from gates.shell.parser import (
    check_syntax_with_bash,
    is_valid_bash_tree,
    list_simple_commands,
    parse_bash,
)

PASSING_SPECS = [
    GateSpec("echo OK >&2", contains=("OK",)),
    GateSpec("exit 3", exit=3),
    GateSpec("echo a\nsh -c 'exit 3'", exit=3),
    GateSpec("(exit 3) | cat", exit=3),
    GateSpec("nosuchprogram", exit=127),
    GateSpec("echo a\r\necho b\r\n", output="a\nb"),
    GateSpec("# why\necho é→ | grep é # note\n\necho a", output="é→\na"),
    GateSpec("cat; echo done", output="done"),
    GateSpec('echo "$# $CI $GIT_PAGER"', output="0 1 cat"),
    GateSpec("sleep 30 & echo up", contains=("up",)),
    GateSpec("false &\necho up"),
    GateSpec("select 1;", pipe_to="tr a-z A-Z", output="SELECT 1;"),
    GateSpec("it's (not bash", pipe_to="cat"),
    # SIGPIPE
    GateSpec("seq 1000000 | grep -q 1"),
    GateSpec("yes | head -1\necho after", output="y\nafter"),
    GateSpec("set -euo pipefail\nyes | head -1\necho after", output="y\nafter"),
    GateSpec("yes | grep -q y && echo found", output="found"),
    GateSpec("if yes | grep -q y; then echo found; fi", output="found"),
    GateSpec('x=$(yes | head -1); echo "$x"', output="y"),
    GateSpec("{ yes; echo more; } | head -1", output="y"),
    GateSpec("for i in 1 2; do yes | head -1; done", output="y\ny"),
    GateSpec("cd . && yes 2>&1 | head -1", output="y"),
    GateSpec("head -1 <(yes); sleep 0.05", output="y"),
    GateSpec("while :; do echo y; done | head -1", output="y"),
    GateSpec("echo `yes | head -1`", output="y"),
    # Searches that are meant to find nothing
    GateSpec("grep -rn legacy a.txt", output=""),
    GateSpec("LC_ALL=C /usr/bin/env grep legacy a.txt", output=""),
    GateSpec("grep -c legacy a.txt", output="0"),
    GateSpec("grep -c legacy a.txt", contains=("0",)),
    GateSpec("grep -c legacy a.txt", matches=("^0$",)),
    GateSpec("grep -c legacy a.txt a.txt", output="a.txt:0\na.txt:0"),
    GateSpec("grep legacy a.txt | wc -l", output="0"),
    GateSpec("grep legacy a.txt | wc -l | tr -d ' '", output="0"),
    GateSpec("cat a.txt | grep legacy | grep -v old", output=""),
    GateSpec("grep legacy a.txt\ngrep old a.txt", output=""),
    GateSpec("cd . && grep legacy a.txt && grep old a.txt", output=""),
    GateSpec("grep legacy a.txt", exit=1, output=""),
    GateSpec("grep -c legacy a.txt | grep -qx 0"),
    GateSpec("grep hello a.txt; grep -c legacy a.txt", output="hello\n0"),
    GateSpec("grep -qs x new || echo x >> new"),
    GateSpec("diff <(grep legacy a.txt) /dev/null"),
    GateSpec("[[ a = b ]] || (( 1 )) && (true)"),
    GateSpec("! grep -q legacy a.txt\necho done"),
    GateSpec("! grep legacy a.txt | grep -v old"),
    GateSpec("! grep -q legacy a.txt && echo clean", output="clean"),
    GateSpec("! grep -q legacy a.txt 2>/dev/null"),
    GateSpec('test -z "$(grep legacy a.txt)"'),
    GateSpec('[ "$(grep -c legacy a.txt)" -eq 0 ]'),
    GateSpec("[[ $(grep legacy a.txt | wc -l) -eq 0 ]] && echo ok"),
    GateSpec('n=$(grep -c legacy a.txt)\ntest "$n" = 0'),
    GateSpec("echo a.txt | xargs grep legacy", output=""),
    GateSpec("find . -name a.txt -exec grep legacy {} +", output=""),
    GateSpec("git init -q . && git add . && git grep legacy", output=""),
    GateSpec("grep -q legacy a.txt && echo found || echo clean", output="clean"),
    GateSpec("grep -q legacy a.txt && exit 1\necho clean"),
    GateSpec("if grep -q legacy a.txt; then exit 1; fi"),
    GateSpec("if x=$(grep legacy a.txt); then exit 1; fi", output=""),
    # Failures that the script deals with
    GateSpec("false || echo handled"),
    GateSpec("x=$(false) || echo handled"),
    GateSpec("(false; false) || echo handled"),
    GateSpec("! (exit 1)"),
    GateSpec("! ls missing"),
    GateSpec("! git rev-parse nothing"),
    GateSpec("true & echo a | cat & wait", output="a"),
    GateSpec("sleep 9 & kill $!; wait"),
    GateSpec("f() { false; true; }; if f; then echo yes; fi", output="yes"),
    GateSpec("f() { test -f missing && echo a; }; f || echo b", output="b"),
    GateSpec("grep -q hello missing 2>/dev/null || grep -q hello a.txt"),
    GateSpec("(sleep 0.05; echo up >log) &\nuntil grep -q up log; do sleep 0.02; done"),
    GateSpec("sh -c 'exit 3'\ntest $? -eq 3"),
    GateSpec("sh -c 'exit 3'; echo \"status $?\"", output="status 3"),
    GateSpec('false | true; test "${PIPESTATUS[0]}" = 1'),
    GateSpec("for f in a b; do [ $f = a ] && continue; echo $f; done", output="b"),
    GateSpec("while read -r l; do echo $l; done < a.txt", output="hello"),
    GateSpec("i=0; ((i++)); echo $((i + 1))", output="2"),
    # Syntax that must survive the inserted calls
    GateSpec("cat <<EOF | grep b\na\nb\nEOF\necho c", output="b\nc"),
    GateSpec("cat <<'EOF' > f && cat f\n! a | b && c\nEOF", output="! a | b && c"),
    GateSpec("true && cat <<EOF\n$(echo a | cat)\nEOF", output="a"),
    GateSpec("! grep x <<EOF\na\nEOF\necho c", output="c"),
    GateSpec("echo a |\n  cat &&\n  # why\n  echo b \\\n  c", output="a\nb c"),
    GateSpec("case a in a) echo a | cat;; *) false;; esac", output="a"),
    GateSpec("echo $(echo a | cat) $( (echo b) | cat)", output="a b"),
    GateSpec("(cd . && echo a) && { echo b | cat; }", output="a\nb"),
    GateSpec("cat <<E | cat &&\nz\nE\necho a", output="z\na"),
    GateSpec("cat <<A; yes | head -1\na\nA", output="a\ny"),
    GateSpec("yes | cat | head -1\n! grep legacy a.txt && echo b", output="y\nb"),
    GateSpec("time echo a | cat"),
    GateSpec("x=1 && export y=2 && echo $x$y", output="12"),
    GateSpec("echo a > f 2>&1 && cat < f | cat", output="a"),
    GateSpec("shopt -s extglob\nls !(b).txt", output="a.txt"),
    GateSpec("trap 'echo bye' EXIT; echo hi", output="hi\nbye"),
    GateSpec("grep -q hello <<< hello && echo $(<a.txt)", output="hello"),
]
FAILING_SPECS = [
    GateSpec("echo 13 passed", contains=("3 passed",)),
    GateSpec("echo OK; exit 1", contains=("OK",)),
    GateSpec("true", exit=3),
    GateSpec("ls missing\necho done"),
    GateSpec("false; exit 0"),
    GateSpec("set +e; false; true"),
    GateSpec("false; echo $?"),
    GateSpec("ls missing | tail -1"),
    GateSpec("false | yes | head -1"),
    GateSpec("false | cat && echo ok"),
    GateSpec("exit 141"),
    GateSpec("sh -c 'exit 141'\necho done"),
    GateSpec("sh -c 'kill -9 $$'"),
    GateSpec("test -f missing && echo ok\necho done"),
    GateSpec("true && false && true; echo done"),
    GateSpec("false || false && true; echo done"),
    GateSpec("(false; true) && echo ok"),
    GateSpec("(false; true) | cat"),
    GateSpec("for f in missing a.txt; do test -f $f && echo ok; done"),
    GateSpec("f() { false; true; }; f"),
    GateSpec("f() { false && true; true; }; f"),
    GateSpec("if true; then false; true; fi"),
    GateSpec('echo "$(ls missing)"'),
    GateSpec("echo `ls missing`"),
    GateSpec("export x=$(false); echo done"),
    GateSpec('test -z "$(ls missing 2>/dev/null)" && echo ok'),
    GateSpec("cat <(ls missing)"),
    GateSpec("trap 'exit 0' EXIT; false"),
    GateSpec("eval 'false; true'"),
    GateSpec("cd missing\ngrep -q legacy a.txt", exit=1),
    GateSpec("! true\necho done"),
    GateSpec("! yes | grep -q y"),
    GateSpec("! grep -q hello a.txt\necho done"),
    GateSpec("set -e; ! grep -q a <<<a; echo reached"),
    GateSpec("(! grep -q hello a.txt; echo done)"),
    GateSpec("! grep -q legacy missing.txt"),
    GateSpec("! grep -qs legacy missing.txt 2>/dev/null"),
    GateSpec("! grep '[' a.txt"),
    GateSpec("! cat missing | grep -q legacy"),
    GateSpec("! (cd . && grep -q legacy missing)"),
    GateSpec("! git grep legacy"),
    GateSpec("! echo missing | xargs grep legacy"),
    GateSpec("grep legacy a.txt"),
    GateSpec("grep -q legacy a.txt", output=""),
    GateSpec("grep legacy a.txt >/dev/null", output=""),
    GateSpec("grep hello a.txt", output=""),
    GateSpec("grep legacy missing 2>/dev/null", output=""),
    GateSpec("grep legacy missing 2>/dev/null || true", output=""),
    GateSpec("grep legacy missing 2>/dev/null | wc -l", output="0"),
    GateSpec("grep legacy a.txt\nfalse", output=""),
    GateSpec("false | grep legacy", output=""),
    GateSpec("grep legacy a.txt | sort"),
    GateSpec("grep -q legacy missing && echo found || echo clean", contains=("clean",)),
    GateSpec("if grep -q legacy missing; then exit 1; fi"),
    GateSpec('test -z "$(grep legacy missing)"'),
    GateSpec('v=$(grep version a.txt); echo "$v"'),
    GateSpec("grep legacy a.txt; echo errors: 0", contains=("errors: 0",)),
    GateSpec("ls $(grep -l legacy a.txt)"),
    GateSpec("[[ a = b ]]; echo done"),
    GateSpec("(( 1 > 2 )); echo done"),
    GateSpec("(exit 1); echo done"),
    GateSpec("(( 2 > 1 )); ! true; echo done"),
    GateSpec("set +o pipefail; false | cat"),
    GateSpec("set +o pipefail; ! cat missing | grep -q x"),
    GateSpec("set +o pipefail; set -e; false | cat"),
    GateSpec("false & true & wait"),
    GateSpec("! true\ncat <<A; ls\nA"),
    GateSpec("cat <<A; false; true\nA"),
    GateSpec("echo a | cat | cat\n! grep -q hello a.txt 2>/dev/null\necho done"),
    GateSpec("echo a | cat | cat >f # why\nfalse && true\necho done"),
    GateSpec("read x </dev/tty"),
    GateSpec("select 1;", pipe_to="false | cat"),
]
BROKEN_SPECS = [
    GateSpec("nosuchprogram --version"),
    GateSpec("nosuchprogram | cat"),
    GateSpec("! nosuchprogram"),
    GateSpec('echo "$(nosuchprogram)"'),
    GateSpec("./a.txt"),
    GateSpec("echo 'open"),
    GateSpec("if true; then echo a", exit=2),
    GateSpec("echo a\nfi"),
    GateSpec("curl <url>"),
    GateSpec("echo a &&"),
    GateSpec(" "),
    GateSpec("echo \0"),
    GateSpec("echo a", matches=("(",)),
    GateSpec("true", directory="missing"),
    GateSpec("true", directory=".."),
    GateSpec("true", directory="link"),
    GateSpec("select 1;", pipe_to="nosuchprogram -At"),
]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "a.txt").write_text("hello\n")
    (tmp_path / "link").symlink_to(tmp_path.parent)
    return tmp_path


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        pytest.param(spec, outcome, id=f"{outcome}: {spec.command!a}")
        for outcome, specs in (
            (GateOutcome.PASSED, PASSING_SPECS),
            (GateOutcome.FAILED, FAILING_SPECS),
            (GateOutcome.BROKEN, BROKEN_SPECS),
        )
        for spec in specs
    ],
)
def test_script_has_expected_outcome(root, spec, outcome):
    result = run_gate_spec(spec._replace(timeout=10), root)
    assert result.outcome is outcome, result
    assert result.passed or result.mismatches or result.hint


def test_instrumentation_preserves_syntax_and_line_numbers():
    for spec in (candidate for candidate in PASSING_SPECS + FAILING_SPECS if not candidate.pipe_to):
        script = instrument_script(spec.command, spec)
        assert check_syntax_with_bash(script) is None, script
        assert script.count("\n") - spec.command.count("\n") in (0, script.endswith("$?)); "))


@pytest.mark.parametrize("unparsable", ["cat <<E &&\nx\nE\ntrue", "exec 3<>a.txt"])
@pytest.mark.parametrize("separator", ["\n", "; "])
def test_failure_after_unparsable_statement_is_detected(root, unparsable, separator):
    assert not is_valid_bash_tree(parse_bash(unparsable))
    for statement, should_pass in [
        ("! grep -q hello a.txt", False),
        ("false && true", False),
        ("! grep -q old missing.txt", False),
        ("! grep -q old a.txt", True),
    ]:
        result = run_gate_spec(GateSpec(f"{unparsable}{separator}{statement}\necho end"), root)
        assert result.passed is should_pass, (statement, result)


def test_unparsable_statement_is_checked_by_exit_status(root):
    assert not run_gate_spec(GateSpec("! cat 3<>a.txt a.txt\necho end"), root).passed
    assert run_gate_spec(GateSpec("! false 3<>a.txt\necho end"), root).passed


def test_a_failure_names_its_line_and_stops_the_script(root):
    result = run_gate_spec(GateSpec("echo one\ngrep a missing\ntouch later"), root)
    assert "from line 2: grep a missing" in result.mismatches[0].actual
    assert not (root / "later").exists()


def test_a_missing_program_is_named(root):
    assert (
        "`nosuchprogram` was not found"
        in run_gate_spec(GateSpec("cd . && nosuchprogram"), root).hint
    )


def test_simple_commands_include_nested_commands():
    script = "A=1 pytest -k 'a b' >out && echo \"$(git status)\" | cat # rm x"
    assert list_simple_commands(script) == [
        ["pytest", "-k", "a b"],
        ["echo", "$(git status)"],
        ["git", "status"],
        ["cat"],
    ]
    assert list_simple_commands("A=1 pytest -k 'a b'") == [["pytest", "-k", "a b"]]
