"""Decide whether a gate's output is evidence that tests ran.

A known runner must print its summary, with a count above zero. An unknown runner is judged by its
exit status, unless the task runner that should have started it shows that it started nothing.
"""

import re
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gates.models import GateSpec, Mismatch
from gates.output import LineBuffer, OutputSanitizer
from gates.shell.parser import strip_launchers
from gates.test_commands import TEST_TASK_PATTERN, GateCommand, list_gate_commands
from gates.test_runners import detect_test_runner, prints_summary, read_project_text
from gates.test_summaries import Summary, SummaryParser

# These print a summary for each package or module, and many of those have no tests.
_PER_MODULE_RUNNERS = ("go", "cargo", "maven", "gradle", "dotnet")
_BUILD_TOOLS = ("maven", "gradle")  # They mention tests in builds that are not meant to run any.
_NO_OP_PROGRAMS = ("echo", "printf", "true", ":", "exit", "set", "cd")
_WORKSPACE_RUNNERS = ("npm", "pnpm", "yarn", "bun", "turbo", "nx", "lerna")
# pnpm and bun prefix each line with `web test: `, and turbo with `web:test: `.
_PACKAGE_LINE_PATTERN = r"(?m)^(\S+?)[ :](?:test|spec|e2e)\S*?:(?: (.*))?\n"
_ECHOED_SCRIPT_PATTERN = r"(?m)^(?:>|\$|\S+ \S+\$) (.{1,2000})$"
_IDLE_MAKE_PATTERN = (
    rf"(?m)^make: (?=.*(?:is up to date|Nothing to be done)).*?[`'‘]"
    rf"({TEST_TASK_PATTERN}|check|typecheck)['’].*"
)
_IDLE_WORKSPACE_PATTERN = (
    r"(?m)^.{0,20}No (?:projects matched the filters|packages matched the filter"
    r"|tasks were (?:executed|run)).*"
)
_PYTEST_PROGRESS_PATTERN = r"(?m)^[suy,-]*+[.xX][.sxXuy,-]*+\n|[.xX][sxXu]*+\n\Z"
_MAX_TAIL_LENGTH = 20_000
_MTIME_RESOLUTION_SECONDS = 0.02
_CHECK_FILTER_HINT = "Check the command's paths and filters, and the tests' skip conditions."


class EvidenceFailure(NamedTuple):
    mismatch: Mismatch
    hint: str


