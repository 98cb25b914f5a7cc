"""Match the phases and gates of a revised plan to those that a build already has."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import chain, count

from scaffold.core.kinds import GateKind
from scaffold.documents.models import Gate, Step
from scaffold.documents.writer import PhaseContent
from scaffold.progress.seal.canonical_fields import canonicalize_step

_MIN_SIMILARITY = 0.6
# A path or title shared by more phases than this identifies none of them.
_MAX_PHASES_PER_KEY = 100


def get_step_match_key(step: Step) -> str:
    return step.planned_path or step.path or str(canonicalize_step(step)["task"])


def match_phase_ids(
    revised: Sequence[PhaseContent], current: Sequence[PhaseContent]
) -> dict[str, str]:
    """Map each `revised` phase id to its id in the build. A phase inserted after `2` gets `2b`."""
    indices_by_key: dict[str, set[int]] = {}
    for current_index, phase in enumerate(current):
        for key in _list_phase_keys(phase):
            indices_by_key.setdefault(key, set()).add(current_index)
    indices_by_key = {
        key: indices
        for key, indices in indices_by_key.items()
        if len(indices) <= _MAX_PHASES_PER_KEY
    }
    candidates = []
    for revised_index, phase in enumerate(revised):
        index_sets = (indices_by_key.get(key, set()) for key in _list_phase_keys(phase))
        for current_index in {index for indices in index_sets for index in indices}:
            similarity = _score_phase_similarity(phase, current[current_index])
            distance = abs(revised_index - current_index)
            candidates.append((similarity, -distance, revised_index, current_index))
    matched_ids: dict[int, str] = {}
    matched_indices: set[int] = set()
    for similarity, _, revised_index, current_index in sorted(candidates, reverse=True):
        if (
            similarity >= _MIN_SIMILARITY
            and revised_index not in matched_ids
            and current_index not in matched_indices
        ):
            matched_ids[revised_index] = current[current_index].id
            matched_indices.add(current_index)
    last_matched = max(matched_ids, default=-1)
    used_ids = [phase.id for phase in current]
    phase_id_map: dict[str, str] = {}
    previous_id = None
    for revised_index, phase in enumerate(revised):
        is_last = revised_index > last_matched
        matched_id = matched_ids.get(revised_index)
        phase_id = matched_id or _allocate_phase_id(previous_id, used_ids, is_last)
        phase_id_map[phase.id] = previous_id = phase_id
        used_ids.append(phase_id)
    return phase_id_map


def match_gates(new: Sequence[Gate], old: Sequence[Gate]) -> dict[Gate, Gate]:
    """Map each `new` gate to its `old` counterpart, trying the most specific keys first."""
    key_functions: tuple[Callable[[Gate], object], ...] = (
        lambda gate: (gate.spec, gate.kind == GateKind.MANUAL and gate.title),
        lambda gate: gate.spec.command or gate.title,
        lambda gate: gate.title,
        lambda gate: tuple(gate.spec.command.split()[:1]),
    )
    pairs: dict[Gate, Gate] = {}
    unmatched = list(old)
    for get_key in key_functions:
        gates_by_key: dict[object, list[Gate]] = {}
        for gate in reversed(unmatched):
            gates_by_key.setdefault(get_key(gate), []).append(gate)
        for gate in new:
            if gate not in pairs and gates_by_key.get(get_key(gate)):
                pairs[gate] = gates_by_key[get_key(gate)].pop()
        matched = set(pairs.values())
        unmatched = [gate for gate in unmatched if gate not in matched]
    return pairs | dict(zip([gate for gate in new if gate not in pairs], unmatched, strict=False))


def _list_phase_keys(phase: PhaseContent) -> list[str]:
    return [phase.title.lower(), *map(get_step_match_key, phase.steps), f"#{phase.id}"]


def _score_phase_similarity(phase: PhaseContent, other: PhaseContent) -> float:
    keys = set(map(get_step_match_key, phase.steps))
    other_keys = set(map(get_step_match_key, other.steps))
    step_overlap = len(keys & other_keys) / max(1, min(len(keys), len(other_keys)))
    title_similarity = SequenceMatcher(None, phase.title.lower(), other.title.lower()).ratio()
    return step_overlap + (title_similarity if title_similarity > 0.85 else 0)


def _allocate_phase_id(previous_id: str | None, used_ids: list[str], is_last: bool) -> str:
    if is_last:
        leading_numbers = (re.match(r"\d+", phase_id) for phase_id in used_ids)
        return str(max((int(match[0]) for match in leading_numbers if match), default=0) + 1)
    stem = re.sub(r"(?<=\d)[a-z]$", "", previous_id or "0")
    lettered_ids = (stem + letter for letter in ("", *"bcdefghijklmnopqrstuvwxyz"))
    numbered_ids = (f"{stem}z.{number}" for number in count(1))
    candidate_ids = chain(lettered_ids, numbered_ids)
    return next(phase_id for phase_id in candidate_ids if phase_id not in used_ids)
