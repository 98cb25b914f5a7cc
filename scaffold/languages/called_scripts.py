"""Find the make recipes, package scripts and shell scripts that a gate's command calls."""

import re
import shlex
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from gates.shell.parser import strip_launchers
from gates.test_commands import CalledScript
from gates.test_runners import read_project_text
from scaffold.languages.task_commands import PACKAGE_MANAGERS, SHELLS

_UNKNOWN_COMMAND = "unknown-recipe"
# With these options, the definitions are not those of the default file in the directory.
_WORKSPACE_OPTION_PATTERN = r"-[rFw]|-ws|--(?:recursive|filter|workspace\S*|prefix=|dir=|cwd=).*"
_MAKEFILE_OPTION_PATTERN = r"-f.*|-C.+|--(?:file|makefile|justfile|directory=).*"
_MAKE_CONDITION_PATTERN = (
    r"(?m)^\s*(?:ifn?(?:eq|def)\b|\.ONESHELL|#!|\[(?:linux|macos|unix|windows))"
)


def resolve_called_scripts(argv: Sequence[str], directory: Path) -> list[CalledScript] | None:
    """Return the scripts that `argv` runs from `directory`, or None if it calls none."""
    program, *arguments = strip_launchers(argv) or [""]
    if program in SHELLS and arguments[1:] and re.fullmatch(r"-\w*c", arguments[0]):
        return [CalledScript(arguments[1], directory, arguments[1])]
    if program in (*PACKAGE_MANAGERS, "make", "just"):
        return _resolve_task(program, arguments, directory)
    return _resolve_shell_script(argv, program, arguments, directory)


def _resolve_task(program: str, arguments: list[str], directory: Path) -> list[CalledScript] | None:
    from scaffold.languages.task_runners import resolve_recipes

    own_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    is_package_script = program in PACKAGE_MANAGERS
    pattern = _WORKSPACE_OPTION_PATTERN if is_package_script else _MAKEFILE_OPTION_PATTERN
    if any(re.fullmatch(pattern, argument) for argument in own_arguments):
        return None

    def read_file(path: str) -> bytes | None:
        return read_project_text(Path(path)).encode() or None

    scripts = []
    for recipe in resolve_recipes([program, *arguments], str(directory), read_file) or ():
        source = read_project_text(Path(recipe.path))
        is_conditional = not is_package_script and bool(
            re.search(_MAKE_CONDITION_PATTERN, source) or any("=" in item for item in arguments)
        )
        scripts.append(CalledScript(recipe.script, Path(recipe.directory), source, is_conditional))
        if not is_package_script and _has_unknown_prerequisite(program, source):
            scripts.append(CalledScript(_UNKNOWN_COMMAND, directory, source, is_conditional=True))
    return scripts


@cache
def _has_unknown_prerequisite(program: str, source: str) -> bool:
    """Return whether a pattern rule or an included file may add recipes that were not read."""
    from scaffold.languages.makefile import Makefile

    rules = Makefile(program, source).rules
    return any(name not in rules for rule in rules.values() for name in rule.prerequisites)


def _resolve_shell_script(
    argv: Sequence[str], program: str, arguments: list[str], directory: Path
) -> list[CalledScript] | None:
    if program in SHELLS:
        name = next((argument for argument in arguments if argument[:1] != "-"), "")
        arguments = arguments[arguments.index(name) + 1 :] if name else []
    else:
        name = next((argument for argument in argv if argument.endswith(f"/{program}")), "")
    path = directory / name
    # Installed programs and build tool wrappers are not the project's own scripts.
    if not name or re.search(r"node_modules/|venv/|(?:gradlew|mvnw)$", name):
        return None
    if program not in SHELLS and not _is_shell_script(path):
        return None
    source = read_project_text(path)
    text = source.replace('"$@"', shlex.join(arguments))
    return [CalledScript(text, directory, source)] if source else None


def _is_shell_script(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return path.suffix == ".sh" or bool(re.match(rb"#!.*\b(ba|z)?sh\b", file.readline(200)))
    except OSError:
        return False
