"""Rule for steps that changed only whitespace or comments in their file."""

import re
from collections import defaultdict
from collections.abc import Iterator

from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.core.kinds import StepAction
from scaffold.documents.models import Step
from scaffold.languages.equivalence import is_comment_only_change, is_whitespace_only_change
from scaffold.languages.registry import join_language_patterns
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.rules.incomplete_work.additions import find_added_lines

COMMENT_ONLY = RuleId("comment-only")
WHITESPACE_ONLY = RuleId("whitespace-only")

_FIX_TEMPLATE = (
    "Make the planned change. If none is needed, record the reason with `scaffold block {}`."
)
_FORMATTING_TERMS = (
    r"format(ting)?|white-?\s?space|indent(ation)?|spacing|style|layout|lint(ing)?|wrap(ping)?"
)
_FORMATTER_NAMES = join_language_patterns(lambda language: language.formatter_pattern)
_FORMATTING_INTENT = re.compile(
    rf"""\b( re-?(format|indent|wrap|flow)\w* | auto-?format\w* | [cd]?lf | crlf | eol
           | {_FORMATTER_NAMES} | (run|apply)\sthe\sformatter
           | line[\s-](ending|length)s? | (blank|empty|long)\slines? | tabs\s(to|with)\sspaces
           | (trailing|final|missing)\s(white-?\s?space|newline|spaces) | newline\sat
           | ({_FORMATTING_TERMS})[\s-](only|fix|fixes|changes?|clean-?up|pass|errors|issues) )\b
      | (^|[,;:.(]\s*|\b(fix|tidy|clean|up|code|only|just|apply|normali[sz]e|correct|and|is)\s)
        (the\s)?({_FORMATTING_TERMS})(\s(the|this)\s(file|code|module))?\s*($|[,;:.)]|\s(with|and)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_COMMENT_INTENT = re.compile(
    r"comment|\bdoc(s|string|ument)|[jt]sdoc|typo|spelling|wording|licen[cs]e|copyright|todo"
    r"|\b(explain|describe|mention|note|annotat|clarif|link|example|header)",
    re.IGNORECASE,
)
_OBVIOUS_CODE_LINE = re.compile(rb"^(?!.*(#|//|/\*))[\w})\]@].*(\bimport\b|[=({;]|\bdef )")


def check_cosmetic_changes(context: VerifyContext) -> Iterator[Finding]:
    for change, steps in _iter_modified_files(context):
        before, after = change.before or b"", change.after or b""
        step = next((step for step in steps if not _FORMATTING_INTENT.search(step.text)), None)
        if step is None or change.path in context.approved_paths:
            continue
        if is_whitespace_only_change(change.path, before, after):
            make_finding = make_error if change.is_certain else make_warning
            message = f"Step {step.id} modifies `{change.path}`, but only whitespace changed."
            yield make_finding(
                WHITESPACE_ONLY, message, change.path, fix=_FIX_TEMPLATE.format(step.id)
            )
        elif _requires_code_change(step, before, after) and _is_comment_only_change(
            change.path, before, after
        ):
            message = (
                f"Step {step.id} modifies `{change.path}`, "
                "but only comments and formatting changed."
            )
            yield make_warning(
                COMMENT_ONLY, message, change.path, fix=_FIX_TEMPLATE.format(step.id)
            )


def _iter_modified_files(context: VerifyContext) -> Iterator[tuple[FileChange, list[Step]]]:
    steps_by_path = defaultdict(list)
    for step in context.steps:
        if step.action == StepAction.MODIFY:
            steps_by_path[step.path].append(step)
    for change in context.changes.values():
        if change.before is not None and change.after is not None:
            yield change, steps_by_path[change.path] + steps_by_path[change.source or ""]


def _requires_code_change(step: Step, before: bytes, after: bytes) -> bool:
    """Return whether `step` needs a code change.

    A step with no description may mean rewording a comment, but not only adding one.
    """
    return not (_COMMENT_INTENT.search(step.text) if step.text else find_added_lines(after, before))


def _is_comment_only_change(path: str, before: bytes, after: bytes) -> bool:
    """Return whether only comments differ, skipping the parse if an edited line is clearly code."""
    edited_lines = find_added_lines(before, after) + find_added_lines(after, before)
    return not any(map(_OBVIOUS_CODE_LINE.match, edited_lines)) and is_comment_only_change(
        path, before, after
    )
