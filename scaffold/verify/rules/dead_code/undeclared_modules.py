"""Report source files that the compiler never sees, because no module declaration names them."""

from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, is_fixture_path
from scaffold.languages.idioms.model import get_idioms
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.dead_code.graphs import snapshot_current_files

UNDECLARED_MODULE = RuleId("undeclared-module")


def check_undeclared_modules(context: VerifyContext) -> Iterator[Finding]:
    before = FileSnapshot(context.files_before, context.read_before)
    after = snapshot_current_files(context)
    for path in sorted(_list_affected_files(context)):
        is_undeclared = get_idioms(path).is_module_undeclared
        if not is_undeclared or is_fixture_path(path) or not is_undeclared(after, path):
            continue
        if path not in before.files:
            message = f"No `mod` item declares the new file `{path}`, so it is never compiled."
        elif not is_undeclared(before, path):
            message = f"The build removed the `mod` item of `{path}`, so it is no longer compiled."
        else:
            continue
        fix = "Declare the module in its parent, or delete the file."
        yield make_warning(UNDECLARED_MODULE, message, path, fix=fix)


def _list_affected_files(context: VerifyContext) -> set[str]:
    """Return the files in or below a directory whose changed files may declare modules."""
    directories = tuple(
        get_directory(path) for path in context.changes if get_idioms(path).is_module_undeclared
    )
    return {path for path in context.files if path.startswith(directories)}
