"""Rule for a database schema change with no migration, in a project that keeps migrations."""

import re
from collections import Counter
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import truncate_text
from scaffold.languages.idioms.model import get_idioms
from scaffold.languages.source_regions import decode_source, is_product_path
from scaffold.markdown.inline import collapse_whitespace, format_code_span
from scaffold.verify.context import VerifyContext

MIGRATION_MISSING = RuleId("migration-missing")

_MIGRATION_FILE = re.compile(
    r"(?P<directory>(.*/)?([Mm]igrations?|migrate|alembic|drizzle))/(?!(.*/)?(__init__|env)\.py)"
    r".*\.(sql|py|[cm]?[jt]s|go|rs|rb)"
)
# Schema files that belong to no programming language, and the pattern of a column in each.
_SCHEMA_LANGUAGES = {
    r"\.prisma$": (
        r"^[ \t]+\w+[ \t]+\w+\??(?![\w\[?]|.*(@relation| = ))( +@(id|unique))?|@@(index|unique).*"
    ),
    r"(^|/)(schema|structure)\.sql$": r"^[ \t]*(?!--)[\w\"`][^,\n]*",
    r"(^|/)db/schema\.rb$": r"^ +t\.\w+ \S+",
}


def check_missing_migrations(context: VerifyContext) -> Iterator[Finding]:
    fields = {
        path: (
            _count_fields(change.source or path, change.before),
            _count_fields(path, change.after),
        )
        for path, change in context.changes.items()
        if is_product_path(path) and not _MIGRATION_FILE.fullmatch(path)
    }
    # Totals over all files, so that a model which only moved changes nothing.
    old_total, new_total = (
        sum((pair[side] for pair in fields.values()), Counter[str]()) for side in (0, 1)
    )
    if old_total == new_total:
        return
    directories = {
        match["directory"] for path in context.files if (match := _MIGRATION_FILE.fullmatch(path))
    }
    updated_directories = {
        match["directory"] for path in context.changes if (match := _MIGRATION_FILE.fullmatch(path))
    }
    for path, (old_fields, new_fields) in fields.items():
        added = (new_fields - old_fields) & (new_total - old_total)
        removed = (old_fields - new_fields) & (old_total - new_total)
        # A directory beside the schema, as in a Django app, is the only one that applies to it.
        own_directories = {
            directory
            for directory in directories
            if path.startswith(f"{directory.rpartition('/')[0]}/")
        }
        applicable = own_directories or directories
        if (added or removed) and applicable and applicable.isdisjoint(updated_directories):
            field = format_code_span(truncate_text(next(iter(added or removed)), 60))
            message = (
                f"The schema in `{path}` {'gains' if added else 'loses'} {field}, "
                f"but `{min(applicable)}` has no new migration."
            )
            yield make_warning(
                MIGRATION_MISSING, message, path, fix="Generate the migration, and commit it."
            )


def _count_fields(path: str, content: bytes | None) -> Counter[str]:
    idioms, text = get_idioms(path), decode_source(content or b"")
    pattern = next(
        (pattern for name, pattern in _SCHEMA_LANGUAGES.items() if re.search(name, path)), None
    )
    if not pattern and re.search(idioms.schema_file_pattern, text):
        pattern = idioms.schema_field_pattern
    matches = re.finditer(pattern, text, re.MULTILINE) if pattern else ()
    return Counter(collapse_whitespace(match[0]).rstrip("(,") for match in matches)
