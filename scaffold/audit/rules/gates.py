"""Audit rules for gates: each must be runnable and able to fail, and all steps must be covered."""

import re
from collections.abc import Iterator
from functools import cache

from gates.lint import explain_cannot_fail, find_syntax_error
from gates.shell.parser import list_simple_commands
from scaffold.audit.context import AuditContext
from scaffold.audit.rules.paths import OUTSIDE_PROJECT
from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.core.kinds import GateKind, is_end_to_end_title
from scaffold.core.secrets import find_secrets
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, Gate, StepStatus
from scaffold.progress.seal.not_applicable import REQUIRED_GATE_LABELS, get_sealed_reasons
from scaffold.storage.project import is_inside_project

GATE_NO_COMMAND = RuleId("gate-no-command")
GATE_SYNTAX = RuleId("gate-syntax")
GATE_CANNOT_FAIL = RuleId("gate-cannot-fail")
GATE_REFERENCE = RuleId("gate-reference")
NO_E2E_GATE = RuleId("no-e2e-gate")
NO_TYPECHECK_GATE = RuleId("no-typecheck-gate")
GATE_FINDS_ITSELF = RuleId("gate-finds-itself")
GATE_SECRET = RuleId("gate-secret")
GATE_UNREADABLE = RuleId("gate-unreadable")
MANUAL_ONLY = RuleId("manual-only")
PHASE_NOT_COVERED = RuleId("phase-not-covered")
PHASE_PROVEN_LATER = RuleId("phase-proven-later")

RULE_BY_MISSING_KIND: dict[str, RuleId] = {
    GateKind.END_TO_END: NO_E2E_GATE,
    GateKind.TYPECHECK: NO_TYPECHECK_GATE,
}


