"""Read the import path from configuration files, and inspect the standard library."""

import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from posixpath import dirname, normpath

from scaffold.languages.config_files import parse_tool_settings, split_setting
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, get_file_name, join_path

_CONFIG_NAMES = (
    *("pyproject.toml", "setup.cfg", "setup.py", "tox.ini"),
    *("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
)
_ROOT_LIST_KEY = r"pytest(?:\.ini_options)?\.pythonpath$|packages\.find\.where$|\.python-source$"
# The interpreter loads these before it searches the path, so no file can shadow them.
_PRELOADED_MODULES = {"abc", "codecs", "encodings", "io", "os", "site", "stat"}


def find_package_directories(snapshot: FileSnapshot) -> list[tuple[str, str]]:
    """Return each configured (package, directory). An empty package marks an import root."""
    paths = (path for path in snapshot.files if path.endswith(_CONFIG_NAMES))
    return sorted(
        (package, "" if directory == "." else directory)
        for path in paths
        if get_file_name(path) in _CONFIG_NAMES
        for package, entry in _iter_config_entries(path, snapshot.read_file(path))
        for directory in [normpath(join_path(get_directory(path), entry))]
    )


def can_shadow_stdlib(name: str) -> bool:
    return name not in _PRELOADED_MODULES and name not in sys.builtin_module_names


def may_stdlib_provide(module: str, name: str) -> bool:
    """Return whether the standard `module` may define `name`, by a search of its source."""
    base = Path(sysconfig.get_path("stdlib"), *module.split("."))
    files = [file for file in (base.with_suffix(".py"), base / "__init__.py") if file.is_file()]
    if not files:
        return "." not in module  # An extension module, or a submodule that does not exist.
    if not name or name == "*" or (base / f"{name}.py").is_file() or (base / name).is_dir():
        return True
    return bool(re.search(rf"\b{name}\b|import \*", files[0].read_text(errors="replace")))


def _iter_config_entries(path: str, content: bytes) -> Iterator[tuple[str, str]]:
    if path.endswith(".py"):
        for table in re.findall(r"package_dir\s*=\s*\{([^{}]*)", content.decode(errors="replace")):
            yield from re.findall(r"""["']([\w.]*)["']\s*:\s*["']([^"']*)""", table)
        return
    for key, value in (parse_tool_settings(path, content) or {}).items():
        if re.search(_ROOT_LIST_KEY, key):
            yield from (("", entry) for entry in split_setting(value))
        elif key.startswith("tool.setuptools.package-dir."):
            yield key.removeprefix("tool.setuptools.package-dir."), str(value)
        elif key == "options.package_dir":
            yield from re.findall(r"([\w.]*) *= *([^\s,]+)", str(value))
        elif re.fullmatch(r"tool\.poetry\.packages\.\d+\.from", key):
            yield "", str(value)
        elif key == "tool.hatch.build.targets.wheel.packages":
            yield from (("", dirname(entry.rstrip("/"))) for entry in split_setting(value))
