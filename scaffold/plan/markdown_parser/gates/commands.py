"""Classify shell commands: whether text is one, what it does, and whether it may be a gate."""

import re
import shlex
from functools import cache, lru_cache
from itertools import pairwise
from posixpath import basename, splitext

from gates.shell.parser import list_simple_commands, strip_launchers
from gates.test_runners import detect_test_runner
from scaffold.core.kinds import DEFAULT_TYPECHECK_TITLE
from scaffold.languages.tool_table import TOOLS
from scaffold.languages.tools import ToolCategory
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    is_keyword,
    list_vocabulary_entries,
)

MAX_COMMAND_LENGTH = 4000  # Parsing broken shell takes quadratic time.
PLACEHOLDER_REASON = "it has a placeholder"
# Inferred from the command's name alone, so expected output in the plan overrides them.
HEURISTIC_REASONS = ("it may not exit by itself", "it makes or changes something")
NEVER_EXITS_REASON = "it does not exit by itself"
NEEDS_SERVICE_REASON = "it needs a running service"
# Default gate titles.
_CHECK_DESCRIPTIONS = {
    ToolCategory.TYPECHECK: DEFAULT_TYPECHECK_TITLE,
    ToolCategory.TEST: "The tests pass",
    ToolCategory.FORMAT: "The code is formatted",
    ToolCategory.LINT: "The linter finds nothing",
    ToolCategory.BUILD: "The build succeeds",
}
_QUOTED = re.compile(r"'[^']*'|\"(?:[^\"\\]|\\.)*\"")
_ASSIGNMENTS = re.compile(r"^[(! ]*(?:[A-Z_][A-Z\d_]*=\S* +)*")
_PLACEHOLDER = re.compile(
    r"<[A-Za-z][\w .|/-]{0,40}>|(?<!\$)\{[a-z_]+\}|(?<!\S)\.\.\.(?!\S)|…|/\.\.\.[\w/]|\bpath/to/"
)
_FILE_REDIRECT = re.compile(r"(?<![<=-])>>?\s*(?!/dev/|/tmp/|[&>=])\S")
_BACKGROUND_OPERATOR = re.compile(r"(?<![&>|])&(?![&>])")


def is_shell_command(text: str, *, quoted: bool = True) -> bool:
    """Return whether `text` starts like a command.

    Unless `quoted`, the program must be a known one.
    """
    program, *arguments = _ASSIGNMENTS.sub("", text, 1).split()[:3] or [""]
    if arguments and arguments[0] in ("=", "=>", "==", ":", "{"):
        return False
    is_script = re.fullmatch(r"(?:\./|\.?venv/|(?:vendor/)?bin/)[\w./-]+|[\w./-]+\.sh", program)
    if is_script:
        return bool(arguments) or (program.startswith("./") and splitext(program)[1] in ("", ".sh"))
    if not program.islower() and program != "[":
        return False
    if not arguments:
        return is_keyword("commands.alone", program)
    is_checker = re.fullmatch(r"[a-z][\w-]*", program) and is_keyword(
        "commands.tool_verbs", arguments[0]
    )
    is_wrapper = re.fullmatch(r"[a-z-]+", program) and _find_wrapped_argv([program, *arguments])
    return (
        bool(quoted and (is_checker or is_wrapper))
        or program == "["
        or is_keyword("commands.programs", basename(program))
    )


@lru_cache(maxsize=256)
def split_command_argvs(command: str) -> tuple[list[str], ...]:
    """Return the argv of each program that `command` runs, unwrapping launchers and `bash -c`."""
    if len(command) > MAX_COMMAND_LENGTH:
        return ()
    argvs: list[list[str]] = []
    for argv in filter(None, map(strip_launchers, list_simple_commands(command))):
        if argv[0] in ("bash", "sh", "zsh") and argv[2:] and re.fullmatch(r"-\w*c", argv[1]):
            argvs += split_command_argvs(argv[2])
        elif inner_argv := _find_wrapped_argv(argv):
            argvs += split_command_argvs(shlex.join(inner_argv))
        elif argv[0] == "xargs":
            argvs.append(
                [argument for argument in argv[1:] if not argument.startswith(("-", "{"))] or argv
            )
        else:
            argvs.append(argv)
    return tuple(argvs)


def _find_wrapped_argv(argv: list[str]) -> list[str]:
    """Return the command passed to a wrapper such as `xvfb-run` or `docker compose exec web`."""
    is_container = "exec" in argv[1:3] and not is_keyword("commands.launchers", argv[0])
    if is_keyword("commands.programs", argv[0]) and not is_container:
        return []
    starts = range(1, min(len(argv) - 1, 7 if is_container else 2))
    start = next((index for index in starts if is_keyword("commands.wrapped", argv[index])), 0)
    return argv[start:] if start and not _find_signature_rejection(" ".join(argv[:2])) else []


