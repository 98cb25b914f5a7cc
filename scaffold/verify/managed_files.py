"""Files that scaffold or another workflow tool manages, which need no step."""

import re
from collections.abc import Collection
from pathlib import Path

from scaffold.documents.loader import find_build_locations
from scaffold.memory.layout import DOMAIN_NAMES, FRAMEWORK_NAMES, load_memory_layout
from scaffold.memory.merge_attributes import get_attributes_path
from scaffold.progress.seal.model import Seal

_LOG_SUFFIXES = (".md", ".gitkeep")  # An application may keep code in its own `sessions` directory.
_WORKFLOW_FILE = re.compile(
    r"""(^|/)[._]( planning | specify | kiro | agents? | taskmaster | beads | bmad[\w-]* | specstory
                 | superpowers | serena | sisyphus | cursor | windsurf | gemini | opencode | roo
                 | clinerules | ralph | spec-workflow | agent-os | claude | codex )/
      | ^\.github/( prompts/ | agents/ | instructions/ | chatmodes/ | copilot-instructions\.md$ )
      | ^( thoughts | openspec | memory-bank | specs/\d+-[^/]+ )/.*\.( md | json | ya?ml )$
      | (^|/)( plans? | planning | exec-?plans? | superpowers | prps )/.*\.md$
      | (^|[/._-])( exec )?plans?\.md$
      | ^( gemini\.md | \.cursorrules | \.windsurfrules )$""",
    re.VERBOSE | re.IGNORECASE,
)


def is_workflow_file(path: str) -> bool:
    """Return whether `path` is a planning document, or the state of an agent's workflow tool."""
    return _WORKFLOW_FILE.search(path) is not None


def find_managed_files(root: Path, seal: Seal | None, paths: Collection[str]) -> frozenset[str]:
    """Return each build's four files, the source plan, memory files and memory logs in `paths`."""
    memory_layout = load_memory_layout(root)
    document_paths = (path for entry in find_build_locations(root) for path in entry.paths.values())
    memory_paths = [
        memory_layout.format_path(memory_layout.resolve_file(name))
        for name in (*DOMAIN_NAMES, *FRAMEWORK_NAMES)
    ]
    if memory_layout.directory != root:  # The root's attributes file also governs the source.
        memory_paths.append(memory_layout.format_path(get_attributes_path(memory_layout)))
    log_prefixes = tuple(
        f"{memory_layout.format_path(entry)}/"
        for entry in (memory_layout.logs_directory, memory_layout.sessions_directory)
    )
    log_paths = (
        path for path in paths if path.startswith(log_prefixes) and path.endswith(_LOG_SUFFIXES)
    )
    source = (seal and seal.source) or ""
    source_paths = (
        path for path in paths if path.startswith(f"{source}/") and path.endswith(".md")
    )
    return frozenset((*document_paths, *memory_paths, *log_paths, source, *source_paths))
