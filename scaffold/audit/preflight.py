"""`audit --run`: run the gates before work begins, without updating steps or the run history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gates.models import GateOutcome, GateSpec
from gates.output import OutputBuffer
from gates.test_commands import list_gate_commands
from gates.test_runners import detect_test_runner
from scaffold.audit.auditor import AuditResult, check_parse_errors
from scaffold.audit.prerequisites import (
    find_missing_script,
    find_possible_provider,
    is_provided_by_plan,
    list_missing_prerequisites,
    references_uncreated_file,
)
from scaffold.audit.rules.gate_targets import GATE_TARGET_MISSING
from scaffold.audit.rules.gates import GATE_NO_COMMAND, GATE_SYNTAX
from scaffold.audit.rules.paths import OUTSIDE_PROJECT
from scaffold.core.findings import (
    Finding,
    RuleId,
    has_errors,
    make_error,
    make_warning,
    sort_findings,
)
from scaffold.core.kinds import DEFAULT_TYPECHECK_TITLE, GateKind, StepAction
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list, pluralize, truncate_text
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, Gate, Step
from scaffold.languages.file_types import is_test_path
from scaffold.markdown.inline import format_code_span
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.gate_runner import GateObserver, GateRun, run_gates
from scaffold.progress.seal.diff import has_work_started
from scaffold.progress.seal.model import Seal, read_seal
from scaffold.progress.typecheck_baseline import (
    TYPECHECK_BASELINE_FILE_NAME,
    TypecheckBaseline,
    TypecheckBaselines,
    extract_gate_diagnostics,
    is_typecheck_gate,
    write_typecheck_baselines,
)

ALREADY_FAILING = RuleId("already-failing")
ALREADY_RED = RuleId("already-red")
CHANGED_MEANWHILE = RuleId("changed-meanwhile")
GATE_BROKEN = RuleId("gate-broken")
GATE_NOT_READY = RuleId("gate-not-ready")
GATE_TIMED_OUT = RuleId("gate-timed-out")
PROVES_NOTHING = RuleId("proves-nothing")

_UNRUNNABLE_RULE_IDS = (GATE_NO_COMMAND, GATE_SYNTAX, OUTSIDE_PROJECT)


class PreflightResult(NamedTuple):
    ok: bool
    findings: list[Finding]  # The audit's findings plus those from running the gates.
    audit: AuditResult
    runs: list[GateRun]
    work_begun: bool
    baseline_path: str | None  # The typecheck baseline file, if one was written.


def run_preflight(
    build: Build, audit_result: AuditResult, *, jobs: int = 1, observer: GateObserver | None = None
) -> PreflightResult:
    """Run the runnable gates of `build` and add what they reveal to `audit_result`'s findings.

    If no work has begun, existing typecheck diagnostics are stored as the baseline.
    """
    if check_parse_errors(build):
        return PreflightResult(False, audit_result.findings, audit_result, [], False, None)
    seal, recorder = read_seal(build), _OutputRecorder(observer or GateObserver())
    work_begun = _is_work_started(build, seal)
    runs = run_gates(
        build,
        _select_runnable_gates(build, audit_result),
        jobs=jobs,
        observer=recorder,
        baselines=None if work_begun else {},
        record_history=False,
    )
    findings = list(audit_result.findings)
    if not work_begun and _is_work_started(build, seal):
        work_begun = True
        message = "A planned file changed while the gates ran, which counts as work."
        fix = "If a gate wrote to it, restore the file and make that gate only read."
        findings.append(make_warning(CHANGED_MEANWHILE, message, build.checklist.path, fix=fix))
    typecheck_baseline: TypecheckBaselines = {}
    if seal and not work_begun and not recorder.cancel.is_set():
        typecheck_baseline = _build_typecheck_baseline(build, seal, runs, recorder)
        write_typecheck_baselines(build, typecheck_baseline)
    # Running a gate shows whether it is broken, which supersedes the audit's inference.
    broken_lines = {run.gate.line for run in runs if _is_broken_run(build, run)}
    findings = [
        finding
        for finding in findings
        if finding.rule != GATE_TARGET_MISSING or finding.line not in broken_lines
    ]
    findings += _check_phases_passing_early(build, seal, runs)
    findings += (
        finding
        for run in runs
        for finding in _check_gate_run(build, run, typecheck_baseline, work_begun)
    )
    baseline_path = (
        build.get_state_path(TYPECHECK_BASELINE_FILE_NAME) if typecheck_baseline else None
    )
    return PreflightResult(
        not has_errors(findings),
        sort_findings(findings),
        audit_result,
        runs,
        work_begun,
        baseline_path,
    )


class _OutputRecorder(GateObserver):
    """Record each gate's output and forward every event to the wrapped observer."""

    streams_output = True

    def __init__(self, observer: GateObserver) -> None:
        self._observer = observer
        self.cancel = observer.cancel
        self.output_by_spec: dict[GateSpec, OutputBuffer] = defaultdict(OutputBuffer)

    def on_gate_start(self, gate: Gate, *, has_run_before: bool) -> None:
        self.output_by_spec.pop(gate.spec, None)
        self._observer.on_gate_start(gate, has_run_before=has_run_before)

    def on_gate_output(self, gate: Gate, text: str) -> None:
        self.output_by_spec[gate.spec].feed(text)
        if self._observer.streams_output:
            self._observer.on_gate_output(gate, text)

    def on_gate_finish(self, run: GateRun) -> None:
        self._observer.on_gate_finish(run)


