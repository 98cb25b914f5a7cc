"""The order in which a build's phases can run, from their dependencies, files and gates."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise

from scaffold.documents.build import Build

Dependencies = Mapping[str, Sequence[str]]  # By phase id, in document order.


class PhaseGraph:
    """An unknown id stands for the previous phase; a cycle is never ready. `audit` reports both."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self.dependencies = resolve_dependencies(list(build.phases), build.declared_dependencies)

    @cached_property
    def order(self) -> list[str]:
        """Every phase, in document order except that each follows its dependencies."""
        sorted_phases = _sort_topologically(self.dependencies)
        return list(dict.fromkeys((*sorted_phases, *self.dependencies)))

    @cached_property
    def prerequisites(self) -> dict[str, dict[str, str]]:
        """For each phase, the phases that must finish before it starts, each with the reason.

        The reason is empty for a dependency. Two phases that share a file or a gate run in `order`.
        """
        positions = {phase: index for index, phase in enumerate(self.order)}
        prerequisites = {phase: dict.fromkeys(self.dependencies[phase], "") for phase in self.order}
        for phases, reason in self._iter_coupled_phases():
            known_phases = sorted(phases & positions.keys(), key=positions.__getitem__)
            for earlier, later in pairwise(known_phases):
                prerequisites[later].setdefault(earlier, reason)
        return prerequisites

    def find_waiting_phases(self, finished: Collection[str]) -> dict[str, dict[str, str]]:
        """Return the unmet prerequisites of each phase that is not in `finished` and has any.

        A finished phase, such as a dropped one, passes its own unmet prerequisites on.
        """
        unmet: dict[str, dict[str, str]] = {}
        for phase, prerequisites in self.prerequisites.items():
            unmet[phase] = {}
            for other, reason in prerequisites.items():
                unmet[phase] |= unmet.get(other, {}) if other in finished else {other: reason}
        return {
            phase: others for phase, others in unmet.items() if others and phase not in finished
        }

    def list_ready_phases(
        self, finished: Collection[str], running: Collection[str] = ()
    ) -> list[str]:
        """Return the phases that can start, in `order`. No two of them share a file."""
        excluded = {*finished, *running, *self.find_waiting_phases(finished)}
        return [phase for phase in self.order if phase not in excluded]

    @cached_property
    def remaining_step_counts(self) -> dict[str, int]:
        """For each phase, the number of steps in the longest chain of phases that it starts."""
        counts = dict.fromkeys(self.order, 0)
        for phase in reversed(self.order):
            counts[phase] += len(self._build.phases[phase])
            for other in self.prerequisites[phase]:
                counts[other] = max(counts[other], counts[phase])
        return counts

    def find_critical_path(self) -> list[str]:
        """Return the chain of prerequisites with the most steps, first phase first."""
        counts, path = self.remaining_step_counts, list[str]()
        dependents = _invert_edges({phase: [*ids] for phase, ids in self.prerequisites.items()})
        candidates = self.order
        while candidates and len(path) < len(self.order):
            path.append(max(candidates, key=counts.__getitem__))
            candidates = dependents[path[-1]]
        return path

    def _iter_coupled_phases(self) -> Iterator[tuple[set[str], str]]:
        build = self._build
        for path, steps in build.steps_by_path.items():
            if len(steps) > 1:
                yield {step.phase for step in steps}, f"both change {path}"
        for gate in build.gates:
            if gate.until:
                yield {gate.phase, gate.until}, f"gate {gate.id} expires"
            if gate.covers:
                for phase in dict.fromkeys(step.phase for step in build.get_declared_steps(gate)):
                    yield {gate.phase, phase}, f"gate {gate.id} covers both"


def resolve_dependencies(phases: Sequence[str], declared: Dependencies) -> dict[str, list[str]]:
    """Return the dependencies of each of `phases`: those `declared`, or else the previous phase."""
    known_ids = set(phases)
    dependencies = {}
    for previous, phase in pairwise(("", *phases)):
        others = (other if other in known_ids else previous for other in declared.get(phase, [""]))
        dependencies[phase] = list(dict.fromkeys(filter(None, others)))
    return dependencies


def find_dependency_cycle(dependencies: Dependencies) -> list[str]:
    """Return a cycle such as `["1", "2", "1"]`, in which each phase depends on the next, or []."""
    unsorted = dict(dependencies)
    for phase in _sort_topologically(dependencies):
        del unsorted[phase]
    if not unsorted:
        return []
    indexes: dict[str, int] = {}
    phase = next(iter(unsorted))
    while phase not in indexes:
        indexes[phase] = len(indexes)
        phase = next(other for other in unsorted[phase] if other in unsorted)
    return [*list(indexes)[indexes[phase] :], phase]


def _sort_topologically(dependencies: Dependencies) -> list[str]:
    """Sort stably, omitting the phases in or after a cycle. `graphlib` does neither."""
    positions = {phase: index for index, phase in enumerate(dependencies)}
    dependents = _invert_edges(dependencies)
    pending_counts = {phase: len(others) for phase, others in dependencies.items()}
    heap = [(positions[phase], phase) for phase, count in pending_counts.items() if not count]
    order = []
    while heap:
        order.append(heappop(heap)[1])
        for dependent in dependents[order[-1]]:
            pending_counts[dependent] -= 1
            if not pending_counts[dependent]:
                heappush(heap, (positions[dependent], dependent))
    return order


def _invert_edges(dependencies: Dependencies) -> dict[str, list[str]]:
    dependents: dict[str, list[str]] = {phase: [] for phase in dependencies}
    for phase, others in dependencies.items():
        for other in others:
            dependents[other].append(phase)
    return dependents
