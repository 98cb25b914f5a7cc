"""Normalize a parsed plan: clean its paths, assign ids, and cover every phase with a gate."""

import posixpath
import re
from pathlib import Path
from typing import Any

from gates.models import MAX_SCRIPT_LENGTH
from scaffold.core.errors import ScaffoldError
from scaffold.core.kinds import GateKind, StepAction
from scaffold.core.secrets import redact_secrets
from scaffold.documents.models import normalize_id
from scaffold.documents.parser.dependencies import find_dependency_text
from scaffold.plan.dependencies import bypass_removed_phases, relabel_dependencies
from scaffold.plan.gate_kinds import is_end_to_end_gate, list_command_keys
from scaffold.plan.gate_paths import relativize_gate_paths
from scaffold.plan.models import Plan, PlanGate, PlanPhase
from scaffold.plan.project_gates import build_test_file_gates, detect_project_gates, infer_gate_kind
from scaffold.storage.project import is_inside_project

_MANUAL_GATE_TITLE = "A person has tried the finished work"

MAX_STEPS = 20_000
MAX_GATES = 20_000
_VALID_PHASE_ID = r"\d{1,6}[a-z]?(\.\d{1,6}[a-z]?)*"
_UNREDACTED_KEYS = {"command", "path", "from", "with", "directory", "expect", "answers", "serve"}


def normalize_plan(plan: Plan, root: Path, *, detect: bool = True) -> Plan:
    """Return a validated, redacted copy of `plan` that is ready to be composed.

    If `detect` is true, the project's test and typecheck commands are added as final gates.
    """
    _validate_plan_size(plan)
    plan = normalize_plan_paths(Plan.model_validate(_redact_values(plan.model_dump())), root)
    relativize_gate_paths(_list_gates(plan), root)
    _assign_phase_ids(plan.phases)
    bypass_removed_phases(plan.phases, {phase.id or "" for phase in plan.phases if phase.steps})
    _move_dependency_prose(plan.phases)
    _merge_empty_phases(plan)
    ensure_gate_coverage(plan, root, detect=detect)
    return plan


def normalize_plan_paths(plan: Plan, root: Path) -> Plan:
    """Make the paths in `plan` relative to `root`, in place, and return `plan`."""
    for phase in plan.phases:
        for step in phase.steps:
            step.path = None if step.action == StepAction.TASK else _normalize_path(step.path, root)
            step.source = (
                _normalize_path(step.source, root) if step.action == StepAction.RENAME else None
            )
    for gate in _list_gates(plan):
        directory = _normalize_path(gate.directory, root)
        gate.directory = directory and directory.rstrip("/")
    return plan


def _validate_plan_size(plan: Plan) -> None:
    step_count = sum(len(phase.steps) for phase in plan.phases)
    gates = _list_gates(plan)
    if not step_count:
        fix = "Name each file that the plan creates, modifies, deletes or renames."
        raise ScaffoldError("The plan has no steps.", fix=fix)
    for count, limit, noun in ((step_count, MAX_STEPS, "steps"), (len(gates), MAX_GATES, "gates")):
        if count > limit:
            message = f"The plan has {count:,} {noun}, and the limit is {limit:,}."
            raise ScaffoldError(message, fix="Split the plan into several builds.")
    command_length = max((len(gate.command) for gate in gates), default=0)
    if command_length > MAX_SCRIPT_LENGTH:
        raise ScaffoldError(
            f"A gate's command has {command_length:,} characters, "
            f"and the limit is {MAX_SCRIPT_LENGTH:,}.",
            fix="Move the command to a script file, and run that file in the gate.",
        )


def _redact_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {
            key: child if key in _UNREDACTED_KEYS else _redact_values(child)
            for key, child in value.items()
        }
    if isinstance(value, list):
        return [_redact_values(item) for item in value]
    return redact_secrets(value) if value and isinstance(value, str) else value