def _is_work_started(build: Build, seal: Seal | None) -> bool:
    if seal:
        return has_work_started(build, seal)
    return any(step.is_recorded for step in build.steps)


def _select_runnable_gates(build: Build, audit_result: AuditResult) -> list[Gate]:
    """Return the automatic, unexpired gates that the audit has not reported as unrunnable."""
    reported_lines = {
        finding.line
        for finding in audit_result.findings
        if finding.rule in _UNRUNNABLE_RULE_IDS and finding.path == build.checklist.path
    }
    return [
        gate
        for gate in build.gates
        if gate.kind != GateKind.MANUAL
        and not (gate.parse_errors or gate.line in reported_lines or build.is_gate_expired(gate))
    ]


def _build_typecheck_baseline(
    build: Build, seal: Seal, runs: list[GateRun], recorder: _OutputRecorder
) -> TypecheckBaselines:
    """A phase's typecheck must still fix the diagnostics in the plan's own files."""
    diagnostics_by_gate = {
        gate.id: [
            diagnostic
            for diagnostic in extract_gate_diagnostics(
                build, gate, result, recorder.output_by_spec[gate.spec]
            )
            if gate.phase == FINAL_PHASE or diagnostic.path not in build.steps_by_path
        ]
        for gate, result, _ in runs
        if is_typecheck_gate(gate)
        and (gate.phase != FINAL_PHASE or not _is_requested_by_plan(gate, seal))
    }
    return {
        gate_id: TypecheckBaseline(seal.base, diagnostics)
        for gate_id, diagnostics in diagnostics_by_gate.items()
        if diagnostics
    }


def _is_requested_by_plan(gate: Gate, seal: Seal) -> bool:
    """Return whether the plan itself lists `gate`, in which case the build may have to fix it."""
    return any(
        plan_gate.get("command", "").strip() == gate.spec.command.strip()
        and not plan_gate.get("title", "").startswith(DEFAULT_TYPECHECK_TITLE)
        for plan_gate in seal.plan.get("final_gates", ())
    )


