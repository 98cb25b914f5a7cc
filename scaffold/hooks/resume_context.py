"""Summarize the open builds for a new agent session. Imported only on a cache miss."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.loader import find_build_error, read_open_builds
from scaffold.hooks.build_claims import collect_claims_by_build
from scaffold.progress.resume_point import format_build_position, format_resume_pointer
from scaffold.render.next_step import format_next_step
from scaffold.render.style import join_paragraphs
from scaffold.status.cache_dependencies import iter_status_dependencies
from scaffold.status.next_step import build_next_step

_MAX_LISTED_BUILDS = 10
_RESUME_INTRODUCTION = (
    "This project has a scaffold build in progress. If you are asked to work on it, go on from "
    "here; `scaffold next` prints this again."
)


def compute_resume_context(root: Path) -> tuple[dict[str, Any], Iterable[str]]:
    """Return the resume text with each build's claims and position, and their source paths."""
    builds = read_open_builds(root)
    resume_context = {
        "text": _format_open_builds(builds),
        "claims": collect_claims_by_build(builds),
        "positions": [format_build_position(build) for build in builds],
    }
    return resume_context, iter_status_dependencies(root, builds) if builds else ()


def _format_open_builds(builds: list[Build]) -> str:
    unfinished_builds = [
        open_build
        for open_build in builds
        if not open_build.steps or not all(step.is_closed for step in open_build.steps)
    ]
    match unfinished_builds or builds:
        case []:
            return ""
        case [build]:
            return _format_single_build(build)
        case listed_builds:
            position_lines = (
                f"- {open_build.name}: {format_resume_pointer(open_build)}"
                for open_build in listed_builds[:_MAX_LISTED_BUILDS]
            )
            advice = "Several scaffold builds are open. For one, run `scaffold next --plan NAME`."
            return "\n".join((advice, *position_lines))


def _format_single_build(build: Build) -> str:
    try:
        if parse_error := find_build_error(build):
            raise parse_error
        return join_paragraphs(_RESUME_INTRODUCTION, format_next_step(build_next_step(build)))
    except ScaffoldError as error:
        return f"This project's scaffold build, {build.name}, cannot be read. {error}"
