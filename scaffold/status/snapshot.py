"""A point-in-time view of a build for live displays. No gate is run."""

from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.loader import BuildLocation, load_valid_build, reload_build
from scaffold.documents.models import Document
from scaffold.progress.seal.diff import find_seal_violations, find_unapproved_drops
from scaffold.progress.seal.model import Seal, read_seal
from scaffold.status.summary import StatusSummary, summarize_status


class BuildSnapshot(NamedTuple):
    build: Build
    summary: StatusSummary
    seal: Seal | None
    pending_approvals: list[str]  # Summaries of the changes that need a person's approval.


def take_build_snapshot(
    location: BuildLocation, previous: BuildSnapshot | None = None
) -> BuildSnapshot:
    """Load the build. Raise ScaffoldError if a file is invalid, or truncated since `previous`."""
    build = reload_build(previous.build) if previous else load_valid_build(location)
    for kind, document in build.documents.items():
        if previous and _is_truncated(previous.build.documents[kind], document):
            message = "The file is truncated, possibly by an incomplete write."
            raise ScaffoldError(message, fix="Finish it, or restore it.", path=document.path)
    seal = read_seal(build)
    return BuildSnapshot(build, summarize_status(build), seal, _list_pending_approvals(build, seal))


def _is_truncated(before: Document, after: Document) -> bool:
    """Return whether `after` lost both entries and its ending. Losing only entries is an edit."""
    if len(after.steps) + len(after.gates) >= len(before.steps) + len(before.gates):
        return False
    if before.text.startswith(after.text) and not after.text.endswith("\n"):
        return True
    closing_titles = [section.title for section in before.sections[-1:] if not section.phase]
    titles = {section.title for section in after.sections}
    return after.kind == "PROGRESS" and not titles.issuperset(closing_titles)


def _list_pending_approvals(build: Build, seal: Seal | None) -> list[str]:
    if seal is None:
        return []
    violations = find_seal_violations(build, seal) + find_unapproved_drops(build, seal)
    unattended = (item for item in seal.amendments if item.needs_confirmation)
    return [item.summary for item in violations] + [
        change for item in unattended for change in item.changes
    ]
