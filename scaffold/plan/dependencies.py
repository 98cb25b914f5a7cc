"""Keep a plan's `depends_on` lists valid while its phases are renumbered or merged."""

import re
from collections.abc import Collection, Sequence

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.models import normalize_id
from scaffold.documents.phase_graph import find_dependency_cycle, resolve_dependencies
from scaffold.plan.models import PlanPhase


def list_phase_labels(phases: Sequence[PlanPhase]) -> list[str]:
    """Return the label by which `depends_on` refers to each phase: its id, or else its position."""
    return [_normalize_label(phase.id or str(number)) for number, phase in enumerate(phases, 1)]


def relabel_dependencies(phases: Sequence[PlanPhase], new_labels: Sequence[str]) -> None:
    """Rewrite each `depends_on` to `new_labels`. Raise ScaffoldError if a reference is invalid."""
    labels = list_phase_labels(phases)
    label_map = dict(zip(labels, new_labels, strict=True))
    for label, phase in zip(labels, phases, strict=True):
        references = list(dict.fromkeys(map(_normalize_label, phase.depends_on or ())))
        for reference in references:
            if (match_count := labels.count(reference)) != 1:
                reason = "is the id of several phases" if match_count else "is not a phase id"
                raise ScaffoldError(
                    f"Phase {label} depends on {reference!r}, which {reason}.",
                    fix=f"The phase ids are {format_list(labels, 12)}.",
                )
        if references:
            phase.depends_on = [label_map[reference] for reference in references]


def resolve_plan_dependencies(phases: Sequence[PlanPhase]) -> dict[str, list[str]]:
    """Return the dependencies by phase label. Raise ScaffoldError if they form a cycle."""
    labels = list_phase_labels(phases)
    declared = {
        label: phase.depends_on
        for label, phase in zip(labels, phases, strict=True)
        if phase.depends_on is not None
    }
    dependencies = resolve_dependencies(labels, declared)
    if cycle := find_dependency_cycle(dependencies):
        raise ScaffoldError(
            f"The dependencies form a cycle: phase {' → '.join(cycle)}.",
            fix="Remove one of them. A phase that states none depends on the previous one.",
        )
    return dependencies


def bypass_removed_phases(phases: Sequence[PlanPhase], kept_labels: Collection[str]) -> None:
    """Replace each dependency on a phase outside `kept_labels` with that phase's own.

    The gates of a removed phase move to the previous kept one, which then needs what they needed.
    """
    if all(phase.depends_on is None for phase in phases):
        return
    dependencies = resolve_plan_dependencies(phases)
    phases_by_label = dict(zip(dependencies, phases, strict=True))
    kept_order = [label for label in dependencies if label in kept_labels]
    host = ""
    for label, phase in phases_by_label.items():
        if label in kept_labels:
            host = label
        elif phase.gates and host and host != kept_order[-1]:
            dependencies[host] += [other for other in dependencies[label] if other != host]
            dependencies[label] = [host]
    for index, label in enumerate(kept_order):
        reached = list(dict.fromkeys(dependencies[label]))
        for other in reached:
            if other not in kept_labels:
                reached += [
                    inherited for inherited in dependencies[other] if inherited not in reached
                ]
        expanded = [other for other in reached if other in kept_labels and other != label]
        phase = phases_by_label[label]
        if phase.depends_on is not None or expanded != kept_order[max(0, index - 1) : index]:
            phase.depends_on = expanded


def _normalize_label(label: str) -> str:
    return normalize_id(re.sub(r"(?i)^\s*phase\s+", "", label))
