"""Test and typecheck commands for JavaScript and TypeScript projects."""

import json
import re

from gates.shell.parser import list_simple_commands, strip_launchers
from scaffold.languages.javascript.test_script import strip_test_paths
from scaffold.languages.javascript.tsc_projects import list_typecheck_arguments
from scaffold.languages.workspace import (
    END_TO_END_SCRIPT_NAMES,
    TYPECHECK_SCRIPT_NAMES,
    WATCH_MODE_PATTERN,
    RelativePaths,
    Toolchain,
    ToolchainTask,
    Workspace,
    quote_path_arguments,
)

_MANAGERS_BY_LOCKFILE = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_SCRIPT_NAMES_BY_TASK = {
    "test": ("test", "test:run", "test:ci", "test:unit"),
    "typecheck": TYPECHECK_SCRIPT_NAMES,
    "e2e": END_TO_END_SCRIPT_NAMES,
}
# Each runs an installed program, and never downloads one.
_EXEC_COMMANDS = {
    "npm": "npx --no-install",
    "pnpm": "pnpm exec",
    "yarn": "yarn run",
    "bun": "bun run",
}


def _read_package_table(workspace: Workspace, key: str) -> dict[str, str]:
    try:
        table = json.loads(workspace.read_files("package.json"))[key]
        return {name: text for name, text in table.items() if isinstance(text, str)}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _detect_package_manager(workspace: Workspace) -> str:
    for ancestor in workspace.iter_ancestors():
        declared = re.search(r'"packageManager"\s*:\s*"(\w+)@', ancestor.read_files("package.json"))
        if declared and declared[1] in _EXEC_COMMANDS:
            return declared[1]
        for lockfile, manager in _MANAGERS_BY_LOCKFILE.items():
            if ancestor.has_file(lockfile):
                return manager
    return "npm"


def _has_dependency(workspace: Workspace, package: str) -> bool:
    tables = ("devDependencies", "dependencies")
    return any(
        package in _read_package_table(ancestor, key)
        for ancestor in workspace.iter_ancestors()
        for key in tables
    )


def _is_one_shot_script(script: str) -> bool:
    """Return whether `script` does real work and exits.

    Gates set CI, which stops a bare `vitest` or `react-scripts test` from watching.
    """
    commands = [strip_launchers(argv) for argv in list_simple_commands(script)]
    if all(argv[:1] in (["echo"], ["exit"], ["true"]) for argv in commands):
        return False
    watch_flags = (
        {"tsc", "-w"},
        {"mocha", "-w"},
        {"vitest", "-w"},
        {"vitest", "dev"},
        {"cypress", "open"},
        {"--ui"},
    )
    return not WATCH_MODE_PATTERN.search(script) and not any(
        pair <= set(argv) for argv in commands for pair in watch_flags
    )


def _detect_node_command(workspace: Workspace, task: ToolchainTask) -> str | None:
    scripts, manager = _read_package_table(workspace, "scripts"), _detect_package_manager(workspace)
    for name in _SCRIPT_NAMES_BY_TASK[task]:
        if name in scripts and _is_one_shot_script(scripts[name]):
            # `bun test` would be bun's own runner and not the script.
            has_shorthand = name == "test" and manager != "bun"
            return f"{manager} test" if has_shorthand else f"{manager} run {name}"
    if task == "test":
        return _detect_test_runner(workspace) if "test" in scripts else None
    if task == "e2e":
        has_playwright = workspace.has_file("playwright.config.ts", "playwright.config.js")
        return f"{_EXEC_COMMANDS[manager]} playwright test" if has_playwright else None
    if not (workspace.has_file("tsconfig.json") and _has_dependency(workspace, "typescript")):
        return None
    compiler = "vue-tsc" if _has_dependency(workspace, "vue-tsc") else "tsc"
    commands = (
        f"{_EXEC_COMMANDS[manager]} {compiler} {arguments}"
        for arguments in list_typecheck_arguments(workspace)
    )
    return "\n".join(commands) or None


def _detect_test_runner(workspace: Workspace) -> str | None:
    """Return a command that runs the tests once and accepts test files."""
    launcher = _EXEC_COMMANDS[_detect_package_manager(workspace)]
    runners = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
    script = _read_package_table(workspace, "scripts").get("test", "")
    if command := strip_test_paths(script, launcher):
        return command
    installed = [name for name in runners if _has_dependency(workspace, name)]
    selected = [name for name in installed if name in script] or installed
    return f"{launcher} {runners[selected[0]]}" if selected else None


def _build_node_test_command(workspace: Workspace, paths: RelativePaths) -> str | None:
    # Playwright and Cypress specs are named like unit tests, but have a runner of their own.
    paths = [path for path in paths if {"e2e", "cypress", "playwright"}.isdisjoint(path.parts)]
    scripts = _read_package_table(workspace, "scripts")
    script = scripts.get("test", "")
    if not paths:
        return None
    if _is_one_shot_script(script) and ("pretest" in scripts or not strip_test_paths(script, "")):
        return _detect_node_command(workspace, "test")  # The files may need its other steps.
    if not (runner := _detect_test_runner(workspace)):
        return None
    # To jest, `app/[id]/a.test.ts` would otherwise be a pattern.
    option = " --runTestsByPath" if re.search(r"[ /]jest(?:\.js)?(?: |$)", runner) else ""
    return f"{runner}{option} {quote_path_arguments(paths)}"


NODE_TOOLCHAIN = Toolchain(
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
    ("package.json",),
    r"(?:\.test|\.spec|/__tests__/[^/]+)\.[cm]?[jt]sx?$",
    _detect_node_command,
    _build_node_test_command,
)
