"""A build's claims: the ids of its completed steps and the messages of its seal violations."""

from collections.abc import Iterable

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.loader import find_build_error
from scaffold.documents.models import StepStatus
from scaffold.status.seal_cache import read_seal_summary


def _collect_done_step_ids(build: Build) -> set[str]:

    return {step.id for step in build.steps if step.status == StepStatus.DONE}


def _collect_violation_messages(build: Build) -> set[str]:
    """Return the violation messages. Each quotes its change, so a second edit is a new claim."""
    seal_state = read_seal_summary(build)
    return {finding.message for finding in seal_state.violations} if seal_state else set()


def collect_claims_by_build(builds: Iterable[Build]) -> dict[str, set[str] | None]:
    return {build.name: collect_claims(build) for build in builds}


def collect_claims(build: Build) -> set[str] | None:
    """Return the claims of `build`, or None if it cannot be read."""
    try:
        return (
            None
            if find_build_error(build)
            else _collect_done_step_ids(build) | _collect_violation_messages(build)
        )
    except ScaffoldError:
        return None
