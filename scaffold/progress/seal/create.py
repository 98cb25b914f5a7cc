"""Create a seal, and update one from the four files."""

from collections.abc import Iterable

from scaffold.core.secrets import redact_secrets
from scaffold.documents.build import Build
from scaffold.documents.models import Step, StepStatus
from scaffold.progress.digest_cache import DigestCache, Digests
from scaffold.progress.seal.canonical_fields import canonicalize_step
from scaffold.progress.seal.model import Seal
from scaffold.progress.seal.redaction import canonicalize_redacted_gate
from scaffold.progress.tree_digests import read_commit_digests, snapshot_uncommitted_files
from scaffold.storage.git import resolve_commit
from scaffold.storage.records import format_current_timestamp


def create_seal(build: Build) -> Seal:
    """Seal `build` with the current working tree as its baseline."""
    base = resolve_commit(build.root)
    seal = _create_empty_seal(base)._replace(
        files=DigestCache(build.root).get_digests(build.steps_by_path),
        uncommitted=snapshot_uncommitted_files(build.root),
        inherited=[step.id for step in build.steps if step.status == StepStatus.WRITTEN],
    )
    return update_seal(build, seal)


def create_seal_from_commit(build: Build, base: str) -> Seal:
    """Seal documents written without scaffold, with commit `base` as the baseline."""
    return update_seal(build, _create_empty_seal(base))


def update_seal(build: Build, seal: Seal) -> Seal:
    """Return `seal` with the current steps and gates of `build`. Drops are approved separately."""
    gates = {gate.id: canonicalize_redacted_gate(gate) for gate in build.gates}
    planned_paths = {path for step in build.steps for path in step.paths}
    updated_seal = add_steps_to_seal(build, seal._replace(steps={}, intents={}), build.steps)
    return updated_seal._replace(
        gates=gates,
        dependencies={phase: sorted(ids) for phase, ids in build.declared_dependencies.items()},
        files={
            path: digest for path, digest in updated_seal.files.items() if path in planned_paths
        },
        waived=sorted({*seal.waived, *(seal.files.keys() - planned_paths)}),
        retired={
            "rows": sorted(
                {*seal.retired.get("rows", ()), *(seal.steps.keys() - updated_seal.steps)}
            ),
            "gates": sorted({*seal.retired.get("gates", ()), *(seal.gates.keys() - gates)}),
        },
    )


def add_steps_to_seal(build: Build, seal: Seal, steps: Iterable[Step]) -> Seal:
    """Return `seal` with `steps` added and nothing else changed."""
    steps = list(steps)
    planned_steps = ((step.id, build.find_planned_step(step)) for step in steps)
    return seal._replace(
        steps=seal.steps | {step.id: canonicalize_step(step) for step in steps},
        intents=seal.intents
        | {id: redact_secrets(step.text) for id, step in planned_steps if step},
        files=seal.files
        | find_baseline_digests(build, seal, [path for step in steps for path in step.paths]),
    )


def find_baseline_digests(build: Build, seal: Seal, paths: Iterable[str]) -> Digests:
    """Return the digests before the work of the `paths` that `seal` lacks, where git has them."""
    unsealed_paths = [path for path in dict.fromkeys(paths) if path not in seal.files]
    base = resolve_commit(build.root, seal.base) if unsealed_paths and seal.base else None
    if not base:
        return {path: seal.uncommitted[path] for path in unsealed_paths if path in seal.uncommitted}
    base_digests = read_commit_digests(build.root, base)
    return {path: seal.uncommitted.get(path, base_digests.get(path)) for path in unsealed_paths}


def _create_empty_seal(base: str | None) -> Seal:
    return Seal(
        created=format_current_timestamp(),
        base=base,
        steps={},
        gates={},
        files={},
        uncommitted={},
        intents={},
        inherited=[],
        dropped=[],
        waived=[],
        formatting={},
        retired={},
        amendments=[],
        source=None,
        source_digest=None,
        detects_project_gates=False,
        plan={},
    )
