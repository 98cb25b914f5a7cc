"""The `plan-approved` hook: context for an agent whose plan-mode plan was just approved."""

from pathlib import Path

from scaffold.documents.loader import find_build_locations
from scaffold.install.hook_log import is_scaffold_project

# These are not templates, because importing Jinja would dominate the hook's run time.
_SCAFFOLD_PLAN_INSTRUCTION = (
    "The plan is approved. Before you write any code, scaffold it with the scaffold-plan skill: "
    "write it out as phases, files and gates, and hand it to `scaffold plan`. "
    "Skip this only if the user has said to."
)
_OPEN_BUILDS_INSTRUCTION = (
    "If the plan only carries out steps of a build that is open ({names}), "
    "do not scaffold it again: go on with `scaffold next`."
)


def build_plan_approved_context(root: Path) -> str:
    """Return the instruction to scaffold the plan, or "" if the project does not use scaffold."""
    if build_names := [
        location.name for location in find_build_locations(root) if not location.is_closed
    ]:
        return (
            f"{_SCAFFOLD_PLAN_INSTRUCTION} "
            f"{_OPEN_BUILDS_INSTRUCTION.format(names=', '.join(build_names))}"
        )
    return _SCAFFOLD_PLAN_INSTRUCTION if is_scaffold_project(root) else ""