def check_phase_coverage(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    covered_ids = {step.id for gate in build.gates for step in build.get_declared_steps(gate)}
    for phase, steps in build.phases.items():
        uncovered_ids = [
            step.id
            for step in steps
            if step.id not in covered_ids and step.status != StepStatus.DROPPED
        ]
        if uncovered_ids:
            description = (
                f"phase {phase}"
                if len(uncovered_ids) == len(steps)
                else f"step {format_list(uncovered_ids)}"
            )
            fix = f"Add a gate to phase {phase}, or `- Covers: phase {phase}` to a later one."
            line = _find_heading_line(build, phase)
            yield make_error(
                PHASE_NOT_COVERED,
                f"No gate covers {description}.",
                build.checklist.path,
                line,
                fix=fix,
            )


def check_deferred_phase_gates(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    phases_with_gates = {gate.phase for gate in build.gates}
    phases_by_gate_ids: dict[str, list[str]] = {}
    for phase, steps in build.phases.items():
        if phase not in phases_with_gates and (later_gates := build.get_covering_gates(steps)):
            gate_ids = format_list([gate.id for gate in later_gates])
            phases_by_gate_ids.setdefault(gate_ids, []).append(phase)
    for gate_ids, phases in phases_by_gate_ids.items():
        phase_list = format_list([f"phase {phase}" for phase in phases], 12)
        message = f"No gate runs in {phase_list}; those steps stay at [~] until gate {gate_ids}."
        fix = "Add a gate to each of those phases to detect failures earlier."
        line = _find_heading_line(build, phases[0])
        yield make_warning(PHASE_PROVEN_LATER, message, build.checklist.path, line, fix=fix)


def check_gate_parse_errors(context: AuditContext) -> Iterator[Finding]:
    checklist = context.build.checklist
    for gate in checklist.gates:
        for line, reason in gate.parse_errors:
            fix = "Use Exit, Contains, Lacks, Matches, Output or Tests; start a remark with `>`."
            yield make_error(
                GATE_UNREADABLE, f"Gate {gate.id}: {reason}", checklist.path, line, fix=fix
            )


def check_gate_commands(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    for gate in build.gates:
        if gate.kind == GateKind.MANUAL:
            continue
        if not gate.spec.command.strip():
            fix = "Give it one fenced command, or `- Kind: manual`."
            yield _make_gate_error(build, gate, GATE_NO_COMMAND, "has no command", fix)
        elif syntax_error := find_syntax_error(gate.spec):
            yield _make_gate_error(
                build, gate, GATE_SYNTAX, f"cannot run: {syntax_error}", "Correct the gate."
            )
        elif reason := explain_cannot_fail(gate.spec):
            fix = "Use a command that fails until the work is done."
            yield _make_gate_error(build, gate, GATE_CANNOT_FAIL, f"cannot fail: {reason}", fix)


def check_self_matching_gates(context: AuditContext) -> Iterator[Finding]:
    """Warn about project-wide searches, which always match their own pattern in CHECKLIST."""
    build = context.build
    for gate in build.gates:
        if gate.spec.directory == "." and _is_project_wide_search(gate.spec.command):
            message = f"Gate {gate.id} searches the whole project, so it matches its own text."
            fix = "Name the directories to search, or exclude the four files and .scaffold."
            yield make_warning(GATE_FINDS_ITSELF, message, build.checklist.path, gate.line, fix=fix)


def check_gate_references(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    valid_labels = {
        *build.steps_by_id,
        *build.phases,
        *(f"phase {phase}" for phase in build.phases),
    }
    for gate in build.gates:
        phases = (gate.until, "" if gate.phase == FINAL_PHASE else gate.phase)
        for label in (*gate.covers, *(f"phase {phase}" for phase in phases if phase)):
            if label not in valid_labels:
                description = f"refers to {label}, which PROGRESS does not have"
                yield _make_gate_error(
                    build, gate, GATE_REFERENCE, description, "Name a step or a phase."
                )


def check_gate_directories(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    is_inside = cache(lambda directory: is_inside_project(build.root, directory))
    for gate in build.gates:
        if not is_inside(gate.spec.directory):
            description = f"runs in `{gate.spec.directory}`, which is outside the project"
            fix = "Set `Directory:` to a path inside the project."
            yield _make_gate_error(build, gate, OUTSIDE_PROJECT, description, fix)


def check_gate_secrets(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    scripts = [
        "\n".join((spec.command, spec.pipe_to or "", *(spec.serve or ())))
        for spec in (gate.spec for gate in build.gates)
    ]
    if not find_secrets("\n".join(scripts)):
        return
    for gate, script in zip(build.gates, scripts, strict=True):
        for secret in find_secrets(script)[:1]:
            message = f"Gate {gate.id} appears to contain a secret ({secret.kind})."
            fix = "Read it from an environment variable, before you commit these files."
            yield make_warning(GATE_SECRET, message, build.checklist.path, gate.line, fix=fix)


def check_final_gate_kinds(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    if build.gates and all(gate.kind == GateKind.MANUAL for gate in build.gates):
        message = "No gate has a command, so only sign-offs verify this build."
        yield make_warning(MANUAL_ONLY, message, build.checklist.path, fix="Add a gate that runs.")
    reasons = get_sealed_reasons(context.seal)
    for kind in (kind for kind in list_missing_gate_kinds(build) if kind not in reasons):
        message, fix = describe_missing_gate_kind(kind)
        yield make_warning(RULE_BY_MISSING_KIND[kind], message, build.checklist.path, fix=fix)


def describe_missing_gate_kind(kind: str) -> tuple[str, str]:
    """Return the message and the fix for a build that has no gate of `kind`."""
    return f"The build has no {REQUIRED_GATE_LABELS[kind]} gate.", (
        f"Add one to CHECKLIST under Final verification, with `- Kind: {kind}`, or set"
        f' `{kind} = "REASON"` under `[not_applicable]` in scaffold.toml.'
        " Then run `scaffold approve`."
    )


def list_missing_gate_kinds(build: Build) -> list[str]:
    """Return the kinds in `REQUIRED_GATE_LABELS` for which `build` has no permanent gate."""
    present_kinds = {gate.kind for gate in build.gates if not gate.until}
    if any(
        gate.kind == GateKind.MANUAL and is_end_to_end_title(gate.title) for gate in build.gates
    ):
        present_kinds.add(GateKind.END_TO_END)
    return [kind for kind in REQUIRED_GATE_LABELS if kind not in present_kinds]


def _is_project_wide_search(script: str) -> bool:
    if "grep" not in script and "rg " not in script:
        return False
    for program, *arguments in filter(None, list_simple_commands(script)):
        options = [argument for argument in arguments if argument.startswith("-")]
        operands = [argument for argument in arguments if not argument.startswith("-")]
        is_recursive = program == "rg" or (
            program == "grep"
            and any(re.match(r"-[a-zA-Z]*[rR]|--recursive", option) for option in options)
        )
        is_narrowed = any(
            re.match(r"--(include|exclude|glob|type)|-[gt]", option) for option in options
        )
        if is_recursive and not is_narrowed and operands[-1:] in (["."], ["./"]):
            return True
    return False


def _make_gate_error(build: Build, gate: Gate, rule: RuleId, description: str, fix: str) -> Finding:
    return make_error(
        rule, f"Gate {gate.id} {description}.", build.checklist.path, gate.line, fix=fix
    )


def _find_heading_line(build: Build, phase: str) -> int | None:
    section = build.checklist.find_section(phase)
    return section.line if section else None