def _normalize_path(path: str | None, root: Path) -> str | None:
    if not path:
        return None
    if re.search(r"[\x00-\x1f]", path):
        fix = "Remove the control character from the path."
        raise ScaffoldError(f"The path {path!r} has a control character.", fix=fix)
    posix_path = re.sub(r"\\(?=\w)", "/", path.strip())
    normalized = posixpath.normpath(posix_path.removeprefix(f"{root}/"))
    if normalized.partition("/")[0] in ("", "~", ".git") or not is_inside_project(root, normalized):
        fix = "Use paths relative to the project root, or run scaffold in the right project."
        raise ScaffoldError(f"The plan names {path!r}, which is outside the project.", fix=fix)
    return normalized + "/" * posix_path.endswith("/")


def _assign_phase_ids(phases: list[PlanPhase]) -> None:
    """Keep the plan's own labels if all are valid, unique ids; otherwise number from 1."""
    ids = [normalize_id(phase.id or str(number)) for number, phase in enumerate(phases, 1)]
    are_valid = all(re.fullmatch(_VALID_PHASE_ID, phase_id) for phase_id in ids)
    if len(set(ids)) < len(ids) or not are_valid:
        ids = [str(number) for number in range(1, len(phases) + 1)]
    relabel_dependencies(phases, ids)
    for phase, phase_id in zip(phases, ids, strict=True):
        phase.id = phase_id


def _move_dependency_prose(phases: list[PlanPhase]) -> None:
    """Move to `details` each goal that BUILD's parser would read as a `Depends on:` line."""
    for phase in phases:
        if find_dependency_text([phase.goal]) is not None:
            phase.goal, phase.details = "", f"{phase.goal}\n\n{phase.details}".strip()


def _merge_empty_phases(plan: Plan) -> None:
    """Merge each phase with no steps into the previous one. Trailing gates become final gates."""
    nonempty_phases = [phase for phase in plan.phases if phase.steps]
    trailing_gates: list[PlanGate] = []
    target_phase, gates = nonempty_phases[0], nonempty_phases[0].gates
    for phase in plan.phases:
        if phase.steps:
            target_phase = phase
            gates = trailing_gates if phase is nonempty_phases[-1] else phase.gates
            continue
        gates += phase.gates
        gotchas = "\n".join(f"- {gotcha}" for gotcha in phase.gotchas)
        if prose := list(filter(None, (phase.goal, phase.pattern, gotchas, phase.details))):
            target_phase.details = "\n\n".join(
                (target_phase.details, f"#### {phase.title}", *prose)
            ).strip()
    plan.phases = nonempty_phases
    plan.final_gates[:0] = trailing_gates


def ensure_gate_coverage(plan: Plan, root: Path, *, detect: bool) -> None:
    """Cover every phase with a gate, and expire gates whose files a later phase removes."""
    for phase in plan.phases:
        if not phase.gates:
            phase.gates = build_test_file_gates(root, _list_remaining_files(phase))
    for gate in plan.final_gates:
        gate.kind = gate.kind or infer_gate_kind(gate.command) or _infer_e2e_kind(gate)
    for gate in _list_gates(plan):
        gate.kind = gate.kind or infer_gate_kind(gate.command)
        if not gate.kind and is_end_to_end_gate(gate):
            gate.kind = GateKind.END_TO_END
    _set_gate_expiry(plan)
    if detect:
        _add_detected_gates(plan, root)
    _cover_ungated_phases(plan)


def _list_gates(plan: Plan) -> list[PlanGate]:
    return [*plan.final_gates, *(gate for phase in plan.phases for gate in phase.gates)]


def _list_remaining_files(phase: PlanPhase) -> list[str]:
    return [step.path for step in phase.steps if step.path and step.action != StepAction.DELETE]


