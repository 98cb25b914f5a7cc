"""Detect a project's test, typecheck and end-to-end commands, without executing anything."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from gates.shell.parser import list_simple_commands, strip_launchers
from scaffold.core.kinds import DEFAULT_TYPECHECK_TITLE, GateKind
from scaffold.core.text import format_list
from scaffold.languages.registry import get_languages
from scaffold.languages.tool_table import find_tool
from scaffold.languages.workspace import (
    TYPECHECK_SCRIPT_NAMES,
    Toolchain,
    ToolchainTask,
    Workspace,
    find_recipe_command,
)
from scaffold.plan.models import PlanGate

_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun", "make", "just", "turbo")
_TITLE_AND_KIND_BY_TASK: dict[ToolchainTask, tuple[str, GateKind]] = {
    "test": ("All tests pass", GateKind.GUARD),
    "typecheck": (DEFAULT_TYPECHECK_TITLE, GateKind.TYPECHECK),
    "e2e": ("The end-to-end tests pass", GateKind.END_TO_END),
}
_AUXILIARY_COMMANDS = ("cd", "source", ".", "echo", "tee", "tail", "head")


def detect_project_gates(root: Path, planned_paths: Sequence[str]) -> list[PlanGate]:
    """Return the test, typecheck and end-to-end gates of each workspace with a planned file."""
    root_workspace = Workspace(root, PurePosixPath(), frozenset(_iter_project_paths(planned_paths)))
    workspaces = _find_affected_workspaces(root_workspace)
    gates: dict[tuple[str, PurePosixPath], PlanGate] = {}
    for task in _TITLE_AND_KIND_BY_TASK:
        for workspace, toolchain in workspaces:
            if detected := _find_task_command(workspace, toolchain, task):
                commands, command_workspace = detected
                for command in commands.split("\n"):  # Separate gates have separate baselines.
                    gates.setdefault(
                        (command, command_workspace.relative_path),
                        _make_project_gate(task, command, command_workspace),
                    )
    return list(gates.values())


def build_test_file_gates(root: Path, planned_paths: Sequence[str]) -> list[PlanGate]:
    """Return gates that run only the test files among `planned_paths`, which need not exist yet."""
    root_workspace = Workspace(root, PurePosixPath(), frozenset(_iter_project_paths(planned_paths)))
    groups: dict[tuple[Workspace, Toolchain], list[PurePosixPath]] = {}
    for path in _iter_project_paths(planned_paths):
        toolchain = _find_toolchain(path)
        if toolchain and toolchain.is_test_file(path):
            groups.setdefault(
                (_find_workspace(root_workspace, path, toolchain), toolchain), []
            ).append(path)
    gates = (_make_test_file_gate(*owner, paths) for owner, paths in groups.items())
    return [gate for gate in gates if gate]


def infer_gate_kind(command: str) -> GateKind | None:
    """Return `typecheck` if `command` runs type checkers and nothing else, such as tests."""
    commands = [strip_launchers(argv) for argv in list_simple_commands(command)]
    main_commands = [argv for argv in commands if argv and argv[0] not in _AUXILIARY_COMMANDS]
    return (
        GateKind.TYPECHECK
        if main_commands and all(map(_is_typecheck_argv, main_commands))
        else None
    )


def _is_typecheck_argv(argv: list[str]) -> bool:
    program, *arguments = argv
    if {"--version", "--help", "--init"}.intersection(arguments):
        return False
    if program in _SCRIPT_RUNNERS:
        installs = {"install", "add", "i", "remove"}.intersection(arguments)
        return not installs and any(
            argument in TYPECHECK_SCRIPT_NAMES or _is_type_checker([argument])
            for argument in arguments
        )
    return _is_type_checker(argv)


def _is_type_checker(argv: list[str]) -> bool:
    tool = find_tool(argv)
    return tool is not None and tool.checks_types


def _iter_project_paths(planned_paths: Sequence[str]) -> Iterator[PurePosixPath]:
    for name in dict.fromkeys(map(posixpath.normpath, planned_paths)):
        path = PurePosixPath(name)
        if path.parts and path.parts[0] != ".." and not path.is_absolute():
            yield path


def _list_toolchains() -> list[Toolchain]:
    return [language.toolchain for language in get_languages() if language.toolchain]


def _find_toolchain(path: PurePosixPath) -> Toolchain | None:
    return next(
        (toolchain for toolchain in _list_toolchains() if toolchain.handles_file(path)), None
    )


def _find_workspace(
    root_workspace: Workspace, path: PurePosixPath, toolchain: Toolchain
) -> Workspace:
    ancestors = root_workspace.with_path(path.parent).iter_ancestors()
    return next(
        (ancestor for ancestor in ancestors if ancestor.has_file(*toolchain.manifests)),
        root_workspace,
    )


def _find_affected_workspaces(root_workspace: Workspace) -> list[tuple[Workspace, Toolchain]]:
    """Return the workspace and toolchain of each planned file.

    A file with no toolchain, such as a README, selects the root's tools only if nothing else has a
    command.
    """
    workspaces: dict[tuple[Workspace, Toolchain], None] = {}
    samples = {
        (path.parent, _find_toolchain(path)): path for path in sorted(root_workspace.planned_paths)
    }
    for (_, toolchain), path in samples.items():
        for candidate in [toolchain] if toolchain else _list_toolchains():
            workspace = _find_workspace(root_workspace, path, candidate)
            if toolchain or workspace != root_workspace:
                workspaces[workspace, candidate] = None
    if not any(
        _find_task_command(*workspace, task)
        for workspace in workspaces
        for task in ("test", "typecheck")
    ):
        return [(root_workspace, toolchain) for toolchain in _list_toolchains()]
    return list(workspaces)


def _find_task_command(
    workspace: Workspace, toolchain: Toolchain, task: ToolchainTask
) -> tuple[str, Workspace] | None:
    """Search `workspace` and its parents for a command, preferring a make or just recipe."""
    for ancestor in workspace.iter_ancestors():
        if command := find_recipe_command(ancestor, task):
            return command, ancestor
        is_package = ancestor == workspace or ancestor.has_file(*toolchain.manifests)
        if is_package and (command := toolchain.detect_command(ancestor, task)):
            return command, ancestor
    return None


def _make_project_gate(task: ToolchainTask, command: str, workspace: Workspace) -> PlanGate:
    title, kind = _TITLE_AND_KIND_BY_TASK[task]
    title_suffix = f" in {workspace.directory}" if workspace.directory else ""
    return PlanGate(
        title=title + title_suffix,
        command=command,
        kind=kind,
        directory=workspace.directory,
    )


def _make_test_file_gate(
    workspace: Workspace, toolchain: Toolchain, paths: list[PurePosixPath]
) -> PlanGate | None:
    for ancestor in workspace.iter_ancestors():
        files = [path.relative_to(ancestor.relative_path) for path in paths]
        if command := toolchain.build_test_command(ancestor, files):
            title = f"The tests in {format_list([path.name for path in paths], 3)} pass"
            return PlanGate(title=title, command=command, directory=ancestor.directory)
    return None
