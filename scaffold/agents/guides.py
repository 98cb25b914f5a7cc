"""Select the instruction files through which a managed block reaches each agent."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from scaffold.agents.spec import SHARED_GUIDE_PATH, AgentSpec, GuideSpec
from scaffold.markdown.fences import scan_fences
from scaffold.markdown.lines import split_lines
from scaffold.markdown.managed_block import get_managed_block_body
from scaffold.storage.files import read_text_or_empty

_SHARED_GUIDE_IMPORT = f"@{SHARED_GUIDE_PATH}"


def assign_guide_blocks(
    root: Path, specs: Iterable[AgentSpec], block_name: str, body: str
) -> dict[str, str]:
    """Return the body of block `block_name` for each file that needs it, keyed by path."""
    bodies = {SHARED_GUIDE_PATH: body}
    for guide in (spec.guide for spec in specs if spec.guide):
        bodies |= _assign_agent_block(root, guide, block_name, body)
    return bodies


def _assign_agent_block(root: Path, guide: GuideSpec, block_name: str, body: str) -> dict[str, str]:
    texts = {
        path: read_text_or_empty(root / path) for path in guide.paths if (root / path).is_file()
    }
    if not guide.supports_imports:
        # A block in an empty file would make the agent read that file instead of AGENTS.md.
        return {path: body for path, text in texts.items() if text.strip()}
    for path, text in texts.items():
        if get_managed_block_body(text, block_name, Path(path)) == _SHARED_GUIDE_IMPORT:
            return {path: _SHARED_GUIDE_IMPORT}
    if any(_imports_shared_guide(path, text) for path, text in texts.items()):
        return {}
    if texts:
        return {next(iter(texts)): body}
    # A new guide hides AGENTS.md in every clone, so it imports that file instead of copying `body`.
    needs_guide = guide.is_required or _has_unshared_guide(root, guide)
    return {guide.paths[0]: _SHARED_GUIDE_IMPORT} if needs_guide else {}


def _has_unshared_guide(root: Path, guide: GuideSpec) -> bool:
    """Return whether a personal file or a parent directory's guide hides AGENTS.md."""
    return any(
        (directory / path).is_file()
        for directory in (root, *root.parents)
        for path in (*guide.paths, *guide.personal_paths)
        if directory != Path.home() or "/" not in path  # That is the agent's global guide.
    )


def _imports_shared_guide(path: str, text: str) -> bool:
    """Return whether `text` imports AGENTS.md. Imports are relative to `path`, and not in code."""
    lines = split_lines(text)
    fenced_indexes, _ = scan_fences(lines)
    return any(
        posixpath.normpath(posixpath.join(posixpath.dirname(path), word[1:])) == SHARED_GUIDE_PATH
        for index, line in enumerate(lines)
        if index not in fenced_indexes
        for word in line.split()
        if word.startswith("@")
    )
