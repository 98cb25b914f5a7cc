"""The seal data that `status` needs, cached because a large seal is slow to load and compare."""

from typing import NamedTuple

from scaffold.core.findings import Finding
from scaffold.documents.build import SEAL_FILE_NAME, Build
from scaffold.progress.digest_cache import Digests
from scaffold.storage.cache import read_cache, write_cache
from scaffold.storage.files import read_regular_file
from scaffold.storage.project import get_build_local_name


class SealSummary(NamedTuple):
    files: Digests
    inherited: list[str]
    violations: list[Finding]


def read_seal_summary(build: Build) -> SealSummary | None:
    try:
        content = read_regular_file(
            build.root / build.get_state_path(SEAL_FILE_NAME), enforce_size_limit=True
        )
    except FileNotFoundError:
        return None
    step_keys = [
        (
            step.id,
            step.phase,
            step.action_label,
            step.planned_path or step.path,
            step.source,
            step.task,
        )
        for step in build.steps
    ]
    cache_name = get_build_local_name(build.name, "sealed")
    key = (content, build.checklist.text, build.declared_dependencies, step_keys)
    match read_cache(build.root, cache_name):
        case (cached_key, dict(files), list(inherited)) if cached_key == key:
            return SealSummary(files, inherited, [])
    from scaffold.progress.seal.diff import find_seal_violations
    from scaffold.progress.seal.model import read_seal

    if (seal := read_seal(build)) is None:
        return None
    violations = [violation.to_finding() for violation in find_seal_violations(build, seal)]
    if not violations:
        write_cache(build.root, cache_name, (key, seal.files, seal.inherited))
    return SealSummary(seal.files, seal.inherited, violations)
