"""Recognize test runner and checker commands, and the arguments that make them check less."""

import re
from collections.abc import Iterator, Sequence
from posixpath import basename, normpath
from typing import NamedTuple

from scaffold.languages.globs import matches_path_pattern
from scaffold.languages.tool_table import TOOLS
from scaffold.languages.tools import PatternSyntax, Tool, ToolCategory


class CheckerCall(NamedTuple):
    tool: Tool
    arguments: Sequence[str]


_NO_RUN_OPTIONS = r"--help|-h|--version|--exit-zero|--dry-run|--pass[-wW]ith-?[nN]o-?[tT]ests"
_LAUNCHER = re.compile(r"node|pnpm|yarn|bun|bundle|c8|nyc|cross-env|dotenv|xvfb-run|coverage|\$.*")
_SUBCOMMANDS = {"run", "discover", "check", "watch", "lint", "clean"}
_MINIMUM_OPTIONS = ("--fail-under", "--cov-fail-under")
_FLAG_OPTIONS = re.compile(
    rf"{_NO_RUN_OPTIONS}|--(co|collect-?only|lf|last-failed|setup-\w+|list\w*|update\w*|onlyChanged|lib"
    r"|no-?[\w-]+|showConfig|strict|workspace|all|doctest-modules|test-only|only)|-(u|short|race)"
    r"|-Dskip\w+|-fn|--(fail-never|only-failures|test-dry-run)|-(only|skip)-testing:.*"
)


def parse_checker_call(argv: Sequence[str]) -> CheckerCall | None:
    """Return the checker that `argv` runs, skipping launchers such as `yarn` and `cross-env`."""
    names = [re.sub(r"^\$\{\w+\}(?=.)|\.[cm]?js$", "", basename(argument)) for argument in argv]
    if "install" in names or "add" in names:
        return None
    if names[:1] in (["node"], ["tsx"]) and "--test" in names:
        return CheckerCall(TOOLS["node --test"], argv[1:])
    for index, name in enumerate(names):
        tool = TOOLS.get(" ".join(names[index : index + 2])) or TOOLS.get(name)
        if tool and tool.category is not ToolCategory.FORMAT:
            return CheckerCall(tool, argv[index + len(tool.name.split()) :])
        for task_index in range(index + 2, len(names)):
            if (tool := TOOLS.get(f"{name} {names[task_index]}")) and tool.is_task:
                return CheckerCall(tool, [*argv[index + 1 : task_index], *argv[task_index + 1 :]])
        if not _LAUNCHER.fullmatch(names[0]):
            break
    return None


def iter_argument_narrowings(
    tool: Tool, before: Sequence[str], after: Sequence[str], paths: Sequence[str]
) -> Iterator[str]:
    """Describe each way in which the arguments `after` check less than `before`.

    `paths` are the files that `tool` could check.
    """
    old_options, old_targets = _split_arguments(tool, before)
    new_options, new_targets = _split_arguments(tool, after)
    for option, value in new_options:
        is_narrowing = re.fullmatch(f"{_NO_RUN_OPTIONS}|{tool.narrowing_options}", option)
        if (
            is_narrowing
            and (option, value) not in old_options
            and not _excludes_no_paths(option, value, paths)
        ):
            yield f"added `{f'{option} {value}'.strip()}` to {tool.name}"
    for option, value in old_options:
        if re.fullmatch(tool.tightening_options, option) and _is_option_loosened(
            option, value, dict(new_options)
        ):
            yield f"loosened `{option}` for {tool.name}"
    if old_targets != new_targets and _are_targets_narrower(old_targets, new_targets, paths):
        yield f"narrowed {tool.name} to `{' '.join(new_targets)}`"


def _split_arguments(tool: Tool, argv: Sequence[str]) -> tuple[list[tuple[str, str]], list[str]]:
    """Split `argv` into (option, value) pairs and targets."""
    options, targets = [], []
    remaining = iter(argv)
    for argument in remaining:
        if not argument.startswith("-"):
            targets += [] if argument in _SUBCOMMANDS or "$" in argument else [argument]
        elif argument != "--":
            option, equals, value = argument.partition("=")
            takes_value = re.fullmatch(
                f"{tool.narrowing_options}|{tool.tightening_options}|{tool.value_options}", option
            )
            takes_next = takes_value and not equals and not _FLAG_OPTIONS.fullmatch(option)
            options.append((option, next(remaining, "") if takes_next else value))
    return options, targets


def _excludes_no_paths(option: str, value: str, paths: Sequence[str]) -> bool:
    """Return whether `option` excludes none of `paths`, as `--ignore=build` usually does."""
    is_path = option in ("--ignore", "--exclude", "--ignore-glob", "--ignore-pattern", "--omit")
    return is_path and not re.match(r"[A-Z]+\d", value) and not _match_targets([value], paths)


def _is_option_loosened(option: str, value: str, new_options: dict[str, str]) -> bool:
    if option not in new_options:
        return True
    if not (value.isdecimal() and new_options[option].isdecimal()):
        return False
    return (
        int(new_options[option]) < int(value)
        if option in _MINIMUM_OPTIONS
        else int(new_options[option]) > int(value)
    )


def _are_targets_narrower(
    before: Sequence[str], after: Sequence[str], paths: Sequence[str]
) -> bool:
    if any("::" in target for target in after) and not any("::" in target for target in before):
        return True
    # Targets that match no file are assumed to be option values.
    old_paths, new_paths = (
        _match_targets(targets, paths) or set(paths) for targets in (before, after)
    )
    return bool(old_paths - new_paths)


def _match_targets(targets: Sequence[str], paths: Sequence[str]) -> set[str]:
    names = [normpath(target.partition("::")[0].removesuffix("...")) for target in targets]
    return {path for path in paths if any(_matches_target(name, path) for name in names)}


def _matches_target(target: str, path: str) -> bool:
    """Return whether `target` selects `path` as a glob, a dotted module name or a substring."""
    module_path = target.replace(".", "/")
    return (
        path == f"{module_path}.py"
        or path.startswith(f"{module_path}/")
        or (target in f"/{path}" and bool(re.fullmatch(r"[\w./-]{4,}", target)))
        or matches_path_pattern(target, PatternSyntax.ANCHORED_GLOB, path)
    )
