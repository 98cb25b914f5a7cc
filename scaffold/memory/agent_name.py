"""Set the agent's name in scaffold.toml and in the operating rules."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from scaffold.core.errors import ScaffoldError
from scaffold.markdown.lines import splice_lines, split_lines
from scaffold.memory.layout import MemoryLayout
from scaffold.memory.sessions.document import CHECKPOINT_SPEAKER
from scaffold.storage.config import CONFIG_FILE_NAME
from scaffold.storage.files import update_file
from scaffold.transcripts.session_turns import parse_speaker


def rename_agent(layout: MemoryLayout, name: str) -> None:
    """Raise if `name` cannot label the agent's turns in a session doc."""
    name = name.strip()
    reserved_names = (layout.settings.user.lower(), CHECKPOINT_SPEAKER.lower(), "")
    if (
        parse_speaker(f"**{name}:**") != name
        or not name.isprintable()
        or name.lower() in reserved_names
    ):
        raise ScaffoldError(
            f"The name {name!r} cannot label the agent's turns.",
            fix=f"Use 1 to 60 characters without `*` or `:`, other than {layout.settings.user!r} "
            f"and {CHECKPOINT_SPEAKER!r}.",
        )
    update_file(layout.root / CONFIG_FILE_NAME, lambda text: _set_agent_setting(text, name))
    if (rules_path := layout.resolve_file("RULES")).is_file():
        old_sentence = f"You are {layout.settings.agent}."
        update_file(rules_path, lambda text: text.replace(old_sentence, f"You are {name}.", 1))


def _set_agent_setting(text: str, name: str) -> str:
    """Return the first edit of `text` that sets `[memory] agent` and changes no other value."""
    expected = tomllib.loads(text.removeprefix("\ufeff"))
    expected.setdefault("memory", {})["agent"] = name
    for edited_text in _iter_candidate_edits(text, json.dumps(name, ensure_ascii=False)):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited_text.removeprefix("\ufeff")) == expected:
                return edited_text
    raise ScaffoldError(
        "The memory settings are not under a [memory] header.",
        fix=f"Set `agent` to {name!r} by hand.",
        path=CONFIG_FILE_NAME,
    )


def _iter_candidate_edits(text: str, value: str) -> Iterator[str]:
    for match in re.finditer(r"""\bagent["']?[ \t]*=[ \t]*("(?:\\.|[^"\\])*"|'[^']*')""", text):
        yield text[: match.start(1)] + value + text[match.end(1) :]
    lines, assignment = split_lines(text), f"agent = {value}"
    for line_number, line in enumerate(lines, 1):
        if re.match(r"\s*\[\W*memory\W*\]", line):
            yield splice_lines(text, line_number + 1, line_number + 1, [assignment])
    table_lines = [*([""] if lines else []), "[memory]", assignment]
    yield splice_lines(text, len(lines) + 1, len(lines) + 1, table_lines)
