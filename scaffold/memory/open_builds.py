"""Extract resume points and candidate memory entries from the open builds."""

import re
from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.loader import read_open_builds
from scaffold.memory.entries import find_iso_dates, strip_date_prefix
from scaffold.progress.resume_point import format_build_position


class BuildFact(NamedTuple):
    destination: str
    text: str
    date: str  # Empty if the build records no date.
    source: str


def list_resume_points(root: Path) -> list[str]:
    """Return each open build's resume marker. A load error is returned as text, not raised."""
    try:
        return [format_build_position(build) for build in read_open_builds(root)]
    except ScaffoldError as error:
        return [f"a build that cannot be read. {error}"]


def collect_build_facts(root: Path) -> list[BuildFact]:
    """Return the recorded decisions, and the gates that failed before they passed."""
    from scaffold.progress.run_history import find_fixed_gates

    try:
        builds = read_open_builds(root)
    except ScaffoldError:
        return []
    facts: list[BuildFact] = []
    for build in builds:
        facts += (_parse_decision_note(build, note) for note in build.progress.notes)
        for gate in find_fixed_gates(build):
            text = f"In {build.title}, gate {gate.id} ({gate.title}) failed before it passed."
            facts.append(BuildFact("lessons", text, "", build.checklist.path))
    return facts


def _parse_decision_note(build: Build, note: str) -> BuildFact:
    """Convert `note` to a decision, replacing its date and step prefix with the build's title."""
    note_dates = find_iso_dates(note[:14])
    text = re.sub(r"\A, *(?:(?:step|phase) [\w.]+: *)?", "", strip_date_prefix(note))
    day = str(note_dates[0]) if note_dates else ""
    return BuildFact("decisions", f"{text} ({build.title})", day, build.progress.path)
