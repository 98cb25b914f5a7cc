"""Give a second checkout the project's dependencies and an environment that runs its own code."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gates.environment import get_user_environment
from scaffold.isolation.copier import TreeCopier, remove_path
from scaffold.storage.git import GIT_EXCLUDE_OPTIONS, list_git_paths

_DEPENDENCY_DIRECTORIES = ("node_modules", "vendor", ".yarn", ".bundle", "__pypackages__")
_PYTHON_STARTUP_DIRECTORY = str(Path(__file__).with_name("python_startup"))
_PATH_MAP_VARIABLE = "SCAFFOLD_PATH_MAP"  # Read by python_startup/sitecustomize.py.
_SHELL_VARIABLES = ("HOME", "PWD", "OLDPWD", "TMPDIR", "_", _PATH_MAP_VARIABLE)


class IgnoredPaths(NamedTuple):
    """What git ignores, relative to the repository root."""

    dependencies: list[str]  # Virtual environments, `node_modules` and the like.
    directories: list[str]
    files: list[str]


def provision_checkout(
    source_root: Path, target_root: Path, extra_paths: Iterable[str] = ()
) -> dict[str, str]:
    """Copy the dependencies and `extra_paths` of one repository root to another.

    Paths that exist under `target_root` are kept, so a second call only fills in what is missing.
    Return the environment variables to override for every process that runs in `target_root`.
    """
    source_root, target_root = source_root.resolve(), target_root.resolve()
    copier = TreeCopier(source_root, target_root)
    for path in list_ignored_paths(source_root).dependencies:
        target = target_root / path
        marker = target.with_name(f".{target.name}.incomplete")
        if marker.exists():  # An earlier call was killed while it copied this directory.
            remove_path(target)
        if target.parent.is_dir() and not os.path.lexists(target):
            marker.touch()
            copier.copy_dependency(path)
            marker.unlink()
    copier.copy_paths(path for path in extra_paths if not os.path.lexists(target_root / path))
    return build_environment_overrides(source_root, target_root)


def build_environment_overrides(source_root: Path, target_root: Path) -> dict[str, str]:
    """Return the variables that make processes use `target_root` in place of `source_root`."""
    variables, copier = get_user_environment(), TreeCopier(source_root, target_root)
    overrides = {
        name: remapped
        for name, value in variables.items()
        if name not in _SHELL_VARIABLES and (remapped := copier.remap_paths(value)) != value
    }
    if "PATH" in overrides:  # Programs in an ignored directory that was not copied stay available.
        entries = (variables["PATH"].split(os.pathsep), overrides["PATH"].split(os.pathsep))
        overrides["PATH"] = os.pathsep.join(
            new if os.path.isdir(new) else old for old, new in zip(*entries, strict=True)
        )
    python_path = overrides.get("PYTHONPATH", variables.get("PYTHONPATH"))
    overrides["PYTHONPATH"] = os.pathsep.join(
        filter(None, (_PYTHON_STARTUP_DIRECTORY, python_path))
    )
    overrides[_PATH_MAP_VARIABLE] = (
        f"{variables.get(_PATH_MAP_VARIABLE, '')}{source_root}\n{target_root}\n"
    )
    # A shared Cargo or uv directory would receive this checkout's build, and serve it to the other.
    for name, directory in (("CARGO_TARGET_DIR", "target"), ("UV_PROJECT_ENVIRONMENT", ".venv")):
        if os.path.isabs(variables.get(name, "")) and name not in overrides:
            overrides[name] = str(target_root / directory)
    return overrides


def list_ignored_paths(repository_root: Path) -> IgnoredPaths:
    arguments = ("ls-files", "-oiz", *GIT_EXCLUDE_OPTIONS, "-x", "node_modules", "-x", ".venv")
    paths = [
        path
        for path in list_git_paths(repository_root, *arguments, "--directory")
        if ".scaffold" not in path.split("/")
    ]
    dependencies = [
        path.rstrip("/") for path in paths if _is_dependency_directory(repository_root / path)
    ]
    # Git also lists the contents of a virtual environment that ignores itself.
    prefixes = tuple(f"{path}/" for path in dependencies)
    other_paths = [path for path in paths if not f"{path}/".startswith(prefixes)]
    return IgnoredPaths(
        [path for path in dependencies if not path.startswith(prefixes)],
        [path.rstrip("/") for path in other_paths if path.endswith("/")],
        [path for path in other_paths if not path.endswith("/")],
    )


def _is_dependency_directory(path: Path) -> bool:
    return os.path.isdir(path) and (
        path.name in _DEPENDENCY_DIRECTORIES
        or any(os.path.exists(path / name) for name in ("pyvenv.cfg", "conda-meta"))
    )
