import shutil

import pytest

from gates.models import GateSpec
from gates.runner import run_gate_spec
from gates.test_commands import list_gate_commands
from gates.test_counts import ExecutedTestCounter

UNITTEST_SOURCE = """\
import unittest
class A(unittest.TestCase):
    def test_one(self): pass
    def test_two(self): pass
    @unittest.skip("later")
    def test_skipped(self): pass
class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise unittest.SkipTest("later")
    def test_skipped_with_its_class(self): pass
"""
PYTEST_COMMAND = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest"


@pytest.mark.parametrize(
    ("command", "min_tests", "should_pass", "expected_count"),
    [
        ("python -m unittest", 2, True, 2),
        ("python -m unittest -v", 3, False, 2),
        ("python -m unittest -k skipped", None, False, 0),
        ("python -m unittest -k skipped; python -m unittest", None, False, 2),
        ("python -m unittest quits", None, False, None),
        ("python -m unittest && python -m unittest quits", None, False, 2),
        ("python -m unittest 2>/dev/null", None, True, 2),
        ("python -m unittest quits >/dev/null 2>&1 && echo ok", None, False, None),
        ("python -m unittest -k skipped &>/dev/null", None, False, 0),
        ("python -m unittest quits >log 2>&1", None, False, None),
        ("python -m unittest 2>log; cat log", 2, True, 2),
        ("python -m unittest 2>log; rm log", None, True, None),
        ("python -m unittest 2>log; python -m unittest -k one 2>log", None, True, 1),
        ("python -m unittest >log", None, True, 2),
        ("python -m unittest 2>&1 | grep Ran", 2, True, 2),
        ("python -m unittest 2>&1 | grep -q OK", None, True, None),
        ("python -m unittest -k skipped 2>&1 | tail -1", None, False, 0),
        (PYTEST_COMMAND, 2, True, 2),
        (f"{PYTEST_COMMAND} -qq", 2, True, 2),
        (f"{PYTEST_COMMAND} -q -k skipped", None, False, 0),
        (f"{PYTEST_COMMAND} quits.py", None, False, None),
        (f"{PYTEST_COMMAND} --collect-only", None, True, None),
        (f"{PYTEST_COMMAND} -qq -s", None, True, None),
        (f"{PYTEST_COMMAND} -qq -s quits.py", None, False, None),
        (f"{PYTEST_COMMAND} -q quits.py | tail -5", None, False, None),
        ("python -m unittest quits || exit 1", None, False, None),
        ("python -m unittest quits", 0, True, None),
        ("python -m unittest -k skipped", 0, False, 0),
        ("echo fine", 1, False, None),
        ("echo 2 warnings in 0.3s", None, True, None),
    ],
)
def test_unittest_and_pytest_tests_are_counted(
    tmp_path, command, min_tests, should_pass, expected_count
):
    (tmp_path / "test_a.py").write_text(UNITTEST_SOURCE)
    (tmp_path / "quits.py").write_text("import os; os._exit(0)")
    result = run_gate_spec(GateSpec(command, min_tests=min_tests), tmp_path)
    assert (result.passed, result.test_count) == (should_pass, expected_count), result


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize(
    ("body", "expected_count"),
    [("test('a', () => {}); test.skip('b')", 1), ("test.skip('b')", 0), ("", 0)],
)
def test_node_tests_are_counted(tmp_path, body, expected_count):
    (tmp_path / "a.test.js").write_text(f"const test = require('node:test'); {body}")
    result = run_gate_spec(GateSpec("node --test"), tmp_path)
    assert (result.passed, result.test_count) == (expected_count > 0, expected_count), result


CARGO_SUMMARY = "test result: ok. {} passed; 0 failed; 1 ignored; 0 measured; 0 filtered out\n"


