"""The `memory init` operation: create the memory files and reference them in AGENTS.md."""

import os
from pathlib import Path
from typing import NamedTuple

from scaffold.agents.guides import assign_guide_blocks
from scaffold.agents.registry import AGENTS
from scaffold.markdown.managed_block import write_managed_block
from scaffold.memory.agent_name import rename_agent
from scaffold.memory.layout import (
    DOMAIN_NAMES,
    FRAMEWORK_NAMES,
    MemoryLayout,
    check_layout_inside_project,
    load_memory_layout,
    require_markdown_target,
)
from scaffold.memory.merge_attributes import ensure_merge_attributes
from scaffold.storage.files import write_file
from scaffold.storage.project import ensure_local_directory
from scaffold.templates import render_template

MEMORY_BLOCK_NAME = "memory"


class MemoryInitResult(NamedTuple):
    directory: str
    created_paths: list[str]
    existing_paths: list[str]
    instruction_files: list[str]


def init_memory(root: Path, agent_name: str | None = None) -> MemoryInitResult:
    """Create only the missing files, so that a rerun or a hand-written set is safe."""
    layout = load_memory_layout(root)
    check_layout_inside_project(layout)
    if agent_name is not None:
        rename_agent(layout, agent_name)
        layout = load_memory_layout(root)
    paths = {name: layout.resolve_file(name) for name in (*FRAMEWORK_NAMES, *DOMAIN_NAMES)}
    variables = _build_template_variables(layout, paths)
    texts = {
        path: render_template(root, f"memory/files/{name}.md", **variables)
        for name, path in paths.items()
        if not os.path.lexists(path)
    }
    pointer = render_template(root, "memory/pointer.md", **variables)
    bodies = assign_guide_blocks(root, AGENTS.values(), MEMORY_BLOCK_NAME, pointer)
    targets = {require_markdown_target(root / path): body for path, body in bodies.items()}
    ensure_local_directory(root)
    for target, body in targets.items():
        write_managed_block(target, MEMORY_BLOCK_NAME, body)
    for path, text in texts.items():
        write_file(path, text)
    if not layout.logs_directory.exists():
        write_file(layout.logs_directory / ".gitkeep", "")
    ensure_merge_attributes(layout)
    created_paths = [layout.format_path(path) for path in texts]
    existing_paths = [layout.format_path(path) for path in paths.values() if path not in texts]
    return MemoryInitResult(
        os.path.relpath(layout.directory, root),
        created_paths,
        existing_paths,
        list(bodies),
    )


def _build_template_variables(layout: MemoryLayout, paths: dict[str, Path]) -> dict[str, object]:
    all_paths = paths | {"logs": layout.logs_directory, "sessions": layout.sessions_directory}
    return {
        "settings": {
            "folder": layout.settings.directory,
            "sessions": layout.settings.sessions,
            "vault": layout.settings.vault,
            "agent": layout.settings.agent,
            "user": layout.settings.user,
            "wip_limit": layout.settings.wip_limit,
            "stale_days": layout.settings.stale_days,
        },
        "path": {name: layout.format_path(path) for name, path in all_paths.items()},
    }
