"""Configure git to merge the memory files that every flush appends to."""

import os
from pathlib import Path

from scaffold.markdown.lines import splice_lines, split_lines
from scaffold.memory.layout import DOMAIN_NAMES, MemoryLayout
from scaffold.storage.files import update_file


def get_attributes_path(layout: MemoryLayout) -> Path:
    return layout.directory / ".gitattributes"


def ensure_merge_attributes(layout: MemoryLayout) -> None:
    """Give the files git's union merge driver. A pattern that is already listed is preserved."""
    attributes_path = get_attributes_path(layout)
    if attributes_path.is_symlink():  # Git ignores it, and it could point outside the project.
        return
    paths = [
        *map(layout.resolve_file, (*DOMAIN_NAMES, "HEARTBEAT", "USER")),
        layout.logs_directory / "**/*.md",
    ]
    patterns = [f"/{os.path.relpath(path, layout.directory)}" for path in paths]

    def edit_text(text: str) -> str:
        lines = split_lines(text)
        listed_patterns = {word for line in lines for word in line.split()[:1]}
        new_lines = [
            f"{pattern} merge=union" for pattern in patterns if pattern not in listed_patterns
        ]
        return splice_lines(text, len(lines) + 1, len(lines) + 1, new_lines)

    update_file(attributes_path, edit_text)
