"""Divide a build's changes into one diff for each phase."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.secrets import redact_secrets
from scaffold.documents.build import Build
from scaffold.documents.models import Step
from scaffold.languages.file_types import is_vendored_or_generated
from scaffold.markdown.lines import split_lines
from scaffold.review.excerpts import MAX_TOTAL_LENGTH, is_safe_to_send
from scaffold.storage.project import STATE_DIRECTORY
from scaffold.verify.baseline import resolve_baseline
from scaffold.verify.context import FileChange, VerifyContext
from scaffold.verify.context_builder import build_verify_context

_CONTEXT_LINE_COUNT = 10
_LOCKFILE_PATH = re.compile(r"(\.lock|\.lockb|[.-]lock\.(json|yaml)|(^|/)go\.sum)$")


class PhaseDiff(NamedTuple):
    label: str  # Unique, such as "phase 2" or "phase 2, part 1".
    steps: Sequence[Step]  # Empty for the files that no step declares.
    file_diffs: dict[str, str]  # By path.


class BuildDiff(NamedTuple):
    context: VerifyContext
    phase_diffs: list[PhaseDiff]
    omitted_files: dict[str, str]  # Reasons by path.


def load_build_diff(build: Build, base_ref: str | None) -> BuildDiff:
    """Return the changes that `verify` attributes to `build`, by the phase that declares each."""
    context = build_verify_context(build, resolve_baseline(build, None, base_ref, None).start)
    if context is None:
        message = "--diff needs a git repository, and a seal that records where the build began."
        raise ScaffoldError(message, fix="Without a seal, pass that commit as `--base REF`.")
    file_diffs, omitted_files = {}, dict(context.unread_files)
    for path, change in context.changes.items():
        is_managed = path in context.managed_files and path not in context.last_step_by_path
        if is_managed or STATE_DIRECTORY in path.split("/"):
            continue
        if reason := _find_omission_reason(change):
            omitted_files[path] = reason
        elif len(diff := _format_file_diff(change)) > MAX_TOTAL_LENGTH:
            omitted_files[path] = f"its diff is over {MAX_TOTAL_LENGTH:,} characters"
        else:
            file_diffs[path] = diff
    if not (phase_diffs := list(_iter_phase_diffs(context, file_diffs))):
        raise ScaffoldError(
            "The build has changed no file that a critic can read.",
            fix="Do the build's steps first. `scaffold review` without --diff reviews BUILD.",
        )
    return BuildDiff(context, phase_diffs, omitted_files)


def _decode_redacted(content: bytes | None) -> str:
    """Return `content` as a critic sees it. A diff's line prefixes could hide a secret."""
    return redact_secrets((content or b"").decode("utf-8-sig", errors="replace"))


def _find_omission_reason(change: FileChange) -> str:
    if not all(map(is_safe_to_send, (change.path, change.source or change.path))):
        return "may hold secrets"
    if any(b"\0" in (content or b"") for content in (change.before, change.after)):
        return "binary or too large"
    if is_vendored_or_generated(change.path) or _LOCKFILE_PATH.search(change.path):
        return "generated or vendored"
    return ""


def _format_file_diff(change: FileChange) -> str:
    old_path = "/dev/null" if change.before is None else change.source or change.path
    new_path = "/dev/null" if change.after is None else change.path
    old_lines, new_lines = (
        split_lines(_decode_redacted(content)) for content in (change.before, change.after)
    )
    lines = list(difflib.unified_diff(old_lines, new_lines, n=_CONTEXT_LINE_COUNT, lineterm=""))
    # difflib omits its two header lines for a pure rename, so they are always written here.
    return "\n".join((f"--- {old_path}", f"+++ {new_path}", *lines[2:]))


def _iter_phase_diffs(context: VerifyContext, file_diffs: dict[str, str]) -> Iterator[PhaseDiff]:
    undeclared_diffs = dict(file_diffs)
    for phase in dict.fromkeys(step.phase for step in context.steps):
        steps = [step for step in context.steps if step.phase == phase]
        declared_paths = {path.rstrip("/") for step in steps for path in step.paths}
        prefixes = tuple(f"{path}/" for path in declared_paths)
        diffs = {path: diff for path, diff in file_diffs.items() if f"{path}/".startswith(prefixes)}
        undeclared_diffs = {
            path: diff for path, diff in undeclared_diffs.items() if path not in diffs
        }
        yield from _split_by_length(PhaseDiff(f"phase {phase}", steps, diffs))
    yield from _split_by_length(PhaseDiff("undeclared files", (), undeclared_diffs))


def _split_by_length(phase_diff: PhaseDiff) -> Iterator[PhaseDiff]:
    """Yield `phase_diff` in parts of at most `MAX_TOTAL_LENGTH` characters, or not if empty."""
    parts: list[dict[str, str]] = []
    remaining_length = 0
    for path, diff in phase_diff.file_diffs.items():
        if len(diff) > remaining_length:
            parts.append({})
            remaining_length = MAX_TOTAL_LENGTH
        parts[-1][path] = diff
        remaining_length -= len(diff)
    for number, part in enumerate(parts, 1):
        suffix = f", part {number} of {len(parts)}" if len(parts) > 1 else ""
        yield phase_diff._replace(label=phase_diff.label + suffix, file_diffs=part)
