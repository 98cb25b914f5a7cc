"""Text output of `boot`, for a user and for an agent."""

import shlex

from scaffold.memory.boot import BootResult
from scaffold.render.style import format_next_command, join_paragraphs


def format_boot_greeting(result: BootResult) -> str:
    command = (
        "scaffold next" if result.facts.has_open_build else "scaffold session new TITLE PURPOSE"
    )
    if result.facts.unflushed_docs:
        command = f"scaffold session reanimate {shlex.quote(result.facts.unflushed_docs[0].path)}"
    return join_paragraphs(result.greeting, format_next_command(command))


def format_boot_context(result: BootResult) -> str:
    return result.context
