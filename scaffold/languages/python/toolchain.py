"""Test and typecheck commands for Python projects."""

import re
import shlex
import shutil
from itertools import islice
from pathlib import PurePosixPath

from scaffold.languages.manifests import collect_strings, get_nested_table, parse_manifest
from scaffold.languages.python.unittest_discovery import build_discover_commands
from scaffold.languages.workspace import (
    RelativePaths,
    Toolchain,
    ToolchainTask,
    Workspace,
    quote_path_arguments,
)

_SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "setup.py", "Pipfile")
_REQUIREMENTS_FILES = tuple(
    f"requirements{end}.txt" for end in ("", "-dev", "_dev", "-test", "/dev")
)
_MANAGERS_BY_LOCKFILE = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm"}


def _detect_interpreter(workspace: Workspace) -> str:
    """Return the command that runs Python, using the virtualenv if the manager is not installed."""
    for ancestor in workspace.iter_ancestors():
        settings = ancestor.read_files("pyproject.toml")
        managers = _MANAGERS_BY_LOCKFILE.items()
        used_managers = [
            name
            for lockfile, name in managers
            if ancestor.has_file(lockfile) or f"[tool.{name}]" in settings
        ]
        venv_interpreters = [
            name for name in (".venv/bin/python", "venv/bin/python") if ancestor.has_file(name)
        ]
        if used_managers and (not venv_interpreters or shutil.which(used_managers[0])):
            return f"{used_managers[0]} run python"
        if venv_interpreters:
            return (
                "../" * (len(workspace.relative_path.parts) - len(ancestor.relative_path.parts))
                + venv_interpreters[0]
            )
    return "python3"


def _format_module_command(workspace: Workspace, module: str) -> str:
    """Return the command that runs `module`, with the uv extra or group that installs it."""
    python = _detect_interpreter(workspace)
    if python == "uv run python":
        python = f"uv run {_find_uv_option(workspace, module)}python"
    return f"{python} -m {module}"


def _find_uv_option(workspace: Workspace, package: str) -> str:
    texts = (ancestor.read_files("pyproject.toml") for ancestor in workspace.iter_ancestors())
    manifest = parse_manifest("pyproject.toml", next(filter(None, texts), "").encode())
    groups = get_nested_table(manifest, "dependency-groups")
    extras = get_nested_table(manifest, "project", "optional-dependencies")
    default_requirements = [
        get_nested_table(manifest, "project").get("dependencies"),
        get_nested_table(manifest, "tool", "uv").get("dev-dependencies"),
        groups.get("dev"),
    ]
    requirements_by_option = {
        "": default_requirements,
        **{f"--extra {shlex.quote(name)} ": items for name, items in extras.items()},
        **{f"--group {shlex.quote(name)} ": items for name, items in groups.items()},
    }
    # A pytest plugin installs pytest too.
    pattern = r"pytest\b" if package == "pytest" else rf"{package}(?![\w-])"
    return next(
        (
            option
            for option, requirements in requirements_by_option.items()
            if any(re.match(pattern, text) for text in collect_strings(requirements))
        ),
        "",
    )


def _uses_tool(workspace: Workspace, tool: str, *config_files: str) -> bool:
    text = re.sub(
        r"(?m)(?:^|\s)#.*", "", workspace.read_files(*_SETTINGS_FILES, *_REQUIREMENTS_FILES)
    )
    match = re.search(rf"""(?m)(?:^[ \t]*|["'\[]|tool[.:]){tool}(?![\w-])""", text)
    return bool(match) or workspace.has_file(*config_files)


def _sample_test_files(workspace: Workspace) -> list[PurePosixPath]:
    """Return a sample of the existing test files, followed by the planned ones."""
    base = workspace.root / workspace.relative_path
    patterns = ("test*.py", "test*/test*.py", "test*/*/test*.py", "*/tests/test*.py")
    existing = [path for pattern in patterns for path in islice(sorted(base.glob(pattern)), 10)]
    planned = sorted(
        path for path in workspace.planned_paths if path.is_relative_to(workspace.relative_path)
    )
    return [
        *(PurePosixPath(path.relative_to(base)) for path in existing),
        *(
            path.relative_to(workspace.relative_path)
            for path in planned
            if PYTHON_TOOLCHAIN.is_test_file(path)
        ),
    ]


def _detect_test_runner(workspace: Workspace) -> str | None:
    config_files = ("pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py")
    if any(
        _uses_tool(ancestor, "pytest", *config_files) for ancestor in workspace.iter_ancestors()
    ):
        return "pytest"
    sample = workspace.read_files(*map(str, _sample_test_files(workspace)))
    if re.search(r"(?m)^(?:import pytest|from pytest|(?:async )?def test)", sample):
        return "pytest"
    if workspace.has_file("manage.py"):
        return "django"
    return "unittest" if "unittest" in sample else None


def _detect_python_command(workspace: Workspace, task: ToolchainTask) -> str | None:
    python = _detect_interpreter(workspace)
    if task == "typecheck":
        return _detect_typecheck_command(workspace, python)
    runner = _detect_test_runner(workspace)
    if task == "e2e":
        directory = _find_end_to_end_directory(workspace) if runner == "pytest" else None
        return directory and f"{_format_module_command(workspace, 'pytest')} {directory}"
    if runner == "pytest":
        return _format_module_command(workspace, runner)
    if runner != "unittest":
        return runner and f"{python} manage.py test"
    first_test = _sample_test_files(workspace)[0]
    test_directory = next(
        (parent for parent in reversed(first_test.parents) if parent.name.startswith("test")), None
    )
    commands = build_discover_commands(workspace, test_directory or PurePosixPath())
    return " && ".join(f"{python} -m {command}" for command in commands)


def _find_end_to_end_directory(workspace: Workspace) -> str | None:
    base = workspace.root / workspace.relative_path
    directories = (
        f"{parent}{name}"
        for name in ("e2e", "integration", "smoke")
        for parent in ("tests/", "test/", "")
    )
    return next((name for name in directories if any(base.glob(f"{name}/**/test_*.py"))), None)


def _detect_typecheck_command(workspace: Workspace, python: str) -> str | None:
    if _uses_tool(workspace, "mypy", "mypy.ini", ".mypy.ini"):
        settings = workspace.read_files("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
        section = re.search(r"(?ms)^\[(?:tool\.)?mypy\].*?(?=^\[|\Z)", settings)
        if section and re.search(r"(?m)^(?:files|packages|modules) *=", section[0]):
            return _format_module_command(workspace, "mypy")
        target = "src" if workspace.has_file("src") else "."
        return f"{_format_module_command(workspace, 'mypy')} {target}"
    if _uses_tool(workspace, "basedpyright"):
        return _format_module_command(workspace, "basedpyright")
    if _uses_tool(workspace, "pyright", "pyrightconfig.json"):
        return "pyright" if python == "python3" else _format_module_command(workspace, "pyright")
    return (
        f"{_format_module_command(workspace, 'ty')} check"
        if _uses_tool(workspace, "ty", "ty.toml")
        else None
    )


def _build_python_test_command(workspace: Workspace, paths: RelativePaths) -> str | None:
    runner = _detect_test_runner(workspace)
    if runner not in ("pytest", "unittest"):
        return None
    return f"{_format_module_command(workspace, runner)} {quote_path_arguments(paths)}"


PYTHON_TOOLCHAIN = Toolchain(
    (".py", ".pyi"),
    ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "requirements.txt", "manage.py"),
    r"/(?:test_[^/]*|[^/]*_test)\.py$",
    _detect_python_command,
    _build_python_test_command,
)
