"""Which phases can be worked on now, and what the others wait for."""

from typing import NamedTuple

from scaffold.documents.build import Build
from scaffold.documents.models import StepStatus
from scaffold.progress.phase_selection import read_selected_phase
from scaffold.progress.resume_point import find_finished_phases, find_marker_step, find_phase_step


class PhaseReadiness(NamedTuple):
    ready: list[str]
    # The unmet prerequisites of each waiting phase, with reasons, as in `PhaseGraph`.
    waiting: dict[str, dict[str, str]]
    selected: str | None = None
    # False if the build runs in document order and nothing is selected. `waiting` is then empty.
    is_parallel: bool = False


def compute_phase_readiness(build: Build) -> PhaseReadiness:
    selected = read_selected_phase(build)
    if not selected and not build.declared_dependencies:
        step = find_marker_step(build)
        return PhaseReadiness(
            [step.phase] if step and step.status != StepStatus.BLOCKED else [], {}
        )
    from scaffold.documents.phase_graph import PhaseGraph

    graph, finished = PhaseGraph(build), find_finished_phases(build)
    steps = filter(
        None, (find_phase_step(build, phase) for phase in graph.list_ready_phases(finished))
    )
    ready = [step.phase for step in steps if step.status != StepStatus.BLOCKED]
    return PhaseReadiness(ready, graph.find_waiting_phases(finished), selected, is_parallel=True)
