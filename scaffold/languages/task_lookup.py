"""Find a make target, just recipe or package script that a command needs and the project lacks."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from posixpath import join, normpath
from typing import NamedTuple

from scaffold.languages.task_commands import apply_directory_options

# Options that do not change where a task is defined. With any other, nothing is reported.
_NEUTRAL_ARGUMENT = re.compile(r"-s|--silent|-j\d*|\d+|\w+=.*")
# Includes, pattern rules, computed targets and aliases define targets that the parser misses.
_DYNAMIC_TARGETS = re.compile(
    r"^(-?s?include|import|mod|alias|set fallback)\b"
    r"|^\.DEFAULT\b\s*:|^[^\s#][^=\n]*[%$][^=\n]*:|^\$",
    re.MULTILINE,
)


class UndefinedTask(NamedTuple):
    noun: str  # For example, `make target`.
    name: str
    manifest_paths: list[str]  # The files that could define it.


def find_undefined_task(root: Path, argv: Sequence[str], directory: str) -> UndefinedTask | None:
    """Return the task that `argv` runs in `directory`, if it is certain to be undefined."""
    program, *arguments = argv[: argv.index("--")] if "--" in argv else argv
    arguments, directory = apply_directory_options(arguments, directory)
    names = [argument for argument in arguments if not _NEUTRAL_ARGUMENT.fullmatch(argument)]
    is_makefile = program in ("make", "just")
    # A package script may be followed by paths, which are its arguments.
    name_pattern = r"\w[\w:.-]*" if is_makefile else r"[\w.][\w:./@*-]*"
    if not names or not all(re.fullmatch(name_pattern, name) for name in names):
        return None
    if is_makefile:
        return _find_undefined_target(root, program, names, directory)
    return _find_undefined_script(root, program, names, directory)


def _find_undefined_target(
    root: Path, program: str, names: list[str], directory: str
) -> UndefinedTask | None:
    from scaffold.languages.makefile import MAKEFILE_NAMES, Makefile

    directories = _list_ancestors(directory) if program == "just" else [directory]
    paths = [
        normpath(join(parent, name)) for parent in directories for name in MAKEFILE_NAMES[program]
    ]
    text = _read_first_file(root, paths).decode("utf-8-sig", errors="replace")
    if _DYNAMIC_TARGETS.search(text):
        return None
    rules = Makefile(program, text).rules
    # The operands after a just recipe may be its arguments.
    for name in names[:1] if program == "just" else names:
        # Make can build a target from a file of the same stem, by its implicit rules.
        if name not in rules and not any((root / directory).glob(f"{name.partition('.')[0]}.*")):
            return UndefinedTask(f"{program} target", name, paths)
    return None


def _find_undefined_script(
    root: Path, program: str, names: list[str], directory: str
) -> UndefinedTask | None:
    from scaffold.languages.manifests import get_nested_table, parse_manifest

    is_explicit = names[0] in ("run", "run-script") and len(names) > 1
    name = names[1] if is_explicit else names[0]
    # Otherwise the name may be a built-in command, or a program that yarn and bun also run.
    is_script = "/" not in name and (
        ":" in name
        or (name == "test" and program != "bun")
        or (is_explicit and program in ("npm", "pnpm") and name not in ("start", "env"))
    )
    paths = [normpath(join(parent, "package.json")) for parent in _list_ancestors(directory)]
    manifest = parse_manifest("package.json", _read_first_file(root, paths))
    if not is_script or manifest is None or name in get_nested_table(manifest, "scripts"):
        return None
    # Yarn finds a script with a colon in any workspace.
    is_shared = program == "yarn" and ":" in name and "workspaces" in manifest
    return None if is_shared else UndefinedTask("package script", name, paths)


def _list_ancestors(directory: str) -> list[str]:
    return [directory, *map(str, PurePosixPath(directory).parents)]


def _read_first_file(root: Path, paths: list[str]) -> bytes:
    return next(((root / path).read_bytes() for path in paths if (root / path).is_file()), b"")