class ExecutedTestCounter:
    """Counts executed tests in streamed output, excluding skipped tests."""

    def __init__(self, spec: GateSpec, commands: Sequence[GateCommand], directory: Path) -> None:
        self._spec = spec
        self._commands = [] if spec.pipe_to else list(commands)
        self._directory = directory
        self._runner_commands = [item for item in self._commands if detect_test_runner(item.argv)]
        self._runners = {detect_test_runner(item.argv) for item in self._runner_commands}
        # Test tasks whose scripts are in other packages, and are known only from the output.
        self._workspace_tasks = [
            item
            for item in self._commands
            if item.in_test_task
            and item not in self._runner_commands
            and _get_program(item) in _WORKSPACE_RUNNERS
        ]
        self._line_buffer = LineBuffer()
        self._parser = self._create_parser()
        self._package_parsers: dict[str, SummaryParser] = {}
        self._echoed_commands: list[GateCommand] = []
        self._output_tail = ""
        self._summaries: list[Summary] = []
        self._start_time = time.time() - _MTIME_RESOLUTION_SECONDS

    @property
    def needs_verbose_go(self) -> bool:
        """Whether `go test` needs -v for a count, and GOFLAGS can add it without other effects."""
        spec = self._spec
        texts = {spec.command, *(source for item in self._commands for source in item.sources)}
        if spec.output is not None or any(re.search("GOFLAGS|GOENV|go env -", t) for t in texts):
            return False
        return bool(spec.min_tests) or ("go" in self._runners and not spec.lacks)

    def expect_verbose_go(self) -> None:
        self._parser.is_go_verbose = self._count_expected_summaries() > 0

    @property
    def test_count(self) -> int | None:
        counts = [summary.test_count for summary in self._summaries]
        return None if not counts or None in counts else sum(filter(None, counts))

    @property
    def is_summary_hidden(self) -> bool:
        """Whether a known runner was called in a way that left no summary to read."""
        return not self._summaries and not all(map(_shows_summary, self._runner_commands))

    def feed(self, text: str) -> None:
        self._output_tail = (self._output_tail + text)[-_MAX_TAIL_LENGTH:]
        self._parse_lines(self._line_buffer.feed(text))

    def finish(self, *, succeeded: bool) -> EvidenceFailure | None:
        self._parse_lines(self._line_buffer.finish())
        parsers = (self._parser, *self._package_parsers.values())
        printed = [summary for parser in parsers for summary in parser.finish()]
        self._summaries = [
            summary
            for summary in self._merge_file_summaries(printed)
            if summary.test_count or summary.runner not in set(_BUILD_TOOLS) - self._runners
        ]
        if len(self._summaries) < self._count_expected_summaries() and self._is_pytest_complete():
            self._summaries.append(Summary("pytest", None))
        problem = self._find_problem(succeeded)
        if problem is None:
            return None
        min_tests = self._spec.min_tests or 1
        expected = f"at least {min_tests} tests run" if min_tests > 1 else "at least 1 test runs"
        return EvidenceFailure(Mismatch(expected, problem[0]), problem[1] if succeeded else "")

    def _merge_file_summaries(self, printed: list[Summary]) -> list[Summary]:
        """Add the summaries in the runners' output files to `printed`, which may repeat them."""
        commands = self._runner_commands
        paths = dict.fromkeys(path for item in commands for path in item.output_files)
        if not paths:
            return printed
        written_paths = [path for path in paths if self._was_written(path)]
        parser = self._create_parser()
        parser.is_go_verbose = self._parser.is_go_verbose
        for path in written_paths:
            text = OutputSanitizer().feed(read_project_text(path).encode(), final=True)
            parser.parse_lines(f"{text}\n")
            self._output_tail += text[-_MAX_TAIL_LENGTH:]
        # A file that was removed, or that a later runner overwrote, holds no evidence.
        self._runner_commands = [
            item._replace(is_output_hidden=True)
            if any(
                path not in written_paths
                or any(path in later.output_files for later in commands[index + 1 :])
                for path in item.output_files
            )
            else item
            for index, item in enumerate(commands)
        ]
        saved = parser.finish()
        if saved and all(item.output_files for item in commands):
            return saved
        return [*printed, *(Counter(saved) - Counter(printed)).elements()]

    def _was_written(self, path: Path) -> bool:
        try:
            return path.stat().st_mtime >= self._start_time
        except OSError:
            return False

    def _find_problem(self, succeeded: bool) -> tuple[str, str] | None:
        """Return what the output shows instead of evidence, and how to resolve it."""
        min_tests = self._spec.min_tests
        if self.test_count == 0 or self._has_empty_run():
            return "a test runner ran no test, or skipped them all", _CHECK_FILTER_HINT
        if succeeded and (problem := self._find_idle_task()):
            return problem
        is_summary_missing = len(self._summaries) < self._count_expected_summaries()
        if (min_tests and not self._summaries) or (
            succeeded and is_summary_missing and min_tests != 0
        ):
            return "the test runner's summary is not in the output", (
                "Look for code that exits the process during the tests. If this runner prints no"
                " summary, give the gate `- Tests: not counted` and a `Contains:` line."
            )
        if min_tests and self.test_count is None:
            return "the test runner gave no count", (
                "Make the runner print one (add -v, or remove -q), or remove the `Tests:` line."
            )
        if min_tests and self.test_count is not None and self.test_count < min_tests:
            return f"{self.test_count} ran", _CHECK_FILTER_HINT
        return None

    def _find_idle_task(self) -> tuple[str, str] | None:
        """Return the problem if a task runner succeeded without starting any test command."""
        tail = self._output_tail
        match = re.search(_IDLE_MAKE_PATTERN, tail) if "make: " in tail else None
        # In `make test && ./test`, the target is a program.
        if match and all(item.argv[0] != f"./{match[1]}" for item in self._commands):
            return match[0], f"Give the target a recipe, and add `.PHONY: {match[1]}`."
        hint = "Check the package filter, and that a selected package has the script."
        if self._workspace_tasks and (match := re.search(_IDLE_WORKSPACE_PATTERN, tail)):
            return match[0].strip(), hint
        if any(map(_echoes_scripts, self._workspace_tasks)) and not (
            self._echoed_commands or self._summaries or re.search(r"(?m)^(?!Scope: ).", tail)
        ):
            return "no package ran the script", hint
        commands = self._echoed_commands or [item for item in self._commands if item.in_test_task]
        if commands and all(map(_is_no_op, commands)) and not self._summaries:
            return "the test script only prints or exits", "Make the script run the tests."
        return None

    def _create_parser(self, package: str = ".") -> SummaryParser:
        directories = (self._directory / package, *(item.directory for item in self._commands))
        return SummaryParser(
            list(dict.fromkeys(directories)), expects_pytest="pytest" in self._runners
        )

    def _parse_lines(self, block: str) -> None:
        if self._workspace_tasks:
            for script in re.findall(_ECHOED_SCRIPT_PATTERN, block):
                if not re.match(r"\S+@\S* ", script):  # The header before the script.
                    self._echoed_commands += list_gate_commands(script, self._directory)
            for package, line in re.findall(_PACKAGE_LINE_PATTERN, block):
                if package not in self._package_parsers:
                    self._package_parsers[package] = self._create_parser(package)
                self._package_parsers[package].parse_lines(line)
        self._parser.parse_lines(block)

    def _is_pytest_complete(self) -> bool:
        """Return whether `pytest -qq -s` finished: it ends its last progress line only then."""
        tail = self._output_tail
        return (
            "pytest" in self._runners
            and tail.endswith("\n")
            and "test session starts" not in tail
            and bool(re.search(_PYTEST_PROGRESS_PATTERN, tail))
        )

    def _has_empty_run(self) -> bool:
        counts = [count for runner, count in self._summaries if runner not in _PER_MODULE_RUNNERS]
        optional_count = sum("--passWithNoTests" in item.argv for item in self._runner_commands)
        # With more summaries than commands, the tests printed some of their own.
        return counts.count(0) > optional_count and len(counts) <= len(self._runner_commands)

    def _count_expected_summaries(self) -> int:
        """Count the runners that must have printed a summary; one that did not exited early."""
        visible = [item for item in self._runner_commands if _shows_summary(item)]
        if count := sum(not item.is_conditional for item in visible):
            return count
        # Whichever branch or package a test task selects, it must reach one of its runners.
        candidates = [item for item in self._runner_commands if item.in_test_task]
        if not any(item.is_output_hidden for item in self._workspace_tasks):
            candidates += [item for item in self._echoed_commands if detect_test_runner(item.argv)]
        return int(bool(candidates) and all(map(_shows_summary, candidates)))


def _get_program(command: GateCommand) -> str:
    return (strip_launchers(command.argv) or [""])[0]


def _is_no_op(command: GateCommand) -> bool:
    return _get_program(command) in _NO_OP_PROGRAMS and not command.is_conditional


def _shows_summary(command: GateCommand) -> bool:
    return not command.is_output_hidden and prints_summary(command.argv, command.directory)


def _echoes_scripts(command: GateCommand) -> bool:
    """Return whether `command` prints each script that it starts."""
    is_silent = re.search(r" (?:-s|--silent|--reporter|--loglevel)\b", " ".join(command.argv))
    return _get_program(command) in ("npm", "pnpm") and not (
        is_silent or command.is_output_hidden or command.is_conditional or "exec" in command.argv
    )
