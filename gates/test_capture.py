"""Keep a copy of the test output that a gate's script discards or filters."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from gates.shell.parser import (
    Pipeline,
    get_end_offset,
    get_start_offset,
    list_statements,
    parse_bash,
    split_pipelines,
)
from gates.test_commands import ScriptResolver, list_gate_commands, reads_all_input
from gates.test_runners import detect_test_runner


def capture_hidden_output(
    script: str, directory: Path, capture_directory: Path, resolve_scripts: ScriptResolver | None
) -> str:
    """Return `script` with its test commands' hidden output also sent to `capture_directory`.

    A file replaces `/dev/null`, and `tee` precedes a filter. Line numbers are preserved.
    """
    if "PIPESTATUS" in script:  # An added stage would shift its indexes.
        return script
    edits = [
        edit
        for statement in list_statements(parse_bash(script))
        for pipeline in split_pipelines(statement)
        if any(
            detect_test_runner(command.argv)
            for command in list_gate_commands(
                pipeline.stages[0].node.text(), directory, resolve_scripts
            )
        )
        for edit in _iter_edits(script, pipeline)
    ]
    for start, end, operator in sorted(edits, reverse=True):
        path = shlex.quote(str(capture_directory / f"{start}-{end}"))
        script = f"{script[:start]}{operator}{path}{script[end:]}"
    return script


def _iter_edits(script: str, pipeline: Pipeline) -> Iterator[tuple[int, int, str]]:
    """Yield each span of `script` to replace, and the operator to write before the file's path."""
    writer, *filters = pipeline.stages
    for redirect in writer.redirects:
        if match := re.fullmatch(r"([12&]?>) ?/dev/null", redirect.text()):
            yield get_start_offset(redirect), get_end_offset(redirect), match[1]
    is_piped = re.match(r" *\|(?![|&])", script[writer.end :])
    if is_piped and all(reads_all_input(stage.argv) for stage in filters):
        yield writer.end, writer.end, " | tee "
