"""Resolve `make TARGET`, `just RECIPE`, `tox` and `npm run NAME` to the shell scripts they run."""

import re
from collections.abc import Sequence
from posixpath import join, normpath
from typing import NamedTuple

from scaffold.languages.base import FileReader
from scaffold.languages.config_files import parse_tool_settings
from scaffold.languages.makefile import MAKEFILE_NAMES, Makefile
from scaffold.languages.manifests import get_nested_table, parse_manifest
from scaffold.languages.task_commands import PACKAGE_MANAGERS, apply_directory_options


class Recipe(NamedTuple):
    path: str
    directory: str
    script: str
    propagates_failure: bool = True


def resolve_recipes(
    argv: Sequence[str], directory: str, read_file: FileReader
) -> list[Recipe] | None:
    """Return the recipes that `argv` runs, or None if it names no defined task."""
    program, *arguments = argv
    arguments, directory = apply_directory_options(arguments, directory)
    if program in PACKAGE_MANAGERS and (program, *arguments[:1]) != ("bun", "test"):
        return _resolve_package_script(arguments, directory, read_file)
    if program == "tox":
        return _resolve_tox_commands(directory, read_file)
    for name in MAKEFILE_NAMES.get(program, ()):
        path = normpath(join(directory, name))
        if (content := read_file(path)) is not None:
            targets = [argument for argument in arguments if not re.match(r"-|\d+$|\w+=", argument)]
            makefile = Makefile(program, content.decode("utf-8-sig", errors="replace"))
            return [Recipe(path, directory, *line) for line in makefile.iter_recipe_lines(targets)]
    return None


def parse_package_scripts(path: str, content: bytes | None) -> dict[str, str]:
    scripts = get_nested_table(parse_manifest(path, content or b""), "scripts")
    return {name: str(script) for name, script in scripts.items()}


def _resolve_package_script(
    arguments: list[str], directory: str, read_file: FileReader
) -> list[Recipe] | None:
    path = normpath(join(directory, "package.json"))
    scripts = parse_package_scripts(path, read_file(path))
    names = [
        argument
        for argument in arguments
        if not argument.startswith("-") and argument not in ("run", "run-script")
    ]
    if not names or names[0] not in scripts:
        return None
    name = names[0]
    extra_arguments = [
        argument for argument in arguments[arguments.index(name) + 1 :] if argument != "--"
    ]
    expanded_scripts = scripts | {name: " ".join([scripts[name], *extra_arguments])}
    return [
        Recipe(path, directory, expanded_scripts[script_name])
        for script_name in (f"pre{name}", name, f"post{name}")
        if script_name in expanded_scripts
    ]


def _resolve_tox_commands(directory: str, read_file: FileReader) -> list[Recipe] | None:
    path = normpath(join(directory, "tox.ini"))
    tox_settings = parse_tool_settings(path, read_file(path) or b"") or {}
    commands = (
        str(value)
        for key, value in tox_settings.items()
        if re.fullmatch(r"testenv.*\.commands", key)
    )
    text = re.sub(r"\{posargs:?([^}]*)\}", r"\1", "\n".join(commands)).replace("\\\n", " ")
    lines = filter(None, text.split("\n"))
    return [Recipe(path, directory, line.lstrip("- "), line[0] != "-") for line in lines] or None
