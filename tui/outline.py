"""The build as a flat list of entries: each phase, then its steps, then its gates."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, Gate, Step
from scaffold.status.snapshot import BuildSnapshot


class OutlineEntry(NamedTuple):
    kind: Literal["phase", "step", "gate"]
    id: str
    phase: str


def build_outline(
    snapshot: BuildSnapshot, folded_phases: Collection[str] = (), query: str = ""
) -> list[OutlineEntry]:
    """Return the visible entries.

    A `query` keeps the entries that contain all of its terms, and their phase headings.
    """
    entries_by_phase: dict[str, list[OutlineEntry]] = {
        phase: [OutlineEntry("step", step.id, phase) for step in steps]
        for phase, steps in snapshot.build.phases.items()
    }
    for gate in snapshot.build.gates:
        entries_by_phase.setdefault(gate.phase, []).append(
            OutlineEntry("gate", gate.id, gate.phase)
        )
    entries_by_phase[FINAL_PHASE] = entries_by_phase.pop(FINAL_PHASE, [])
    search_terms, titles = query.lower().split(), get_phase_titles(snapshot)
    outline_entries: list[OutlineEntry] = []
    for phase, phase_entries in entries_by_phase.items():
        if search_terms and not _contains_all_terms(titles.get(phase, ""), search_terms):
            phase_entries = [
                entry
                for entry in phase_entries
                if _contains_all_terms(_get_search_text(snapshot, entry), search_terms)
            ]
            if not phase_entries:
                continue
        outline_entries += [
            OutlineEntry("phase", phase, phase),
            *(phase_entries if search_terms or phase not in folded_phases else ()),
        ]
    return outline_entries


def get_phase_titles(snapshot: BuildSnapshot) -> dict[str, str]:
    titles = {phase.id: phase.title for phase in snapshot.summary.phases}
    return titles | {FINAL_PHASE: "Final verification"}


def get_marker_entry(snapshot: BuildSnapshot) -> OutlineEntry:
    step = snapshot.summary.current_step
    return (
        OutlineEntry("step", step.id, step.phase)
        if step
        else OutlineEntry("phase", FINAL_PHASE, FINAL_PHASE)
    )


def get_entry_gates(build: Build, entry: OutlineEntry) -> list[Gate]:
    if entry.kind == "gate":
        return [build.gates_by_id[entry.id]]
    if entry.kind == "step":
        return build.gates_by_step_id[entry.id]
    phase_gates = [gate for gate in build.gates if gate.phase == entry.id]
    return phase_gates or build.get_covering_gates(build.phases.get(entry.id, ()))


def get_entry_steps(build: Build, entry: OutlineEntry) -> list[Step]:
    if entry.kind == "step":
        return [build.steps_by_id[entry.id]]
    if entry.kind == "gate":
        return build.steps_by_gate_id.get(entry.id) or build.phases.get(entry.phase, [])
    return list(build.steps) if entry.id == FINAL_PHASE else build.phases.get(entry.id, [])


def get_entry_location(build: Build, entry: OutlineEntry) -> tuple[str, int | None]:
    """Return the path and line to edit: a step's file if it exists, else the entry's definition."""
    if entry.kind == "gate":
        return build.checklist.path, build.gates_by_id[entry.id].line
    if entry.kind == "phase":
        section = build.spec.find_section(entry.id)
        return build.spec.path, section.line if section else None
    step = build.steps_by_id[entry.id]
    exists = step.path and (build.root / step.path).is_file()
    return (step.path, None) if exists else (build.progress.path, step.line)


def _get_search_text(snapshot: BuildSnapshot, entry: OutlineEntry) -> str:
    if entry.kind == "gate":
        gate, state = snapshot.build.gates_by_id[entry.id], snapshot.summary.gates[entry.id]
        return f"gate {gate.id} {gate.title} {gate.spec.command} {state.outcome}"
    step = snapshot.build.steps_by_id[entry.id]
    planned_step = snapshot.build.find_planned_step(step) or step
    fields = (step.id, step.action, *step.paths, step.task, step.text, planned_step.text)
    return " ".join((*fields, snapshot.summary.steps[step.id]))


def _contains_all_terms(text: str, search_terms: list[str]) -> bool:
    text = text.lower()
    return all(term in text for term in search_terms)
