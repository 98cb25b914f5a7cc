"""A project directory, and the interface through which toolchains inspect it."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, Self

from scaffold.core.errors import ScaffoldError
from scaffold.languages.makefile import MAKEFILE_NAMES, Makefile
from scaffold.storage.files import read_text_file

ToolchainTask = Literal["test", "typecheck", "e2e"]
RelativePaths = Sequence[PurePosixPath]
TYPECHECK_SCRIPT_NAMES = (
    *("typecheck", "type-check", "check-types", "check:types", "types:check", "test:types"),
    *("lint:types", "mypy", "pyright", "tsc"),
)
END_TO_END_SCRIPT_NAMES = tuple(
    form.format(name)
    for name in ("e2e", "integration", "smoke")
    for form in ("test:{}", "test-{}", "test_{}", "{}", "{}:test", "{}-test", "{}-tests")
)
_TARGETS_BY_TASK = {
    "test": ("test", "tests"),
    "typecheck": TYPECHECK_SCRIPT_NAMES,
    "e2e": END_TO_END_SCRIPT_NAMES,
}
WATCH_MODE_PATTERN = re.compile(
    r"--watch(?:All)?(?![\w=-])|\b(?:nodemon|ptw|watchexec)\b|[ -]watch(?:\s|$)"
)


@dataclass(frozen=True)
class Workspace:
    """A project directory, as it will be once the planned files exist."""

    root: Path
    relative_path: PurePosixPath
    planned_paths: frozenset[PurePosixPath] = field(compare=False)

    @property
    def directory(self) -> str | None:
        return str(self.relative_path) if self.relative_path.parts else None

    def with_path(self, relative_path: PurePosixPath) -> Self:
        return replace(self, relative_path=relative_path)

    def iter_ancestors(self) -> Iterator[Self]:
        """Yield this workspace, then each parent up to the project root."""
        return map(self.with_path, (self.relative_path, *self.relative_path.parents))

    def has_file(self, *names: str) -> bool:
        paths = (self.relative_path / name for name in names)
        return any(path in self.planned_paths or os.path.exists(self.root / path) for path in paths)

    def read_files(self, *names: str) -> str:
        """Return the concatenated text of `names`, skipping missing and unreadable files."""
        texts = []
        for path in (self.root / self.relative_path / name for name in names):
            try:
                texts.append(read_text_file(path) if path.is_file() else "")
            except (OSError, ScaffoldError):
                continue
        return "\n".join(texts).replace("\ufeff", "").replace("\r\n", "\n")


class Toolchain(NamedTuple):
    suffixes: tuple[str, ...]
    manifests: tuple[str, ...]
    test_file_pattern: str
    detect_command: Callable[[Workspace, ToolchainTask], str | None]
    build_test_command: Callable[[Workspace, RelativePaths], str | None]

    def handles_file(self, path: PurePosixPath) -> bool:
        return path.suffix in self.suffixes or path.name in self.manifests

    def is_test_file(self, path: PurePosixPath) -> bool:
        return bool(re.search(self.test_file_pattern, f"/{path}"))


def find_recipe_command(workspace: Workspace, task: ToolchainTask) -> str | None:
    """Return a make or just command for `task` that needs no argument and does not watch."""
    for program, names in MAKEFILE_NAMES.items():
        rules = Makefile(program, workspace.read_files(*names)).rules
        for target in _TARGETS_BY_TASK[task]:
            rule = rules.get(target)
            if rule is None or rule.requires_arguments:
                continue
            rule_text = " ".join(["", *rule.prerequisites, *rule.recipe_lines])
            if not WATCH_MODE_PATTERN.search(rule_text):
                return f"{program} {target}"
    return None


def quote_path_arguments(paths: RelativePaths) -> str:
    return shlex.join(f"./{path}" if str(path).startswith("-") else str(path) for path in paths)
