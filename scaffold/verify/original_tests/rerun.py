"""Restore the original tests in a sandbox, and run the gates on them against the new code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from gates.models import GateOutcome
from scaffold.core.kinds import GateKind
from scaffold.documents.models import Gate
from scaffold.isolation.sandbox import Sandbox, create_sandbox
from scaffold.languages.discovery import is_collected_test_file
from scaffold.languages.file_types import get_file_name, get_file_stem
from scaffold.languages.registry import get_grammar
from scaffold.languages.runner_output import (
    has_assertion_failure,
    has_load_error,
    list_missing_name_errors,
    list_reported_failures,
)
from scaffold.languages.tools import ToolCategory
from scaffold.progress.gate_runner import GateRun
from scaffold.verify.original_tests.attribution import (
    filter_mentioned,
    match_failures,
    names_current_test,
)
from scaffold.verify.original_tests.plan_intent import PlanIntent
from scaffold.verify.original_tests.selection import (
    ChangedTestFile,
    OriginalTest,
    is_test_material,
    splice_original_tests,
)
from scaffold.verify.sandbox_gates import GateInputs, drop_output_expectations, join_gate_commands

_TEXT_PROGRAMS = {"grep", "rg", "test", "[", "[[", "cat", "ls", "wc", "git", "echo", "cd", "head"}
_SYNTAX_ERROR = b")]} this line is invalid in every language {[(\n"


class FailedTest(NamedTuple):
    file: ChangedTestFile  # The changed file that made the test pass.
    test: OriginalTest | None  # None if the runner's output names no known test.
    gate_id: str
    output: str


@dataclass
class RerunResult:
    failures: list[FailedTest] = field(default_factory=list)
    skip_reasons: dict[str, str] = field(default_factory=dict)  # By path, if not rerun in full.


class _Stage(IntEnum):
    """How much of a file is restored. A file that cannot be loaded moves to the next stage."""

    ORIGINAL = 0
    SPLICED = 1  # Its original tests, with the current imports and helpers.
    CURRENT = 2


def rerun_original_tests(
    inputs: GateInputs,
    files: Sequence[ChangedTestFile],
    approved_paths: set[str],
    intent: PlanIntent,
) -> RerunResult:
    """Raise ScaffoldError or OSError if the sandbox cannot be prepared."""
    runs = [run for run in inputs.list_distinct_runs() if _may_run_files(inputs, run, files)]
    gates = [drop_output_expectations(run.gate) for run in runs if not inputs.find_skip_reason(run)]
    reason = next(filter(None, map(inputs.find_skip_reason, runs)), "no gate runs it")
    if not gates:
        return RerunResult(skip_reasons={file.path: reason for file in files})
    inputs.observer.on_progress("Running the original tests against the new code")
    with create_sandbox(inputs.build.root, with_build_output=True) as sandbox:
        return _Rerun(inputs, sandbox, files, approved_paths, intent).run_gates(gates, reason)


def _may_run_files(inputs: GateInputs, run: GateRun, files: Sequence[ChangedTestFile]) -> bool:
    gate = run.gate
    if gate.kind == GateKind.TYPECHECK or gate.spec.exit:
        return False
    commands = [argv for argv in inputs.list_commands(gate) if argv[0] not in _TEXT_PROGRAMS]
    words = [word.partition("::")[0] for argv in commands for word in argv]
    named_tests = {get_file_name(word) for word in words if is_collected_test_file(word)}
    if named_tests and all(is_collected_test_file(file.path) for file in files):
        has_pattern = any(re.search(r"[*?$]|^[^.]*$", name) for name in named_tests)
        if not has_pattern and named_tests.isdisjoint(get_file_name(file.path) for file in files):
            return False
    categories = inputs.find_tool_categories(gate)
    if run.result.test_count or ToolCategory.TEST in categories:
        return True
    return not categories and bool(re.search("test|spec|check|verify", " ".join(words), re.I))


class _Rerun:
    def __init__(
        self,
        inputs: GateInputs,
        sandbox: Sandbox,
        files: Sequence[ChangedTestFile],
        approved_paths: set[str],
        intent: PlanIntent,
    ) -> None:
        self._altered_paths = approved_paths | {file.path for file in files}
        self._inputs, self._sandbox, self._files, self._intent = inputs, sandbox, files, intent
        self._result = RerunResult()
        self._stages = {
            file: _Stage.SPLICED if file.has_inline_tests else _Stage.ORIGINAL for file in files
        }
        self._reached_files: set[ChangedTestFile] = set()

    def run_gates(self, gates: Sequence[Gate], unreached_reason: str) -> RerunResult:
        usable_gates = []
        for gate in gates:
            if reason := self._run_original_tests(gate):
                unreached_reason = reason
            else:
                usable_gates.append(gate)
        for gate in usable_gates:
            self._detect_reached_files(gate)
        for file in self._files:
            if file not in self._reached_files:
                self._result.skip_reasons.setdefault(file.path, unreached_reason)
        return self._result

    def _run_original_tests(self, gate: Gate) -> str | None:
        """Record the original tests that fail `gate`, or return why it proves nothing."""
        while True:
            self._restore_files(gate)
            result, output = self._inputs.run_gate(self._sandbox, gate)
            if result.passed or not (has_load_error(output) and self._advance_stages(output)):
                break
        if result.passed:
            self._reached_files.update(file for file in self._files if file.path in output)
            return None
        # The control matters only to explain a failure, so a passing rerun does without it.
        self._sandbox.reset()
        if not self._inputs.run_gate(self._sandbox, gate)[0].passed:
            return f"gate {gate.id} fails in an unmodified copy of the project"
        if result.outcome is not GateOutcome.FAILED or not self._record_failures(gate, output):
            return f"gate {gate.id} did not run the original tests to completion"
        return None

    def _restore_files(self, gate: Gate) -> None:
        sandbox, script = self._sandbox, join_gate_commands(gate)
        sandbox.reset()
        # A new test may need the new helpers and fixtures, or duplicate a test that moved into it.
        has_original_file = _Stage.ORIGINAL in self._stages.values()
        for path, change in self._inputs.context.changes.items() if has_original_file else ():
            if path in self._altered_paths or not is_collected_test_file(path):
                continue
            if change.before is None and get_file_stem(path) not in script:
                sandbox.replace_file(path, None)
            elif change.before is not None and not change.source and f"{path}::" not in script:
                sandbox.restore_file(path, change.before)
        for file, stage in self._stages.items():
            if stage is _Stage.SPLICED:
                sandbox.replace_file(file.path, splice_original_tests(file))
            elif stage is _Stage.ORIGINAL and file.change.before is None:
                sandbox.replace_file(file.path, None)
            elif stage is _Stage.ORIGINAL and file.change.before is not None:
                sandbox.restore_file(_get_restored_path(file), file.change.before)

    def _advance_stages(self, output: str) -> bool:
        """Restore less of each file that failed to load, and return whether any is left to try."""
        failures = list_reported_failures(output)
        errors = "".join(item.text for item in failures if has_load_error(item.text))
        candidates = [file for file in self._files if self._stages[file] < _Stage.CURRENT]
        files = filter_mentioned(candidates, errors) or filter_mentioned(candidates, output)
        for file in files:
            can_splice = self._stages[file] is _Stage.ORIGINAL and file.tests and file.change.after
            self._stages[file] = _Stage.SPLICED if can_splice else _Stage.CURRENT
            if not can_splice and not self._is_planned_deletion(file):
                self._result.skip_reasons[file.path] = "it cannot be loaded with the new code"
        return bool(files)

    def _is_planned_deletion(self, file: ChangedTestFile) -> bool:
        is_planned = file.change.after is None and file.path in self._inputs.build.steps_by_path
        if is_planned:
            self._reached_files.add(file)
        return is_planned

    def _record_failures(self, gate: Gate, output: str) -> bool:
        """Record the failed tests in `output`, and return whether it shows that tests ran."""
        failures = list_reported_failures(output)
        matches = list(match_failures(self._inputs.context, self._files, failures))
        if not matches:
            # A named failure that matches no original test belongs to a test that the build added.
            if has_load_error(output) or not has_assertion_failure(output):
                return False
            if names_current_test(self._inputs.context, failures):
                return True
            restored = [file for file in self._files if self._stages[file] < _Stage.CURRENT]
            files = filter_mentioned(restored, output) or restored
            matches = [(file, None, output) for file in files[:1]]
        for file, test, text in matches:
            self._reached_files.add(file)
            if test and self._intent.explains_change(test):
                continue
            if self._lacks_renamed_name(file, text):
                self._result.skip_reasons[file.path] = "a test uses a name that no longer exists"
            else:
                self._result.failures.append(FailedTest(file, test, gate.id, text))
        return True

    def _lacks_renamed_name(self, file: ChangedTestFile, text: str) -> bool:
        errors = list_missing_name_errors(text)
        if errors and self._stages[file] is _Stage.SPLICED:
            return True
        return not self._intent.reduced_names.isdisjoint(
            name for error in errors for name in re.findall(r"\w+(?=['\"`]| is not)", error)
        )

    def _detect_reached_files(self, gate: Gate) -> None:
        """Break each test file that `gate` was not seen to run, and see whether `gate` fails."""
        files = [
            file
            for file in self._files
            if file not in self._reached_files and file.path not in self._result.skip_reasons
        ]
        # Nothing shows whether a gate reads a data file, or a file that the build added.
        sources = [file for file in files if file.tests or _is_unparsed_test(file)]
        self._reached_files.update(set(files) - set(sources))
        if not sources:
            return
        self._sandbox.reset()
        for file in sources:
            self._sandbox.replace_file(_get_restored_path(file), _SYNTAX_ERROR)
        result, output = self._inputs.run_gate(self._sandbox, gate)
        if result.outcome is GateOutcome.FAILED:
            # A compiler or runner may stop at the first error, which hides that file's siblings.
            mentioned = filter_mentioned(sources, output) or sources
            directories = {file.path.rpartition("/")[0] for file in mentioned}
            is_named = bool(filter_mentioned(sources, join_gate_commands(gate)))
            self._reached_files.update(
                file
                for file in sources
                if file in mentioned
                or (not is_named and file.path.rpartition("/")[0] in directories)
            )


def _is_unparsed_test(file: ChangedTestFile) -> bool:
    is_source = get_grammar(file.path) not in (None, "json", "css")
    return (
        is_source
        and bool(re.search("test|spec", get_file_name(file.path), re.I))
        and (is_test_material(file.change) and not file.path.endswith("conftest.py"))
    )


def _get_restored_path(file: ChangedTestFile) -> str:
    """A renamed test is restored under its new name, which is the one that the gates know."""
    source = file.change.source
    return source if source and not is_collected_test_file(file.path) else file.path