def _add_detected_gates(plan: Plan, root: Path) -> None:
    """Add each of the project's commands that the plan does not already run."""
    planned_paths = [step.path for phase in plan.phases for step in phase.steps if step.path]
    permanent_gates = [gate for gate in _list_gates(plan) if not gate.until]
    has_e2e_gate = any(gate.kind == GateKind.END_TO_END for gate in permanent_gates)
    is_end_checked = any(gate.command for gate in (*plan.phases[-1].gates, *plan.final_gates))
    for detected in detect_project_gates(root, planned_paths):
        if detected.kind == GateKind.END_TO_END:
            is_redundant = has_e2e_gate or "e2e" in plan.not_applicable
        else:
            # Only a final gate can cover the last phases if they have no command of their own.
            is_redundant = is_end_checked and any(
                _runs_same_check(gate, detected) for gate in permanent_gates
            )
        if not is_redundant:
            plan.final_gates.append(detected)


def _runs_same_check(gate: PlanGate, detected: PlanGate) -> bool:
    keys, detected_keys = list_command_keys(gate), list_command_keys(detected)
    if detected.kind == GateKind.TYPECHECK and gate.kind != detected.kind:
        return False
    return bool(detected_keys) and set(detected_keys) <= set(keys)


def _infer_e2e_kind(gate: PlanGate) -> GateKind | None:
    """Return `e2e` if `gate` expects exact output, or uses a server or a terminal."""
    return GateKind.END_TO_END if gate.expect.output or gate.serve or gate.terminal else None


def _cover_ungated_phases(plan: Plan) -> None:
    """Cover each phase that has no gate with the next phase's gates, or else the final gates."""
    covered_labels = {label.lower() for gate in _list_gates(plan) for label in gate.covers}
    uncovered_labels: list[str] = []
    for phase in plan.phases:
        label = f"phase {phase.id}"
        phase_wide_gates = [gate for gate in phase.gates if not gate.covers]
        step_ids = {f"{phase.id}.{number}" for number in range(1, len(phase.steps) + 1)}
        is_covered = label in covered_labels or step_ids <= covered_labels
        if phase_wide_gates and uncovered_labels:
            # A gate that covered an independent phase would make its own phase wait for that one.
            dependency_labels = {f"phase {other}" for other in phase.depends_on or ()}
            if phase.depends_on is None or dependency_labels.intersection(uncovered_labels):
                _extend_coverage(phase_wide_gates, [*uncovered_labels, label])
                uncovered_labels = []
        elif not phase_wide_gates and not is_covered:
            uncovered_labels.append(label)
    if uncovered_labels:
        if not plan.final_gates:
            plan.final_gates.append(PlanGate(title=_MANUAL_GATE_TITLE, kind=GateKind.MANUAL))
        _extend_coverage(plan.final_gates, uncovered_labels)


def _extend_coverage(gates: list[PlanGate], labels: list[str]) -> None:
    for gate in [gate for gate in gates if gate.kind != GateKind.MANUAL] or gates:
        gate.covers = [*gate.covers, *labels]


def _set_gate_expiry(plan: Plan) -> None:
    removal_phases: dict[str, str] = {}
    for phase in reversed(plan.phases):
        for gate in phase.gates if removal_phases else ():
            expiry_phases = (
                removal_phases[path]
                for path in _find_referenced_paths(gate)
                if path in removal_phases
            )
            gate.until = gate.until or next(expiry_phases, None)
        for step in phase.steps:
            if removed_path := step.path if step.action == StepAction.DELETE else step.source:
                removal_phases[removed_path] = f"phase {phase.id}"


def _find_referenced_paths(gate: PlanGate) -> list[str]:
    """Return each token of the command as a path, and as the Python module file it may name."""
    tokens = re.findall(r"[^\s'\"`=:;,|&<>()]+", gate.command)
    module_paths = [
        "/".join(parts[:length]) + ".py"
        for parts in (token.split(".") for token in tokens if "/" not in token)
        for length in range(1, min(len(parts), 8) + 1)
    ]
    return [posixpath.normpath(f"{gate.directory or '.'}/{path}") for path in tokens + module_paths]
