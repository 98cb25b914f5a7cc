"""Shell completion of step ids, gate ids, phase ids and build names."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import typer

from scaffold.core.errors import ScaffoldError

if TYPE_CHECKING:
    from scaffold.documents.build import Build

Completions = list[tuple[str, str]]  # (value, description)


def complete_build_names() -> Completions:
    from scaffold.documents.loader import find_build_locations
    from scaffold.storage.project import find_project_root

    with suppress(ScaffoldError, OSError):
        build_locations = find_build_locations(find_project_root())
        return _sanitize_completions(
            (location.name, location.paths["PROGRESS"]) for location in build_locations
        )
    return []


def complete_step_ids(context: typer.Context) -> Completions:
    return _complete_from_build(
        context, lambda build: ((step.id, step.summary) for step in build.steps)
    )


def complete_gate_ids(context: typer.Context) -> Completions:
    return _complete_from_build(
        context, lambda build: ((gate.id, gate.title) for gate in build.gates)
    )


def complete_phase_ids(context: typer.Context) -> Completions:
    return _complete_from_build(
        context, lambda build: ((section.phase, section.title) for section in build.progress.phases)
    )


def _complete_from_build(
    context: typer.Context, get_completions: Callable[["Build"], Iterable[tuple[str, str]]]
) -> Completions:
    """Apply `get_completions` to the selected build. Return none if it cannot be read."""
    from scaffold.documents.loader import locate_current_build, read_build

    with suppress(ScaffoldError, OSError):
        return _sanitize_completions(
            get_completions(read_build(locate_current_build(_get_plan_option(context))))
        )
    return []


def _get_plan_option(context: typer.Context) -> str | None:
    """Return the value of `--plan`. `context.params` is keyed by Python parameter name."""
    names = (option.name for option in context.command.params if "--plan" in option.opts)
    return context.params.get(next(names, None) or "")


def _sanitize_completions(completions: Iterable[tuple[str, str]]) -> Completions:
    """Drop values with shell metacharacters, and strip those characters from descriptions.

    Shells evaluate completions, and these come from the files of an untrusted repository.
    """
    unsafe_pattern = r"[^\w./ -]"
    return [
        (value, re.sub(unsafe_pattern, "", description))
        for value, description in completions
        if not re.search(unsafe_pattern, value)
    ]
