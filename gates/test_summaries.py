"""Parse the summaries that test runners print."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gates.test_runners import read_project_text

# (keyword, pattern of a line). A line can match only if it contains the keyword, so a pattern is
# compiled and searched only once the output has shown its keyword. The first match wins.
_LINE_PATTERNS = (
    (
        " in ",
        r"(?:=+ )?(?P<pytest>(?:no tests ran|\d+ [a-z ]{5,20}(?:, \d+ [a-z ]{5,20}){0,9}))"
        r" in [\d.]+s(?: \([\d:]+\))?(?: =+)?$",
    ),
    ("[", r"(?P<dots>[.sxXFEuyR,-]{1,500}+ ++\[(?:[ \d]{3}%| *\d+/\d+)\])$"),
    ("R", r"Ran (?P<unittest>\d+) tests? in [\d.]+s$"),
    ("", r"(?P<unittest_ok>[.s]{1,9999}+|test\w*+ \(\S{1,500}\) \.\.\. ok)$"),
    ("K", r"OK \(skipped=(?P<unittest_skipped>\d+)"),
    ("s", r"(?:ok \d+ -|✔) (?P<node_file>.{1,500}?\.[cm]?[jt]s)(?: \([\d.]+ms\))?$"),
    ("s", r"(?P<node_suite>▶ .{1,500}?\.[cm]?[jt]s$)"),
    ("1..", r"(?P<node_plan> {4}1\.\.\d+$)"),
    ("# Subtest", r"(?P<node_start># Subtest: )"),
    ("pass", r"[#ℹ] pass (?P<node_pass>\d+)$"),
    ("fail", r"[#ℹ] fail (?P<node>\d+)$"),
    ("", r" (?P<bun_outcome>\d+) (?:pass|fail)$"),
    ("R", r"Ran (?P<bun>\d+) tests? across \d+ file"),
    ("T", r"Tests: +(?P<jest>(?:\d+ \w+, )*\d+ total)$"),
    ("T", r" +Tests  +(?P<vitest>no tests|\d+ .{1,200} \(\d+\))$"),
    ("N", r"(?P<nothing>No tests found|No test files found), exiting"),
    ("J", r"(?:JUNIT|JSON) report written to (?P<report>.{1,500})$"),
    ("pass", r"  (?P<mocha>\d+) passing \(\d+m?s?\)$"),
    (";", r"test result: \w+\. (?P<cargo>\d+ passed; \d+ failed);"),
    ("[", r" +Summary \[[ \d.]+s\] (?P<nextest>[\d/]+ tests? run:.*)"),
    ("fail", r"(?P<rspec>\d+ examples?, \d+ failures?(?:, \d+ pending)?)(?:$|, \d+ error)"),
    (
        "T",
        r"(?:\[[A-Z]+\] )?Tests run: (?P<maven>\d+, Failures: \d+, Errors: \d+, Skipped: \d+)"
        r"(?:, Flakes: \d+)?$",
    ),
    ("[", r"\[INFO\] (?P<maven_nothing>No tests to run|Tests are skipped)\.$"),
    (
        ">",
        r"> Task (?P<gradle>\S*:(?:test|test\w+UnitTest|(?:unit|integration|functional|jvm)Test)"
        r"(?: [A-Z-]+)?)$",
    ),
    (
        "ed:",
        r"(?:(?:Passed|Failed|Skipped)! +-|Test summary: total: \d+,)"
        r" (?P<dotnet>[Ff]ailed: +\d+, (?:Passed|succeeded): +\d+)",
    ),
    ("T", r"(?P<dotnet_start>Test run summary:|Total tests:)"),
    ("ed:", r" +(?:Passed|succeeded|[Ff]ailed): (?P<dotnet_outcome>\d+)$"),
    ("N", r"(?P<dotnet_nothing>No test (?:matches the given|is available in))"),
    (
        "g: w",
        r'(?:\{"Time":.{1,500}?"Output":")?(?P<go_warning>testing: warning: no tests to run)',
    ),
    ("---", r"--- (?P<go_test>PASS|FAIL|SKIP): \S+ \([\d.]+s\)$"),
    (
        "{",
        r'\{"Time":.{1,500}?"Action":"(?P<go_event>pass|fail|skip)"'
        r',"Package":"[^"]*","Test":"[^"/]*"',
    ),
    ("{", r'\{"Time":.{1,500}?"Output":"(?P<go_package_event>(?:ok|\?) +\\t.*)'),
    ("\t", r"(?P<go_package>(?:ok |\?|FAIL) *\t\S+\t.*)"),
)
# Unlike `^`, a newline lets `re` skip from line to line. The set holds each first character.
_LINE_START_PATTERN = r"\n(?=[=\dnRO#ℹ✔▶TN t.sxXuFEo?{\[>PSJ,-])"
_MAX_KEYWORD_SEARCH_LENGTH = 8_000  # In longer output, the search costs more than it saves.
_EXECUTED_COUNT_PATTERN = r"(\d+) (?:passed|failed|xfailed|xpassed|errors?|expected fail)\b"
_PYTEST_OUTCOME_PATTERN = r"no tests ran|\d (?:x?passed|x?failed|skipped|deselected)"
_NODE_TEST_PATH_PATTERN = r"^/|(?:^|[/._-])(?:tests?|spec)[/._-]"
_ASSERTION_PATTERN = r"\b(?:assert[\w.]*|expect|ok|\w*[eE]qual)\(|\bthrow\b|\.should\b|\.exitCode"


class Summary(NamedTuple):
    runner: str
    test_count: int | None  # Executed tests. None if some ran, but the runner gave no count.


class SummaryParser:
    """Collects the summaries in one stream of lines."""

    def __init__(self, directories: Sequence[Path], *, expects_pytest: bool) -> None:
        """`directories` are those from which a runner may print relative paths."""
        self._summaries: list[Summary] = []
        self.is_go_verbose = False
        self._directories = directories
        self._expects_pytest = expects_pytest
        self._counts: Counter[str] = Counter()  # Lines seen since the runner's last summary.
        self._previous_kind = ""
        self._unseen_keywords = frozenset(keyword for keyword, _ in _LINE_PATTERNS if keyword)
        self._gradle_outcomes: dict[str, str] = {}  # By task path.

    def parse_lines(self, block: str) -> None:
        if len(block) > _MAX_KEYWORD_SEARCH_LENGTH:
            self._unseen_keywords = frozenset()
        self._unseen_keywords -= {word for word in self._unseen_keywords if word in block}
        for match in _compile_line_patterns(self._unseen_keywords).finditer(f"\n{block}"):
            kind = match.lastgroup or ""
            family = kind.partition("_")[0]
            handler = {
                "pytest": self._record_pytest,
                "dots": self._record_pytest,
                "unittest": self._record_unittest,
                "node": self._record_node,
                "go": self._record_go,
                "dotnet": self._record_dotnet,
            }.get(family, self._record_other)
            handler(kind, match[kind])
            self._previous_kind = kind

    def finish(self) -> list[Summary]:
        """Return the summaries. Call it after the runner has exited and written its reports."""
        for task_path, outcome in self._gradle_outcomes.items():
            self._add_summary("gradle", self._count_gradle_tests(task_path, outcome))
        if self._counts["go_reported"]:  # A test binary prints no package line.
            self._add_summary("go", self._counts["go"])
        return self._summaries

    def _add_summary(self, runner: str, test_count: int | None) -> None:
        self._summaries.append(Summary(runner, test_count))

    def _pop_summary(self, runner: str) -> int | None:
        """Remove the last summary and return its count, if `runner` printed it."""
        is_last = self._summaries and self._summaries[-1].runner == runner
        return self._summaries.pop().test_count if is_last else None

    def _record_pytest(self, kind: str, text: str) -> None:
        if kind == "dots":  # All that `pytest -qq` prints.
            self._counts[kind] += sum(map(text.count, ".xXFE"))
            if re.search(r"\[(?:100%|(\d+)/\1)\]$", text):
                self._add_summary(kind, self._counts.pop(kind))
        elif re.search(_PYTEST_OUTCOME_PATTERN, text) or (
            self._expects_pytest and "collected" not in text
        ):
            self._pop_summary("dots")
            self._counts.clear()
            self._add_summary(kind, _count_executed(text))

    def _record_unittest(self, kind: str, text: str) -> None:
        if kind == "unittest_ok":
            self._counts[kind] += 1 if text.endswith("ok") else text.count(".")
        elif kind == "unittest":
            self._counts["unittest_passed"] = self._counts.pop("unittest_ok", 0)
            self._add_summary(kind, int(text))
        elif (total := self._pop_summary("unittest")) is not None:
            # The skips include classes and subtests, which "Ran N tests" excludes.
            pass_count = min(self._counts["unittest_passed"], total)
            self._add_summary("unittest", max(total - int(text), pass_count))

    def _record_node(self, kind: str, text: str) -> None:
        if kind == "node_file":  # Node reports a file that registers no test as a passing test.
            is_suite = self._counts.pop("node_suite", 0)
            self._counts["node"] -= not is_suite and self._is_empty_node_file(text)
        elif kind in ("node_suite", "node_plan", "node_start"):
            self._counts["node_suite"] = int(kind != "node_start")
        elif kind == "node_pass":
            self._counts["node"] += int(text)
        elif kind == "node" and self._previous_kind == "node_pass":
            self._add_summary(kind, max(0, self._counts.pop("node", 0) + int(text)))

    def _is_empty_node_file(self, name: str) -> bool:
        """Return whether `name` is a test file, other than a plain script of assertions."""
        paths = [directory / name for directory in self._directories]
        if not re.search(_NODE_TEST_PATH_PATTERN, name) or (
            " " in name and not any(map(read_project_text, paths)) and name[0] != "/"
        ):
            return False  # The title of a test.
        source = next(filter(None, map(read_project_text, paths)), "")
        code = re.sub(r"(?m)^\s*//.*|(?s:/\*.*?\*/)", "", source)
        return "node:test" in code or not re.search(_ASSERTION_PATTERN, code)

    def _record_go(self, kind: str, text: str) -> None:
        if kind in ("go_test", "go_event"):
            self._counts["go_reported"] += 1
            self._counts["go"] += text.lower() != "skip"
            return
        if kind == "go_warning":  # With `-run A/typo`, TestA passes and runs no subtest.
            self._counts["go"], self._counts["go_reported"] = 0, 1
            return
        test_count, reported_count = self._counts.pop("go", 0), self._counts.pop("go_reported", 0)
        if "[no tests to run]" in text:
            self._add_summary("go", 0)
        elif text.startswith("ok") and not reported_count and not self.is_go_verbose:
            self._add_summary("go", None)
        else:
            self._add_summary("go", test_count)

    def _record_dotnet(self, kind: str, text: str) -> None:
        if kind != "dotnet_outcome":
            self._add_summary("dotnet", sum(_find_numbers(text)))
        elif self._previous_kind in ("dotnet_start", kind) and (
            (test_count := self._pop_summary("dotnet")) is not None
        ):
            self._add_summary("dotnet", test_count + int(text))

    def _record_other(self, kind: str, text: str) -> None:
        match kind:
            case "bun_outcome":
                self._counts["bun"] += int(text)
            case "bun":
                self._add_summary(kind, min(int(text), self._counts.pop(kind, 0)))
            case "mocha":
                self._add_summary(kind, int(text))
            case "rspec":
                total, _, *pending = _find_numbers(text)
                self._add_summary(kind, total - sum(pending))
            case "maven":
                total, *_, skipped = _find_numbers(text)
                self._add_summary(kind, total - skipped)
            case "maven_nothing":
                self._add_summary("maven", 0)
            case "gradle":
                task_path, _, outcome = text.partition(" ")
                self._gradle_outcomes[task_path] = outcome
            case "report" if self._previous_kind not in ("vitest", "nothing", kind):
                self._add_summary(kind, _count_reported_tests([self._directories[0] / text]))
            case "jest" | "vitest" | "cargo" | "nextest" | "nothing":
                self._pop_summary("report")
                self._add_summary(kind, _count_executed(text))

    def _count_gradle_tests(self, task_path: str, outcome: str) -> int | None:
        """Read the task's JUnit reports, since Gradle prints a count only after a failure."""
        if outcome in ("NO-SOURCE", "SKIPPED"):
            return 0
        *project_names, task = task_path.split(":")
        return _count_reported_tests(
            path
            for directory in self._directories
            for path in directory.joinpath(*project_names, "build/test-results", task).glob("*.xml")
        )


@cache
def _compile_line_patterns(unseen_keywords: frozenset[str]) -> re.Pattern[str]:
    patterns = (pattern for keyword, pattern in _LINE_PATTERNS if keyword not in unseen_keywords)
    return re.compile(f"{_LINE_START_PATTERN}(?:{'|'.join(patterns)})", re.MULTILINE)


def _find_numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def _count_executed(text: str) -> int:
    return sum(map(int, re.findall(_EXECUTED_COUNT_PATTERN, text)))


def _count_reported_tests(paths: Iterable[Path]) -> int | None:
    """Count the executed tests in JUnit XML or Jest JSON reports; None if there is no report."""
    text = "".join(map(read_project_text, paths))
    if "<testsuite" in text:
        return len(re.findall(r"<testcase\b", text)) - len(re.findall(r"<skipped\b", text))
    counts = re.findall(r'"num(?:Passed|Failed)Tests": ?(\d+)', text)
    return sum(map(int, counts)) if counts else None
