"""Audit rules that check the files are understandable without the planning conversation."""

import re
from collections.abc import Iterator

from scaffold.audit.context import AUTOFIX_HINT, AuditContext
from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.documents.editor.summary_lists import iter_stale_lists
from scaffold.documents.models import Document, StepStatus
from scaffold.markdown.inline import strip_code_spans
from scaffold.markdown.lines import split_lines

LOST_CONTEXT = RuleId("lost-context")
NO_KICKOFF = RuleId("no-kickoff")
OUTDATED_COPY = RuleId("outdated-copy")

# Every phrase contains one of these; a substring test is much faster than the pattern.
_PREFILTER_KEYWORDS = (
    "discuss",
    "agreed",
    "talked",
    "conversation",
    "chat",
    "decided",
    "you said",
    "you ment",
)
_REFERENCE_PATTERN = (
    r"(?i)\b(?:(?:as|like) (?:we |was |previously |earlier |already |we've |we have )*"
    r"(?:discussed|agreed|talked about|decided)"
    r"|as you (?:said|mentioned)"
    r"|(?:per|from|in|see) our (?:earlier |previous |last )?(?:conversation|discussion|chat)"
    r"|(?<!as )we (?:discussed|talked about)"
    r")\b(?![ ,]+(?:above|below|under|in (?!the (?:chat|conversation|call|meeting))))"
)


def check_conversation_references(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    for document in (build.spec, build.checklist, build.playbook):
        for line_number, phrase in _iter_conversation_references(document):
            message = f'"{phrase}" refers to a conversation that a new session cannot read.'
            fix = "Write down what was decided."
            yield make_error(LOST_CONTEXT, message, document.path, line_number, fix=fix)


def check_outdated_copies(context: AuditContext) -> Iterator[Finding]:
    """Warn about step or gate lists in BUILD and PLAYBOOK that no longer match the build.

    A dropped step may stay listed, since `drop` changes only PROGRESS and `prompt` omits it.
    """
    build = context.build
    dropped_prefixes = tuple(
        f"{step.id} " for step in build.steps if step.status == StepStatus.DROPPED
    )
    for document in (build.spec, build.playbook):
        for stale_list in iter_stale_lists(build, document):
            items = [
                item for item in stale_list.actual_items if not item.startswith(dropped_prefixes)
            ]
            if items != stale_list.expected_items:
                message = f"A step or gate list in {document.kind} no longer matches the build."
                yield make_warning(
                    OUTDATED_COPY, message, document.path, stale_list.start, fix=AUTOFIX_HINT
                )


def check_missing_kickoffs(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    phases_with_prompts = {section.phase for section in build.playbook.phases if section.passages}
    for phase in build.phases:
        if phase not in phases_with_prompts:
            message = f"Phase {phase} has no kickoff prompt."
            yield make_error(NO_KICKOFF, message, build.playbook.path, fix=AUTOFIX_HINT)


def _iter_conversation_references(document: Document) -> Iterator[tuple[int, str]]:
    lowercase_text = document.text.lower()
    if not any(keyword in lowercase_text for keyword in _PREFILTER_KEYWORDS) or not re.search(
        _REFERENCE_PATTERN, lowercase_text
    ):
        return
    from scaffold.documents.parser.outline import DocumentOutline

    # Fenced blocks hold prompts in PLAYBOOK, and code in the other files.
    is_playbook = document.kind == "PLAYBOOK"
    code_lines = (
        set() if is_playbook else DocumentOutline(document.text, document.path).literal_lines
    )
    for line_number, line in enumerate(split_lines(document.text), 1):
        if line_number not in code_lines and (
            match := re.search(_REFERENCE_PATTERN, strip_code_spans(line))
        ):
            yield line_number, match[0]