@pytest.mark.parametrize(
    ("output", "expected_count"),
    [
        ("Tests:       1 skipped, 2 passed, 3 total", 2),
        ("Tests:       1 skipped, 1 total", 0),
        ("No tests found, exiting with code 0", 0),
        (" Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)", 2),
        ("      Tests  1 skipped (1)", 0),
        ("No test files found, exiting with code 0", 0),
        (CARGO_SUMMARY.format(2) + CARGO_SUMMARY.format(0), 2),
        (CARGO_SUMMARY.format(0) * 2, 0),
        ("--- PASS: TestA (0.00s)\n--- SKIP: TestB (0.00s)\nok  \tm/a\t0.002s", 1),
        ("--- SKIP: TestB (0.00s)\nPASS\nok  \tm/a\t(cached)", 0),
        ("ok  \tm/a\t0.003s [no tests to run]\n?   \tm/c\t[no test files]", 0),
        ("ok  \tm/a\t0.003s\n?   \tm/c\t[no test files]", None),
        ("ℹ tests 3\nℹ suites 0\nℹ pass 2\nℹ fail 0\nℹ skipped 1\nℹ todo 0", 2),
    ],
)
def test_summaries_are_parsed_for_any_command(tmp_path, output, expected_count):
    counter = ExecutedTestCounter(
        GateSpec("make test"), list_gate_commands("make test", tmp_path), tmp_path
    )
    for character in output:
        counter.feed(character)
    assert (counter.finish(succeeded=True) is None) is (expected_count != 0)
    assert counter.test_count == expected_count


MAVEN_CLASS = "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 1, Time elapsed: 1 s - in A\n"
MAVEN_TOTAL = "[WARNING] Tests run: 3, Failures: 0, Errors: 0, Skipped: {}\n"
DOTNET_TOTAL = "Passed!  - Failed:     0, Passed:     4, Skipped:     1, Total:     5\n"


@pytest.mark.parametrize(
    ("command", "output", "should_pass", "expected_count"),
    [
        ("mvn test", f"[INFO] No tests to run.\n{MAVEN_CLASS}{MAVEN_TOTAL.format(1)}", True, 2),
        ("./mvnw -B verify", MAVEN_TOTAL.format(3), False, 0),
        ("mvn test", "[INFO] Tests are skipped.", False, 0),
        ("mvn package -DskipTests", "[INFO] Tests are skipped.", True, None),
        ("mvn -q test", "", True, None),
        ("./gradlew test", "> Task :test NO-SOURCE", False, 0),
        ("./gradlew build", "> Task :test NO-SOURCE", True, None),
        ("./gradlew test", "> Task :test NO-SOURCE\n> Task :app:test", True, 1),
        ("./gradlew :lib:test", "> Task :lib:test UP-TO-DATE", True, None),
        ("dotnet test", f"No test is available in a.dll.\n{DOTNET_TOTAL}", True, 4),
        ("dotnet test", "No test matches the given testcase filter `A`", False, 0),
        ("dotnet test", "Test summary: total: 3, failed: 0, succeeded: 2, skipped: 1", True, 2),
        ("dotnet test", "Test run summary: Passed!\n  failed: 0\n  succeeded: 7", True, 7),
        ("dotnet test", "  Restored a.csproj", False, None),
        ("bundle exec rspec", "2 examples, 0 failures, 1 pending", True, 1),
        ("rspec --format documentation", "", False, None),
        ("rspec", "0 examples, 0 failures", False, 0),
        ("turbo run test", "a:test: Tests: 2 passed, 2 total\nb:test: Tests: 0 total", True, 2),
        ("turbo run test", " WARNING  No tasks were executed as part of this run.", False, None),
    ],
)
def test_output_of_other_runners_is_evaluated(
    tmp_path, command, output, should_pass, expected_count
):
    report = tmp_path / "app/build/test-results/test/TEST-A.xml"
    report.parent.mkdir(parents=True)
    report.write_text("<testsuite><testcase/><testcase><skipped/></testcase></testsuite>")
    counter = ExecutedTestCounter(
        GateSpec(command), list_gate_commands(command, tmp_path), tmp_path
    )
    counter.feed(output)
    assert (counter.finish(succeeded=True) is None) is should_pass
    assert counter.test_count == expected_count


def test_node_suite_named_like_a_file_counts_when_its_lines_arrive_separately(tmp_path):
    output = (
        "# Subtest: a.spec.js\n    ok 1 - b\n    1..1\nok 1 - a.spec.js\n"
        "# Subtest: suite\n    ok 1 - c\n    1..1\nok 2 - suite\n"
        "# Subtest: empty.spec.js\nok 3 - empty.spec.js\n# pass 3\n# fail 0\n"
    )
    counter = ExecutedTestCounter(GateSpec("node --test"), [], tmp_path)
    for line in output.splitlines(keepends=True):
        counter.feed(line)
    counter.finish(succeeded=True)
    assert counter.test_count == 2
