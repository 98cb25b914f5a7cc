"""Audit rules for the `Depends on:` lines of BUILD."""

from collections.abc import Iterator

from scaffold.audit.context import AuditContext
from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.core.text import format_list

DEPENDENCY_CYCLE = RuleId("dependency-cycle")
DEPENDENCY_UNKNOWN = RuleId("dependency-unknown")
DEPENDENCY_UNREADABLE = RuleId("dependency-unreadable")


def check_dependency_references(context: AuditContext) -> Iterator[Finding]:
    build, seal = context
    # In a build sealed without dependencies, the line may be prose copied from the source plan.
    make_finding = make_warning if seal and seal.dependencies is None else make_error
    for section in build.spec.phases:
        location = build.spec.path, section.line
        for phase in section.depends_on or ():
            if phase not in build.phases:
                message = f"Phase {section.phase} depends on phase {phase}, which does not exist."
                fix = f"The phases are {format_list(list(build.phases), 12)}."
                yield make_finding(DEPENDENCY_UNKNOWN, message, *location, fix=fix)
        if section.depends_on is None and _has_dependency_line(section.passages):
            message = (
                f"The `Depends on:` line of phase {section.phase} is not a list of phase ids, "
                "so the phase follows the previous one."
            )
            fix = "Write `Depends on: phase 1, phase 2` or `Depends on: none`."
            yield make_warning(DEPENDENCY_UNREADABLE, message, *location, fix=fix)


def check_dependency_cycles(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    if not build.declared_dependencies:
        return
    from scaffold.documents.phase_graph import PhaseGraph, find_dependency_cycle

    if cycle := find_dependency_cycle(PhaseGraph(build).dependencies):
        message = f"The dependencies form a cycle: phase {' → '.join(cycle)}."
        fix = "Remove one of them. A phase with no `Depends on:` line depends on the previous one."
        section = build.spec.find_section(cycle[0])
        line = section.line if section else None
        yield make_error(DEPENDENCY_CYCLE, message, build.spec.path, line, fix=fix)


def _has_dependency_line(passages: tuple[str, ...]) -> bool:
    if not any("depends on" in passage.lower() for passage in passages):
        return False
    from scaffold.documents.parser.dependencies import find_dependency_text

    return find_dependency_text(passages) is not None
