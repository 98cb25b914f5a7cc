"""Locate a project's memory files. Hooks and recall import this: keep imports light."""

import os
from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.storage.config import CONFIG_FILE_NAME, SettingsTable, load_settings

DOMAIN_NAMES = ("lessons", "decisions", "infra", "people", "threads")
FRAMEWORK_NAMES = ("RULES", "SOUL", "USER", "HEARTBEAT", "MEMORY")
_DEFAULT_DIRECTORY = "memory"
_MEMORY_FILE_NAMES = {f"{name.lower()}.md" for name in (*DOMAIN_NAMES, *FRAMEWORK_NAMES)} | {
    "daily-logs"
}


class MemorySettings(NamedTuple):
    """The `[memory]` table of scaffold.toml. Paths are relative to the project's root."""

    directory: str = ""  # Default: `memory`, or the root if it has the files.
    sessions: str = "sessions"
    vault: str = ""
    agent: str = "Agent"
    user: str = "User"
    wip_limit: int = 5
    stale_days: int = 14
    search: tuple[str, ...] = ()  # More directories and files for `recall`.

    def merge_table(self, table: SettingsTable) -> "MemorySettings":
        """Return a copy with the values of the `[memory]` table applied."""
        return MemorySettings(
            directory=table.get("folder", self.directory),
            sessions=table.get("sessions", self.sessions),
            vault=table.get("vault", self.vault),
            agent=table.get("agent", self.agent),
            user=table.get("user", self.user),
            wip_limit=table.get("wip_limit", self.wip_limit),
            stale_days=table.get("stale_days", self.stale_days),
            search=table.get_strings("search"),
        )


class MemoryLayout(NamedTuple):
    root: Path
    directory: Path
    is_initialized: bool
    sessions_directory: Path
    vault_directory: Path | None
    settings: MemorySettings

    @property
    def logs_directory(self) -> Path:
        return self._find_path("daily-logs")

    @property
    def lessons_path(self) -> Path:
        return self.resolve_file("lessons")

    @property
    def extra_search_paths(self) -> list[Path]:
        return [_resolve_setting_path(self.root, setting) for setting in self.settings.search]

    def resolve_file(self, name: str) -> Path:
        """Return the path for `name` in DOMAIN_NAMES or FRAMEWORK_NAMES, even if it is missing."""
        return require_markdown_target(self._find_path(f"{name}.md"))

    def format_path(self, path: Path) -> str:
        """Return `path` relative to the root if it is inside the project, else unchanged."""
        return str(path).removeprefix(f"{self.root}{os.sep}")

    def _find_path(self, name: str) -> Path:
        # Hand-written sets vary in case, and often have only the framework files in the root.
        directories = [self.directory]
        if self.directory == self.root and not self.settings.directory:
            directories.append(self.root / _DEFAULT_DIRECTORY)
        for directory in directories:
            names = _list_directory(directory)
            for candidate in (name,) if name in names else names:
                if candidate.lower() == name.lower():
                    return directory / candidate
        return self.directory / name


def load_memory_layout(root: Path) -> MemoryLayout:
    settings = load_settings(root, "memory", MemorySettings())
    directory = _resolve_setting_path(
        root, settings.directory or ("." if _has_memory_files(root) else _DEFAULT_DIRECTORY)
    )
    vault = _resolve_setting_path(root, settings.vault) if settings.vault else None
    is_initialized = _has_memory_files(directory, min_count=1)
    return MemoryLayout(
        root,
        directory,
        is_initialized,
        _resolve_setting_path(root, settings.sessions),
        vault,
        settings,
    )


def require_memory_layout(root: Path) -> MemoryLayout:
    """Return the layout for writing; raise if memory is uninitialized or outside the project."""
    layout = load_memory_layout(root)
    if not layout.is_initialized:
        raise ScaffoldError("This project has no memory yet.", fix="Run `scaffold memory init`.")
    check_layout_inside_project(layout)
    return layout


def check_layout_inside_project(layout: MemoryLayout) -> None:
    """Raise if a setting, which may come from a clone, directs writes outside the project."""
    for setting, directory in (
        ("folder", layout.directory),
        ("sessions", layout.sessions_directory),
    ):
        if not directory.is_relative_to(layout.root):
            message = f"[memory] {setting} is outside the project: {directory}."
            fix = f"Set {setting} to a directory inside the project, which may be a symlink."
            raise ScaffoldError(message, fix=fix, path=layout.root / CONFIG_FILE_NAME)


def require_markdown_target(path: Path) -> Path:
    """Return `path`; raise if it is a symlink to a non-markdown file.

    A symlink in a cloned project could otherwise expose a key or modify a shell profile.
    """
    if path.is_symlink() and not os.path.realpath(path).lower().endswith(".md"):
        fix = "Replace the symlink with a markdown file, or a symlink to one."
        raise ScaffoldError(
            f"{path.name} is a symlink to a file that is not markdown.", fix=fix, path=path
        )
    return path


def _has_memory_files(directory: Path, min_count: int = 3) -> bool:
    """Return whether `directory` has enough memory files; a lone `decisions.md` is unrelated."""
    names = {name.lower() for name in _list_directory(directory)} & _MEMORY_FILE_NAMES
    return len(names) >= min_count or (len(names) > 1 and bool(names & {"soul.md", "heartbeat.md"}))


def _resolve_setting_path(root: Path, setting: str) -> Path:
    return Path(os.path.normpath(root / os.path.expanduser(setting)))


def _list_directory(directory: Path) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []
