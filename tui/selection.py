"""Loads the diff and the prompt of the selected outline entry from disk."""

from textual.content import Content

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE
from scaffold.progress.diffs import diff_against_seal
from scaffold.status.prompts import PlaybookPrompt, select_prompt
from scaffold.status.snapshot import BuildSnapshot
from tui.outline import OutlineEntry, get_entry_steps
from tui.styled_text import (
    DIM_STYLE,
    ERROR_STYLE,
    style_inline_markdown,
    style_markdown_lines,
    style_text,
)
from tui.views.details import format_file_diffs

_MAX_DIFF_FILES = 12


def load_diff_lines(snapshot: BuildSnapshot, entry: OutlineEntry) -> list[Content]:
    steps = [step for step in get_entry_steps(snapshot.build, entry) if step.path]
    try:
        file_diffs = [
            diff_against_seal(snapshot.build.root, snapshot.seal, step)
            for step in steps[:_MAX_DIFF_FILES]
        ]
    except (OSError, ValueError) as error:
        return [style_text(str(error), ERROR_STYLE)]
    return format_file_diffs(file_diffs, len(steps) - len(file_diffs))


def load_prompt_lines(snapshot: BuildSnapshot, entry: OutlineEntry) -> list[Content]:
    try:
        return style_markdown_lines(get_entry_prompt(snapshot.build, entry).text)
    except (ScaffoldError, OSError) as error:
        return [style_inline_markdown(str(error), DIM_STYLE)]


def get_entry_prompt(build: Build, entry: OutlineEntry) -> PlaybookPrompt:
    return select_prompt(build, "complete" if entry.phase == FINAL_PHASE else entry.phase)
