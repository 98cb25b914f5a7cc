"""The `done` operation as front ends call it: `complete_steps`, plus checks shared with `verify`.

Those checks are slow to import, so each is loaded only when it applies.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gates.models import GateOutcome
from scaffold.documents.build import Build
from scaffold.documents.loader import reload_build
from scaffold.progress.complete import CompletionResult, complete_steps
from scaffold.progress.gate_runner import GateObserver
from scaffold.progress.seal.model import Seal, read_seal
from scaffold.progress.step_selection import resolve_steps


def record_steps(
    build: Build,
    step_names: Sequence[str] = (),
    *,
    phase: str | None = None,
    jobs: int = 1,
    observer: GateObserver | None = None,
    seal: Seal | None = None,
    actual_path: str | None = None,
    environment: Mapping[str, str] | None = None,
) -> CompletionResult:
    """Complete the selected steps, and add the static findings of each phase that they finish.

    See `complete_steps` for the parameters. The findings do not affect the result's `ok`.
    """
    seal, steps = seal or read_seal(build), resolve_steps(build, step_names, phase)
    upstream_paths: set[str] = set()
    if seal and seal.base and _may_have_upstream_commits(build.root, seal.base):
        from scaffold.verify.phase_findings import find_upstream_only_paths

        upstream_paths = find_upstream_only_paths(build, seal, steps)
    result = complete_steps(
        build,
        step_names,
        phase=phase,
        jobs=jobs,
        observer=observer,
        seal=seal,
        actual_path=actual_path,
        upstream_paths=upstream_paths,
        environment=environment,
    )
    has_failed_gate = any(
        not run.passed and run.result.outcome is not GateOutcome.AWAITING for run in result.runs
    )
    if seal is None or not result.recorded_phases or result.violations or has_failed_gate:
        return result
    from scaffold.verify.phase_findings import find_phase_findings

    findings = find_phase_findings(reload_build(build), seal, result.recorded_phases)
    return result._replace(findings=findings)


def _may_have_upstream_commits(root: Path, base: str) -> bool:
    """Return False if the reflog shows that only local commits have moved HEAD since `base`.

    Reading the reflog is much faster than starting git.
    """
    try:
        reflog = (root / ".git/logs/HEAD").read_bytes()
    except OSError:
        return True
    _, base_entry, later_text = reflog.partition(f" {base} ".encode())
    if not base_entry or (root / ".git/MERGE_HEAD").exists():
        return True
    # An entry is `OLD_COMMIT NEW_COMMIT IDENTITY<tab>ACTION: MESSAGE`.
    return any(
        b"\tcommit: " not in entry and len(set(entry.split()[:2])) > 1
        for entry in later_text.split(b"\n")[1:]
    )
