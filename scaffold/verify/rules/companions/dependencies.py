"""Rule for a new import of a package that no manifest declares."""

import re
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list
from scaffold.languages.file_snapshot import FileSnapshot, find_longest_word
from scaffold.languages.idioms.model import get_idioms
from scaffold.languages.source_regions import is_standalone_path
from scaffold.verify.context import VerifyContext
from scaffold.verify.rules.dead_code.graphs import snapshot_current_files
from scaffold.verify.rules.incomplete_work.additions import find_added_lines, iter_changed_sources

UNDECLARED_DEPENDENCY = RuleId("undeclared-dependency")

_POSSIBLE_IMPORT = re.compile(rb"import|require|from|::|^[\w.]* ?\"\S+\"$")


def check_undeclared_dependencies(context: VerifyContext) -> Iterator[Finding]:
    before = FileSnapshot(context.files_before, context.read_before)
    after = snapshot_current_files(context)
    seen_packages: set[tuple[str, str]] = set()
    for change, source in iter_changed_sources(context):
        find_imports = get_idioms(change.path).find_undeclared_imports
        added_lines = find_added_lines(change.before or b"", source)
        if not find_imports or is_standalone_path(change.path):
            continue
        if not any(map(_POSSIBLE_IMPORT.search, added_lines)):
            continue
        new_imports = []
        for item in find_imports(after, change.path):
            if (item.manifest, item.package) not in seen_packages:
                seen_packages.add((item.manifest, item.package))
                if not _was_undeclared(before, change.path, item.package):
                    new_imports.append(item)
        if new_imports:
            packages = format_list([f"`{item.package}`" for item in new_imports])
            _, line, manifest = new_imports[0]
            message = f"`{change.path}` imports {packages}, which `{manifest}` does not declare."
            fix = f"Add the dependency to `{manifest}`, so that a fresh install has it."
            yield make_warning(UNDECLARED_DEPENDENCY, message, change.path, line, fix=fix)


def _was_undeclared(before: FileSnapshot, path: str, package: str) -> bool:
    """Return whether the project already imported `package` without declaring it."""
    idioms = get_idioms(path)
    sources = (file for file in before.files if get_idioms(file) is idioms)
    return any(
        item.package == package
        for file, _ in before.search_words({find_longest_word(package)}, sources)
        if idioms.find_undeclared_imports
        for item in idioms.find_undeclared_imports(before, file)
    )
