"""Rule for a newly read environment variable that the project's example file lacks."""

import re
from collections.abc import Iterator
from itertools import groupby

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list
from scaffold.languages.definitions import find_enclosing_definition
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, iter_parent_directories
from scaffold.languages.registry import get_language
from scaffold.languages.source_regions import decode_source
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.faked_work.new_code import NewMatch, iter_new_matches

UNDOCUMENTED_VARIABLE = RuleId("undocumented-variable")

_EXAMPLE_FILE = re.compile(
    r"(^|/)(\.?env(\.\w+)?[._-](example|sample|template|dist)|\.?(example|sample)\.env)$"
)
_VARIABLE_NAME = re.compile(r"\b[A-Z][A-Z\d_]+\b")
# The operating system, the runtime or the hosting platform sets these.
_AMBIENT_VARIABLE = re.compile(
    r"CI|HOME|PATH|PWD|USER(NAME|PROFILE)?|SHELL|TERM|LANG|TZ|TE?MP(DIR)?|EDITOR|HOSTNAME|(LOCAL)?APPDATA"
    r"|(NO|FORCE)_COLOR|(HTTPS?|NO)_PROXY|MODE|DEV|PROD|SSR|BASE_URL|NEXT_RUNTIME|VITEST|VIRTUAL_ENV"
    r"|(NODE|XDG|LC|CARGO|VERCEL|RAILWAY|JEST|PYTEST|RUNNER|WSL|SSH|SSL|CUDA)(_\w+)?|PYTHON\w+"
    r"|GITHUB_(ACTIONS|SHA|REF|OUTPUT|WORKSPACE)"
)
# Such a function reads variables to find out where the program runs.
_PLATFORM_PROBE = re.compile(
    r"_?(is|in|detect|running)\w*(environment|container|docker|cloud|platform|terminal)",
    re.IGNORECASE,
)
_CONTAINER_FILE = re.compile(r"(^|/)(Dockerfile|(docker-)?compose\b[\w.-]*\.ya?ml$)")


def check_undocumented_variables(context: VerifyContext) -> Iterator[Finding]:
    examples = [path for path in context.files if "env" in path and _EXAMPLE_FILE.search(path)]
    if not examples:
        return
    example_text = " ".join(decode_source(context.read_after(path) or b"") for path in examples)
    documented_names = frozenset(_VARIABLE_NAME.findall(example_text))
    seen_names = set(documented_names)
    reads = iter_new_matches(context, "product", lambda idioms: idioms.environment_read_pattern)
    for path, file_reads in groupby(reads, key=lambda read: read.change.path):
        if not (example := _find_nearest_example(examples, path)):
            continue
        lines_by_name = {
            name: read.line
            for read in file_reads
            for name in _VARIABLE_NAME.findall(read.match[read.match.lastindex or 0])
            if name not in seen_names and _is_new_setting(context, read, name)
            if not _is_fallback_for(documented_names, read)
        }
        seen_names.update(lines_by_name)
        if lines_by_name:
            names = format_list([f"`{name}`" for name in lines_by_name])
            message = f"`{path}` reads {names} from the environment, but `{example}` does not list"
            message += " them." if len(lines_by_name) > 1 else " it."
            line, fix = min(lines_by_name.values()), f"Add each variable to `{example}`."
            yield make_warning(UNDOCUMENTED_VARIABLE, message, path, line, fix=fix)


def _find_nearest_example(examples: list[str], path: str) -> str | None:
    for directory in iter_parent_directories(path):
        if siblings := [example for example in examples if get_directory(example) == directory]:
            return min(siblings)
    return None


def _is_fallback_for(documented_names: frozenset[str], read: NewMatch) -> bool:
    """Return whether `read` is an alternative to a documented variable earlier on its line."""
    prefix = read.line_text.partition(read.match[0])[0]
    is_alternative = re.search(r"(\bor|\|\||\?\?) [\w.]*$", prefix)
    return bool(is_alternative) and not documented_names.isdisjoint(_VARIABLE_NAME.findall(prefix))


def _is_new_setting(context: VerifyContext, read: NewMatch, name: str) -> bool:
    is_assigned = re.search(rf"""env\w*(\.|\[["']){name}["'\]]* *=[^=]""", read.match.string)
    is_exempt = read.comment or is_assigned or _AMBIENT_VARIABLE.fullmatch(name)
    function = find_enclosing_definition(read.change.path, read.source, read.match.start())
    if is_exempt or (function and _PLATFORM_PROBE.match(function.name)):
        return False
    return not _is_set_by_container(context, name) and not _was_read(context, name)


def _is_set_by_container(context: VerifyContext, name: str) -> bool:
    """Return whether a container's definition sets `name`, other than from a variable so named."""
    assignment = re.compile(rf"^[ \t-]*(ENV )?{name}(=|: )(?!.*{name})\S", re.MULTILINE)
    paths = filter(_CONTAINER_FILE.search, context.files)
    return any(assignment.search(decode_source(context.read_after(path) or b"")) for path in paths)


def _was_read(context: VerifyContext, name: str) -> bool:
    """Return whether source code named the variable before the build."""
    before = FileSnapshot(context.files_before, context.read_before)
    sources = (path for path in before.files if get_language(path).grammars)
    word = re.compile(rb"\b%b\b" % name.encode())
    return any(
        word.search(before.read_file(path)) for path, _ in before.search_words({name}, sources)
    )
