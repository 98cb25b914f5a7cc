"""Give distinct ids to the steps that two branches added under one id."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from scaffold.documents.build import Build
from scaffold.documents.editor.patch import replace_document_text
from scaffold.documents.editor.steps import generate_step_id
from scaffold.documents.models import Document, Step
from scaffold.markdown.lines import split_lines_with_endings
from scaffold.progress.seal.canonical_fields import canonicalize_step
from scaffold.progress.seal.model import Seal


def get_step_identity(step: Step) -> tuple[str, str]:
    return step.phase, step.path or step.task


def assign_incoming_ids(
    base: Sequence[Step], ours: Sequence[Step], theirs: Sequence[Step], reserved_ids: Iterable[str]
) -> dict[str, str]:
    """Map the id of each step that `theirs` added to its merged id, where the two differ.

    A step that both sides added takes the id that it has in `ours`.
    """
    our_steps, their_steps = ({step.id: step for step in steps} for steps in (ours, theirs))
    base_ids = {step.id for step in base}
    common_ids = base_ids | {
        step.id
        for step in ours
        if step.id in their_steps
        and get_step_identity(step) == get_step_identity(their_steps[step.id])
    }
    added_ids = {get_step_identity(step): step.id for step in ours if step.id not in common_ids}
    used_ids, id_map = {*base_ids, *our_steps, *their_steps, *reserved_ids}, {}
    for step in (step for step in theirs if step.id not in common_ids):
        if our_id := added_ids.pop(get_step_identity(step), None):
            id_map[step.id] = our_id
        elif step.id in our_steps:
            id_map[step.id] = generate_step_id(step.phase, used_ids)
            used_ids.add(id_map[step.id])
    return id_map


def renumber_lines(document: Document, id_map: Mapping[str, str], lines: Collection[str]) -> str:
    """Apply `id_map` to the rows, notes and `Covers:` of `document` that are among `lines`."""
    source_lines = split_lines_with_endings(document.text)
    ids_by_line = {step.line: step.id for step in document.steps}
    for index, line in enumerate(source_lines if id_map else ()):
        if line.rstrip("\r\n") not in lines:
            continue
        if (step_id := ids_by_line.get(index + 1, "")) in id_map:
            source_lines[index] = _replace_id(line, step_id, id_map[step_id])
        elif match := re.search(r"(?i)(?<=, step )[\w.]+(?=:)|(?<=covers:).*", line):
            labels = re.sub(r"\w+(\.\w+)+", lambda label: id_map.get(label[0], label[0]), match[0])
            source_lines[index] = line[: match.start()] + labels + line[match.end() :]
    return "".join(source_lines)


def renumber_duplicate_steps(build: Build, seal: Seal | None) -> tuple[Build, dict[str, str]]:
    """Renumber different steps that share an id. The sealed step, or else the first, keeps it.

    Return the build, and the old id for each new one.
    """
    id_counts = Counter(step.id for step in build.steps)
    sealed_steps, retired_ids = (seal.steps, seal.retired.get("rows", ())) if seal else ({}, ())
    duplicates = sorted(
        (step for step in build.steps if id_counts[step.id] > 1),
        key=lambda step: canonicalize_step(step) != sealed_steps.get(step.id),
    )
    used_ids = {*id_counts, *(step.id for step in build.spec.steps), *sealed_steps, *retired_ids}
    owners: dict[str, tuple[str, str]] = {}
    new_ids: dict[tuple[str, tuple[str, str]], str] = {}
    for step in duplicates:
        identity = get_step_identity(step)
        if owners.setdefault(step.id, identity) != identity:
            new_ids[step.id, identity] = generate_step_id(step.phase, used_ids)
            used_ids.add(new_ids[step.id, identity])
    for document in (build.spec, build.progress) if new_ids else ():
        source_lines = split_lines_with_endings(document.text)
        for step in document.steps:
            if new_id := new_ids.get((step.id, get_step_identity(step))):
                source_lines[step.line - 1] = _replace_id(
                    source_lines[step.line - 1], step.id, new_id
                )
        build = build.replace_documents(replace_document_text(document, "".join(source_lines)))
    return build, {
        new_id: old_id for (old_id, _), new_id in new_ids.items() if new_id in build.steps_by_id
    }


def _replace_id(line: str, old_id: str, new_id: str) -> str:
    return re.sub(rf"(?<![\w./]){re.escape(old_id)}(?![\w/]|\.\w)", new_id, line, count=1)