def find_command_rejection(command: str) -> str:
    """Return why `command` must not run as a gate, or an empty string."""
    if len(command) > MAX_COMMAND_LENGTH:
        return f"it is over {MAX_COMMAND_LENGTH:,} characters long"
    unquoted = _QUOTED.sub("''", command.partition("\n")[0] if "<<" in command else command)
    if _PLACEHOLDER.search(unquoted):
        return PLACEHOLDER_REASON
    mutating_argvs = [
        argv for argv in split_command_argvs(command) if not is_keyword("commands.readers", argv[0])
    ]
    if reasons := [
        reason
        for argv in mutating_argvs
        if (reason := _find_signature_rejection(_build_signature(argv)))
    ]:
        return min(reasons, key=list_vocabulary_entries("refusals").index)
    is_generator = any(
        contains_keyword("commands.generating", signature)
        for signature in _list_signatures(command)
    )
    if is_generator and not is_check_command(command):
        return "it rewrites files"
    if _FILE_REDIRECT.search(unquoted) or (
        mutating_argvs and contains_keyword("commands.destroying", command)
    ):
        return "it deletes or overwrites things"
    if _BACKGROUND_OPERATOR.search(unquoted):
        return NEVER_EXITS_REASON
    if all(
        is_keyword("commands.idle", " ".join(argv[: 1 + (argv[0] == "git")]))
        for argv in split_command_argvs(command)
    ):
        return "" if re.search(r"--(check|exit-code|quiet)|\[", command) else "it cannot fail"
    return ""


def is_check_command(command: str) -> bool:
    """Return whether `command` runs tests, a linter, a type checker or a build."""
    return any(map(_compile_check_pattern().search, _list_signatures(command)))


def is_typecheck_command(command: str) -> bool:
    return _list_check_categories(command) == [ToolCategory.TYPECHECK]


def describe_command_checks(command: str) -> list[str]:
    """Return one description for each category of tool that `command` runs."""
    return [_CHECK_DESCRIPTIONS[category] for category in _list_check_categories(command)]


def reports_test_count(command: str) -> bool:
    """Return whether `command` uses a test runner whose test count a gate can parse."""
    return any(map(detect_test_runner, split_command_argvs(command)))


def is_search_command(command: str) -> bool:
    programs = [argv for argv in split_command_argvs(command) if argv[0] != "cd"]
    return bool(programs) and all(
        is_keyword("commands.searches", argv[0]) or argv[:2] == ["git", "grep"] for argv in programs
    )


def is_task_command(command: str) -> bool:
    """Return whether running `command` is itself a step of the build, as a migration is."""
    return any(
        is_keyword("commands.real_work", " ".join(argv[:6]))
        for argv in split_command_argvs(command)
    )


def _list_check_categories(command: str) -> list[ToolCategory]:
    categories = map(_classify_signature, _list_signatures(command))
    return list(dict.fromkeys(filter(None, categories)))


def _classify_signature(signature: str) -> ToolCategory | None:
    for category in _CHECK_DESCRIPTIONS:
        if compile_keyword_pattern(_build_category_template(category)).search(signature):
            return category
    return None


@cache
def _build_category_template(category: ToolCategory) -> str:
    """Return a keyword template that matches the tools and task names of `category`."""
    names = "|".join(re.escape(tool.name) for tool in TOOLS.values() if tool.category is category)
    return rf"<task_names.{category}>|\b(?:{names})\b"


@cache
def _compile_check_pattern() -> re.Pattern[str]:
    """Compile a regex for a word that implies a check."""
    # A formatter rewrites files unless it is given an option such as `--check`.
    categories = (category for category in _CHECK_DESCRIPTIONS if category != ToolCategory.FORMAT)
    templates = "|".join(map(_build_category_template, categories))
    return compile_keyword_pattern(f"<commands.checking>|{templates}")


def _list_signatures(command: str) -> list[str]:
    return [
        _build_signature(argv)
        for argv in split_command_argvs(command)
        if not is_keyword("commands.readers", argv[0])
    ]


def _find_signature_rejection(signature: str) -> str:
    reasons = [] if signature.endswith(" --help") else list_vocabulary_entries("refusals")
    return next(
        (
            reason
            for reason in reasons
            if compile_keyword_pattern(f"<refusals.{reason}>(?= |$)").match(signature)
        ),
        "",
    )


def _build_signature(argv: list[str]) -> str:
    """Return the program, subcommands and options of `argv`, without operands.

    This keeps `pytest -k install` and `cargo test sync` from being classified as installs.
    """
    argv = _expand_script_name(argv[:24])
    retained, is_checking = argv[:1], False
    for previous, argument in pairwise(argv):
        is_checking |= _is_check_name(previous)
        is_operand = is_keyword("commands.takes_a_name", previous) or " " in argument
        is_target = not is_checking or is_keyword("commands.many_targets", argv[0])
        if argument.startswith("-") or (is_target and not is_operand):
            retained.append(_normalize_target(argument))
    return " ".join(retained)[:200]


def _is_check_name(name: str) -> bool:
    """Return whether `name`, up to any `:`, is a word that implies a check."""
    return bool(_compile_check_pattern().fullmatch(name.partition(":")[0]))


def _expand_script_name(argv: list[str]) -> list[str]:
    """Split a script's name into words for classification: `setup_db.sh` becomes `sh setup db`."""
    if argv[0].endswith((".sh", ".py")):
        argv = ["sh", *argv]
    if not is_keyword("commands.interpreters", argv[0]) or not argv[1:] or argv[1].startswith("-"):
        return argv
    return [argv[0], *re.split("[_-]", splitext(basename(argv[1]))[0]), *argv[2:]]


def _normalize_target(target: str) -> str:
    """Reduce `test:server` to `test`, but keep variants such as `test:watch`, which never exits."""
    prefix, _, variant = target.partition(":")
    is_variant = _is_check_name(prefix) and not re.search(r"watch|ui|fix|deploy", variant)
    return prefix if is_variant else target
