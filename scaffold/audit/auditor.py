"""`audit`: cross-check the four files without writing anything or running any gate."""

from typing import NamedTuple

from scaffold.audit.context import AuditContext, AuditRule
from scaffold.audit.rules.dependencies import check_dependency_cycles, check_dependency_references
from scaffold.audit.rules.gate_paths import check_gate_absolute_paths
from scaffold.audit.rules.gate_targets import check_gate_targets
from scaffold.audit.rules.gates import (
    check_deferred_phase_gates,
    check_final_gate_kinds,
    check_gate_commands,
    check_gate_directories,
    check_gate_parse_errors,
    check_gate_references,
    check_gate_secrets,
    check_phase_coverage,
    check_self_matching_gates,
)
from scaffold.audit.rules.paths import (
    check_created_files_exist,
    check_grouped_paths,
    check_missing_files,
    check_paths_outside_project,
    check_substituted_paths,
)
from scaffold.audit.rules.prose import (
    check_conversation_references,
    check_missing_kickoffs,
    check_outdated_copies,
)
from scaffold.audit.rules.state import (
    check_dropped_steps,
    check_marker_state,
    check_seal_violations,
    check_step_statuses,
)
from scaffold.audit.rules.steps import (
    check_duplicate_ids,
    check_empty_phases,
    check_missing_plan_actions,
    check_missing_reasons,
    check_missing_steps,
    check_step_actions,
    check_step_mismatches,
    check_unplanned_steps,
)
from scaffold.core.findings import Finding, RuleId, has_errors, make_error, sort_findings
from scaffold.documents.build import Build
from scaffold.progress.seal.model import Seal, read_seal

UNREADABLE_FILE = RuleId("unreadable-file")

AUDIT_RULES: tuple[AuditRule, ...] = (
    check_missing_plan_actions,
    check_missing_steps,
    check_unplanned_steps,
    check_step_mismatches,
    check_step_actions,
    check_missing_reasons,
    check_duplicate_ids,
    check_empty_phases,
    check_dependency_references,
    check_dependency_cycles,
    check_grouped_paths,
    check_paths_outside_project,
    check_substituted_paths,
    check_missing_files,
    check_created_files_exist,
    check_phase_coverage,
    check_deferred_phase_gates,
    check_gate_parse_errors,
    check_gate_commands,
    check_self_matching_gates,
    check_gate_references,
    check_gate_directories,
    check_gate_targets,
    check_gate_absolute_paths,
    check_gate_secrets,
    check_final_gate_kinds,
    check_outdated_copies,
    check_conversation_references,
    check_missing_kickoffs,
    check_marker_state,
    check_step_statuses,
    check_seal_violations,
    check_dropped_steps,
)


class AuditResult(NamedTuple):
    ok: bool
    findings: list[Finding]
    name: str
    is_sealed: bool
    repair_diff: str = ""  # The changes that --fix made.
    accepted_changes: tuple[str, ...] = ()  # The seal violations that --fix accepted.
    backup_directory: str | None = None  # Holds the files as they were before --fix.
    critical_path: tuple[str, ...] = ()  # Phase ids; empty if no phase declares dependencies.
    merge_resolutions: tuple[str, ...] = ()  # What --fix did about merge conflicts.


def audit_build(build: Build) -> AuditResult:
    seal = read_seal(build)
    findings = run_audit_rules(build, seal)
    result = AuditResult(not has_errors(findings), findings, build.name, seal is not None)
    if not build.declared_dependencies or not result.ok:
        return result
    from scaffold.documents.phase_graph import PhaseGraph

    return result._replace(critical_path=tuple(PhaseGraph(build).find_critical_path()))


def run_audit_rules(build: Build, seal: Seal | None) -> list[Finding]:
    """Return the findings of every audit rule, or only the parse errors if there are any.

    Other findings would merely be consequences of an unparsable file.
    """
    context = AuditContext(build, seal)
    return check_parse_errors(build) or sort_findings(
        finding for rule in AUDIT_RULES for finding in rule(context)
    )


def check_parse_errors(build: Build) -> list[Finding]:
    return [
        make_error(UNREADABLE_FILE, message, document.path, line or None, fix=fix)
        for document in build.documents.values()
        for line, message, fix in document.parse_errors
    ]
