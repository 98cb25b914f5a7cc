"""Select the plan's decisions and non-goals from BUILD, for a session that has not read it."""

import re
from typing import NamedTuple

from scaffold.documents.build import Build

_TITLE_PATTERN = r"(?i)decision|non.?goal|constraint|out of scope|not doing"
_MAX_TOTAL_LENGTH = 600


class ConstraintSection(NamedTuple):
    title: str
    location: str  # The path and line range of the whole section.
    passages: list[str]  # The leading passages that fit in `_MAX_TOTAL_LENGTH`.
    is_complete: bool


def select_constraints(build: Build) -> list[ConstraintSection]:
    """Return the constraint sections. A passage is never truncated, which could invert it."""
    sections = [
        section
        for section in build.spec.sections[1:]
        if not section.phase and section.passages and re.search(_TITLE_PATTERN, section.title)
    ]
    constraints, remaining_length = {}, _MAX_TOTAL_LENGTH
    # Shorter sections go first, so that a longer one can use what they leave of their share.
    sections.sort(key=lambda section: sum(map(len, section.passages)))
    for index, section in enumerate(sections):
        share, passages = remaining_length // (len(sections) - index), []
        for passage in section.passages:
            if (share := share - len(passage)) < 0:
                break
            passages.append(passage)
        remaining_length -= sum(map(len, passages))
        location = f"{build.spec.path}:{section.line}-{section.end}"
        constraints[section.line] = ConstraintSection(
            section.title, location, passages, len(passages) == len(section.passages)
        )
    return [constraints[line] for line in sorted(constraints)]
