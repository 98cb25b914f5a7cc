"""Validate and apply the edits that a reviser proposes. The model itself never writes files."""

import time
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding, RuleId, make_error
from scaffold.core.secrets import redact_secrets
from scaffold.markdown.lines import detect_line_ending
from scaffold.review.models import Revision
from scaffold.review.spec import ReviewSpec
from scaffold.storage.files import lock_directory, update_file, write_file
from scaffold.storage.project import prepare_local_path

DECISION = RuleId("decision")
SEALED = RuleId("sealed")

_AMEND_FIX = "If you agree, change the plan and run `scaffold amend`."


def apply_revision(spec: ReviewSpec, revision: Revision) -> tuple[ReviewSpec, list[Finding]]:
    """Return `spec` with the applicable edits, and the decisions left to the user.

    Write nothing.
    """
    decisions = [
        make_error(DECISION, question, spec.path, fix="Write the decision into the spec.")
        for question in revision.questions
    ]
    for edit in revision.edits:
        old_text, new_text = (
            _match_line_endings(spec, text) for text in (edit.old, redact_secrets(edit.new))
        )
        if not old_text or not 0 <= spec.text.find(old_text) == spec.text.rfind(old_text):
            continue
        text = spec.text.replace(old_text, new_text)
        if rejection_reason := spec.find_rejection_reason(text):
            message = (
                f"The edit was not applied, since it {rejection_reason}: {edit.why}\n"
                f"Proposed: {edit.new.strip()}"
            )
            line = spec.find_quote_line(edit.old)
            decisions.append(make_error(SEALED, message, spec.path, line, fix=_AMEND_FIX))
        else:
            spec = spec.with_text(text)
    return spec, decisions


def back_up_spec(spec: ReviewSpec) -> str:
    name = f"reviews/{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 1000:03}"
    path = prepare_local_path(spec.root, f"{name}-{Path(spec.path).name}.txt")
    write_file(path, spec.text)
    return str(path.relative_to(spec.root.resolve()))


def save_revised_spec(original: ReviewSpec, revised_spec: ReviewSpec) -> None:
    def replace_if_unchanged(disk_text: str) -> str:
        if disk_text != original.text:
            message = "The spec changed during the review, so the revision was not written."
            raise ScaffoldError(message, fix="Rerun `scaffold review`.", path=original.path)
        return revised_spec.text

    with lock_directory(original.root):
        update_file(original.root / original.path, replace_if_unchanged)


def _match_line_endings(spec: ReviewSpec, text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", detect_line_ending(spec.text))