def _check_gate_run(
    build: Build, run: GateRun, typecheck_baseline: TypecheckBaselines, work_begun: bool
) -> Iterator[Finding]:
    gate, result, _ = run
    label, location = _format_gate_label(gate), (build.checklist.path, gate.line)
    if result.outcome is GateOutcome.BROKEN:
        yield from _report_broken_gate(
            build, gate, list_missing_prerequisites(gate, result), result.hint
        )
    elif not run.passed and (script := find_missing_script(build, gate)):
        yield from _report_broken_gate(
            build, gate, [script], f"{format_code_span(script)} does not exist."
        )
    elif result.outcome is GateOutcome.TIMED_OUT:
        yield make_warning(GATE_TIMED_OUT, f"{label} timed out.", *location, fix=result.hint)
    elif gate.id in typecheck_baseline:
        diagnostic_count = pluralize(len(typecheck_baseline[gate.id].diagnostics), "diagnostic")
        message = f"{label} already reports {diagnostic_count}, and will fail only on new ones."
        fix = f"Commit {build.get_state_path(TYPECHECK_BASELINE_FILE_NAME)} with the seal."
        if gate.phase != FINAL_PHASE:
            message = f"{label} already reports {diagnostic_count} outside the plan's files."
            fix = f"{fix} The gate then ignores them; if the build must fix them, delete that file."
        yield make_warning(ALREADY_RED, message, *location, fix=fix)
    elif not work_begun and _is_preexisting_failure(build, run):
        message = f"{label} fails before any work, and the build cannot verify until it passes."
        fix = "Unless the plan fixes the failure, fix it first or narrow the gate."
        yield make_warning(ALREADY_FAILING, message, *location, fix=fix)


def _is_broken_run(build: Build, run: GateRun) -> bool:
    return run.result.outcome is GateOutcome.BROKEN or bool(find_missing_script(build, run.gate))


def _is_preexisting_failure(build: Build, run: GateRun) -> bool:
    is_failed_guard = (
        run.gate.kind in (GateKind.GUARD, GateKind.TYPECHECK)
        and run.result.outcome is GateOutcome.FAILED
    )
    return is_failed_guard and not references_uncreated_file(build, run.gate)


def _report_broken_gate(
    build: Build, gate: Gate, missing_names: list[str], reason: str
) -> Iterator[Finding]:
    if any(is_provided_by_plan(build, gate, name) for name in missing_names):
        return
    location = (build.checklist.path, gate.line)
    providers = (find_possible_provider(build, gate, name) for name in missing_names if name != ".")
    if provider := next(filter(None, providers), None):
        message = f"{_format_gate_label(gate)} cannot start yet: {reason}"
        yield make_warning(
            GATE_NOT_READY, message, *location, fix=f"Check that {provider} provides it."
        )
    else:
        fix = "Add the missing program, script or directory, or correct the gate."
        yield make_error(
            GATE_BROKEN, f"{_format_gate_label(gate)} is broken: {reason}", *location, fix=fix
        )


def _check_phases_passing_early(
    build: Build, seal: Seal | None, runs: list[GateRun]
) -> Iterator[Finding]:
    passed_ids = {run.gate.id for run in runs if run.passed}
    changed_paths = set(DigestCache(build.root).find_changed_paths(seal.files)) if seal else set()
    for phase, steps in build.phases.items():
        gates = build.get_covering_gates(steps)
        is_started = any(
            step.is_recorded or changed_paths.intersection(step.paths) for step in steps
        )
        passes_early = gates and not is_started and all(gate.id in passed_ids for gate in gates)
        if passes_early and not any(_runs_planned_test(build, gate, steps) for gate in gates):
            gate_ids = format_list([gate.id for gate in gates])
            message = f"Every gate of phase {phase} ({gate_ids}) passes before its work is done."
            fix = "Add a gate that fails until the phase's work is done."
            yield make_warning(
                PROVES_NOTHING, message, build.checklist.path, gates[0].line, fix=fix
            )


def _runs_planned_test(build: Build, gate: Gate, steps: Sequence[Step]) -> bool:
    """Return whether `gate` will run a test that one of `steps` has yet to write."""
    test_paths = [
        build.root / step.path
        for step in steps
        if step.action in (StepAction.CREATE, StepAction.MODIFY) and is_test_path(step.path)
    ]
    for command in list_gate_commands(gate.spec.command, build.root / gate.spec.directory):
        if command.in_test_task or detect_test_runner(command.argv):
            operands = (item.partition("::")[0] for item in command.argv[1:] if "/" in item)
            scopes = [command.directory / item for item in operands] or [command.directory]
            if any(path.is_relative_to(scope) for path in test_paths for scope in scopes):
                return True
    return False


def _format_gate_label(gate: Gate) -> str:
    return (
        f"Gate {gate.id} "
        f"({format_code_span(truncate_text(redact_secrets(gate.spec.command), 200))})"
    )
