"""Diff a planned file against its sealed content, and gate output against the expected output."""

import difflib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gates.models import Mismatch
from gates.wildcards import WILDCARD, OutputExpectation
from scaffold.documents.models import Step
from scaffold.progress.seal.model import Seal
from scaffold.progress.tree_digests import get_blob_id, read_blob_content, read_uncommitted_backup
from scaffold.storage.digests import DIRECTORY_DIGEST, hash_file
from scaffold.storage.git import GitError, run_git
from scaffold.storage.project import is_inside_project

_MAX_DIFF_BYTES = 500_000


class FileDiff(NamedTuple):
    path: str
    lines: list[str]  # A unified diff without the file header.
    note: str = ""  # The reason that `lines` is empty.

    def count_lines(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.lines)


def diff_against_seal(root: Path, seal: Seal | None, step: Step) -> FileDiff:
    original_path = step.source or step.planned_path or step.path
    if seal is None or original_path not in seal.files:
        return FileDiff(step.path, [], "No seal records the original file.")
    if not all(is_inside_project(root, path) for path in step.paths):
        return FileDiff(step.path, [], "The file is outside the project.")
    sealed_digest = seal.files[original_path]
    path = root / (step.path if os.path.lexists(root / step.path) else original_path)
    if path.is_file() and path.stat().st_size > _MAX_DIFF_BYTES:
        return FileDiff(step.path, [], "The file is too large to compare.")
    current_digest = hash_file(path)
    if current_digest == sealed_digest:
        rename_note = "Renamed, with the same content." if path != root / original_path else ""
        return FileDiff(
            step.path,
            [],
            rename_note or ("Unchanged." if current_digest else "The file does not exist."),
        )
    if DIRECTORY_DIGEST in (sealed_digest, current_digest):
        return FileDiff(step.path, [], "The path is not a file.")
    sealed_content = _read_sealed_content(root, sealed_digest) if sealed_digest else b""
    if sealed_content is None:
        return FileDiff(
            step.path, [], "The file has changed, but this checkout lacks the sealed content."
        )
    return _diff_contents(
        step.path, sealed_content, read_blob_content(path) if current_digest else b""
    )


def diff_mismatch(mismatch: Mismatch) -> list[str]:
    """Return every line with a unified diff prefix. A line that matches a wildcard is unchanged."""
    expected, actual = mismatch.expected.splitlines(), mismatch.actual.splitlines()
    patterns = [None if line.strip() == WILDCARD else line for line in expected]
    matched_patterns = [_find_matching_pattern(line, patterns) for line in actual]
    opcodes = difflib.SequenceMatcher(
        None, patterns, matched_patterns, autojunk=False
    ).get_opcodes()
    lines: list[str] = []
    for tag, start, end, actual_start, actual_end in opcodes:
        actual_lines = actual[actual_start:actual_end]
        lines += (
            _prefix_lines(" ", actual_lines)
            if tag == "equal"
            else _diff_unmatched_block(patterns[start:end], actual_lines)
        )
    return lines


def _find_matching_pattern(line: str, patterns: list[str | None]) -> str:
    def matches_line(pattern: str) -> bool:
        matcher = OutputExpectation(pattern)
        matcher.feed(line)
        return matcher.finish() is None

    wildcard_patterns = (pattern for pattern in patterns if pattern and WILDCARD in pattern)
    return line if line in patterns else next(filter(matches_line, wildcard_patterns), line)


def _diff_unmatched_block(patterns: list[str | None], actual_lines: list[str]) -> list[str]:
    """Diff `patterns`, where None matches any lines, aligning them at the start and the end."""
    if None not in patterns:
        return _prefix_lines("-", patterns) + _prefix_lines("+", actual_lines)
    head, tail = patterns.index(None), patterns[::-1].index(None)
    end = max(head, len(actual_lines) - tail)
    return [
        *_diff_unmatched_block(patterns[:head], actual_lines[:head]),
        *_prefix_lines(" ", actual_lines[head:end]),
        *_diff_unmatched_block(
            [pattern for pattern in patterns[head:] if pattern is not None], actual_lines[end:]
        ),
    ]


def _prefix_lines(sign: str, lines: Iterable[str | None]) -> list[str]:
    return [f"{sign}{line}" for line in lines]


def _diff_contents(path: str, before: bytes, after: bytes) -> FileDiff:
    if b"\0" in before or b"\0" in after or len(before) > _MAX_DIFF_BYTES:
        return FileDiff(path, [], "The file has changed, but is binary or too large to compare.")
    old_lines, new_lines = (
        content.decode(errors="replace").splitlines() for content in (before, after)
    )
    lines = list(difflib.unified_diff(old_lines, new_lines, lineterm=""))[2:]
    return FileDiff(
        path, lines, "" if lines else "Only the line endings, mode or encoding changed."
    )


def _read_sealed_content(root: Path, digest: str) -> bytes | None:
    try:
        return run_git(root, "cat-file", "blob", "--end-of-options", get_blob_id(digest))
    except GitError:
        return read_uncommitted_backup(root, digest)
