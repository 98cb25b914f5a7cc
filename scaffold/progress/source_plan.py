"""The file actions in a build's source plan, which BUILD must preserve."""

from typing import Any, NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.progress.seal.model import Seal
from scaffold.storage.digests import hash_plan
from scaffold.storage.project import is_inside_project


class SourceAction(NamedTuple):
    action: str
    path: str
    line: int | None


def list_source_actions(build: Build, seal: Seal) -> list[SourceAction]:
    """Return the actions of the source file if it was edited, else those of the sealed copy."""
    return [
        SourceAction(step["action"], step["path"], step.get("line"))
        for phase in (_reload_edited_source(build, seal) or seal.plan).get("phases", ())
        for step in phase.get("steps", ())
        if step.get("path")
    ]


def _reload_edited_source(build: Build, seal: Seal) -> dict[str, Any] | None:
    if not seal.source or not is_inside_project(build.root, seal.source):
        return None
    source = build.root / seal.source
    if hash_plan(source) in (None, seal.source_digest):
        return None
    from scaffold.plan.loader import load_plan_offline
    from scaffold.plan.normalize import normalize_plan_paths

    try:
        plan = normalize_plan_paths(load_plan_offline(build.root, source, seal.files), build.root)
    except ScaffoldError:
        return None
    return plan.model_dump()
