"""Keep the gate and step lists in BUILD and PLAYBOOK in sync with CHECKLIST and PROGRESS."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.editor.patch import replace_document_text
from scaffold.documents.gate_format import format_gate_summary, group_gates_by_phase
from scaffold.documents.models import Document, Section, StepStatus
from scaffold.markdown.inline import extract_code_spans
from scaffold.markdown.lines import apply_line_edits, split_lines

GATE_ITEM_PATTERN = re.compile(r"[-*+] (Gate \S+: .*)")
PREVIOUS_PHASE_PATTERN = re.compile(r"(Phase (\S+) \(.*?\) came before: ).*\.")
STEP_ITEM_PATTERN = re.compile(r"[-*+] (\d\w*(?:\.\w+)+ .*)")


class StaleList(NamedTuple):
    """A list on lines `start` to `stop - 1` whose `actual_items` should be `expected_items`."""

    start: int
    stop: int
    actual_items: list[str]
    expected_items: list[str]


def refresh_summary_lists(build: Build, document: Document) -> Document:
    stale_lists = sorted(iter_stale_lists(build, document))
    edits = [
        (stale_list.start, stale_list.stop, [f"- {line}" for line in stale_list.expected_items])
        for stale_list in stale_lists
    ]
    if document.kind == "PLAYBOOK":
        edits = sorted((*edits, *_iter_previous_phase_edits(build, document)))
    return (
        replace_document_text(document, apply_line_edits(document.text, edits))
        if edits
        else document
    )


def _iter_previous_phase_edits(
    build: Build, playbook: Document
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield an edit for each prompt whose summary of the previous phase is stale."""
    for line_number, line in enumerate(split_lines(playbook.text), 1):
        if (match := PREVIOUS_PHASE_PATTERN.fullmatch(line)) and match[2] in build.phases:
            steps = (step for step in build.phases[match[2]] if step.status != StepStatus.DROPPED)
            summary = format_list([step.summary for step in steps], 4) or "dropped"
            if (expected_line := f"{match[1]}{summary}.") != line:
                yield line_number, line_number + 1, [expected_line]


def iter_stale_lists(build: Build, document: Document) -> Iterator[StaleList]:
    source_lines = (
        split_lines(document.text) if "\r" in document.text else document.text.split("\n")
    )
    gates_by_phase = group_gates_by_phase(build.gates)
    for section in (section for section in document.sections if section.phase):
        gate_items = [format_gate_summary(gate) for gate in gates_by_phase.get(section.phase, ())]
        yield from _compare_list(source_lines, section, GATE_ITEM_PATTERN, gate_items)
        if document.kind == "PLAYBOOK":
            phase_steps = build.phases.get(section.phase, ())
            step_items = [
                f"{step.id} {step.summary}"
                for step in phase_steps
                if step.status != StepStatus.DROPPED
            ]
            yield from _compare_list(source_lines, section, STEP_ITEM_PATTERN, step_items)


def _compare_list(
    source_lines: list[str],
    section: Section,
    item_pattern: re.Pattern[str],
    expected_items: list[str],
) -> Iterator[StaleList]:
    """Yield the list in `section` if it is stale.

    Non-contiguous items are user text and are skipped.
    """
    items_by_line: dict[int, str] = {}  # Keyed by first line, since a formatter may wrap an item.
    start = stop = 0
    for line_number in range(section.line, section.end + 1):
        line = source_lines[line_number - 1]
        if match := item_pattern.fullmatch(line):
            if items_by_line and line_number != stop:
                return
            start, stop = line_number, line_number + 1
            items_by_line[start] = match[1]
        elif line_number == stop and re.match(r" +(?![-*+] )\S", line):
            items_by_line[start], stop = f"{items_by_line[start]} {line.strip()}", line_number + 1
    actual_items = list(items_by_line.values())
    if items_by_line and actual_items != expected_items:
        expected_items = list(map(redact_secrets, expected_items))
        if list(map(_get_item_fingerprint, actual_items)) != list(
            map(_get_item_fingerprint, expected_items)
        ):
            yield StaleList(min(items_by_line), stop, actual_items, expected_items)


def _get_item_fingerprint(line: str) -> tuple[list[str], list[str]]:
    return line.split()[:2], extract_code_spans(line)
