"""Read the versions of a conflicted file from its markers and from git, and merge values."""

import re
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from scaffold.markdown.lines import split_lines_with_endings
from scaffold.storage.git import GitError, run_git

Key = TypeVar("Key", bound=Hashable)

_CONFLICT = re.compile(
    r"^(?P<opening><{7} .*\n)(?P<ours>(?:(?!<{7} ).*\n)*?)"
    r"(?:\|{7}(?: .*)?\r?\n(?P<base>(?:(?!<{7} ).*\n)*?))?"
    r"={7}\r?\n(?P<theirs>(?:(?!<{7} ).*\n)*?)(?P<closing>>{7} .*\n?)",
    re.M,
)


class Hunk(NamedTuple):
    """Lines with their endings. Outside a conflict, `opening` is empty and the sides are equal."""

    ours: list[str]
    theirs: list[str]
    base: list[str] | None = None  # Only the diff3 conflict styles have it.
    opening: str = ""
    closing: str = ""

    def format_conflict(self) -> str:
        separator = "=======\r\n" if self.opening.endswith("\r\n") else "=======\n"
        return "".join((self.opening, *self.ours, separator, *self.theirs, self.closing))


class Versions(NamedTuple):
    base: str | None  # None if it is unknown.
    ours: str
    theirs: str


def split_hunks(text: str) -> list[Hunk]:
    """Split `text` into alternating common and conflicted hunks. No conflict gives one hunk."""
    hunks: list[Hunk] = []
    offset = 0
    for match in _CONFLICT.finditer(text):
        common_lines = split_lines_with_endings(text[offset : match.start()])
        ours, theirs = map(split_lines_with_endings, match.group("ours", "theirs"))
        base = None if match["base"] is None else split_lines_with_endings(match["base"])
        closing = match["closing"].removesuffix("\n") + "\n"
        hunks += (
            Hunk(common_lines, common_lines),
            Hunk(ours, theirs, base, match["opening"], closing),
        )
        offset = match.end()
    common_lines = split_lines_with_endings(text[offset:])
    return [*hunks, Hunk(common_lines, common_lines)]


def join_versions(hunks: Sequence[Hunk]) -> Versions:
    """Return the whole file as each side of `hunks` has it."""
    base_parts = [hunk.base if hunk.opening else hunk.ours for hunk in hunks]
    return Versions(
        None if None in base_parts else "".join("".join(part or ()) for part in base_parts),
        "".join(line for hunk in hunks for line in hunk.ours),
        "".join(line for hunk in hunks for line in hunk.theirs),
    )


def read_index_versions(root: Path, path: str) -> Versions | None:
    """Return the stages of `path` in git's index, or None unless both sides are there."""

    def read_stage(stage: int) -> str | None:
        try:
            return run_git(root, "cat-file", "blob", f":{stage}:./{path}").decode(errors="replace")
        except GitError:
            return None

    if (ours := read_stage(2)) is None or (theirs := read_stage(3)) is None:
        return None
    return Versions(read_stage(1), ours, theirs)


def merge_key_order(ours: Iterable[Key], theirs: Iterable[Key]) -> list[Key]:
    """Return the keys of both sides in order. Where both inserted, those of `ours` come first."""
    our_keys = dict.fromkeys(ours)
    insertions: dict[Key, list[Key]] = {}
    pending: list[Key] = []
    for key in dict.fromkeys(theirs):
        if key in our_keys:
            insertions[key], pending = pending, []
        else:
            pending.append(key)
    return [
        *(key for anchor in our_keys for key in (*insertions.get(anchor, ()), anchor)),
        *pending,
    ]


def merge_remarks(base: str, ours: str, theirs: str) -> str:
    """Merge free text such as a Notes cell, keeping both versions if both sides changed it."""
    if ours == base or theirs == base:
        return theirs if ours == base else ours
    parts = (part for text in (ours, theirs) for part in text.split("; ") if part)
    return "; ".join(dict.fromkeys(parts))
