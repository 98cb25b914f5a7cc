"""The local history of this checkout: each gate's last run and each recorded step's digest.

`status` uses it to distinguish proven, stale and claimed steps. `verify` ignores it.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from gates.models import GateOutcome, GateResult
from scaffold.documents.build import Build
from scaffold.documents.models import Gate
from scaffold.progress.digest_cache import DIGESTS_SCHEMA, Digests
from scaffold.progress.seal.canonical_fields import CanonicalFields, canonicalize_gate
from scaffold.storage.files import lock_directory, write_file
from scaffold.storage.project import get_build_local_name, get_local_directory, prepare_local_path
from scaffold.storage.schema import read_local_record

RUN_HISTORY_FILE_NAME = "evidence.json"
_RUN_SCHEMA = (str, float, float, dict, int, bool)
_HISTORY_SCHEMA = ({str: _RUN_SCHEMA}, [DIGESTS_SCHEMA], DIGESTS_SCHEMA)


class GateRunRecord(NamedTuple):
    """A gate's last run. The fields are stored in this order."""

    outcome: str
    timestamp: float
    seconds: float
    gate_fields: CanonicalFields  # The gate at the time of the run.
    digests_index: int  # Index into `RunHistory.digest_sets`, whose entries gates share.
    has_failed: bool  # This run or an earlier one failed.

    @property
    def passed(self) -> bool:
        return self.outcome == GateOutcome.PASSED


class RunHistory(NamedTuple):
    runs: dict[str, GateRunRecord]  # By gate id.
    digest_sets: list[Digests]
    step_digests: Digests  # The file digest of each step when it was recorded, by step id.

    def get_last_run(self, gate: Gate) -> GateRunRecord | None:
        """Return the last run of `gate`, or None if it has not run here in its current form."""
        run = self.runs.get(gate.id)
        return run if run and run.gate_fields == canonicalize_gate(gate) else None

    def add_run(
        self, gate: Gate, result: GateResult, timestamp: float, covered_digests: Digests
    ) -> None:
        if covered_digests not in self.digest_sets[-1:]:
            self.digest_sets.append(covered_digests)
        previous_run = self.runs.get(gate.id)
        has_failed = result.outcome is GateOutcome.FAILED or bool(
            previous_run and previous_run.has_failed
        )
        digests_index = len(self.digest_sets) - 1
        run = GateRunRecord(
            result.outcome,
            timestamp,
            result.seconds,
            canonicalize_gate(gate),
            digests_index,
            has_failed,
        )
        self.runs[gate.id] = run


def get_run_history_name(build: Build) -> str:
    """Return the history file's path relative to the local directory."""
    return get_build_local_name(build.name, RUN_HISTORY_FILE_NAME)


def read_run_history(build: Build) -> RunHistory:
    """Return the stored history, or an empty one if it is missing or corrupt."""
    path = get_local_directory(build.root) / get_run_history_name(build)
    if record := read_local_record(path, _HISTORY_SCHEMA):
        stored_runs, digest_sets, step_digests = record
        runs = {gate_id: GateRunRecord(*values) for gate_id, values in stored_runs.items()}
        if all(0 <= run.digests_index < len(digest_sets) for run in runs.values()):
            return RunHistory(runs, digest_sets, step_digests)
    return RunHistory({}, [], {})


@contextmanager
def update_run_history(build: Build) -> Iterator[RunHistory]:
    """Yield the history under the lock, then save it.

    Write errors are ignored, so that gates still run in a read-only project.
    """
    import json

    with lock_directory(build.root):
        history = read_run_history(build)
        yield history
        with suppress(OSError):
            path = prepare_local_path(build.root, get_run_history_name(build))
            text = json.dumps(_serialize_history(history), check_circular=False)
            write_file(path, text, durable=False)


def find_fixed_gates(build: Build) -> list[Gate]:
    """Return the gates that failed and later passed."""
    runs = read_run_history(build).runs
    return [
        gate for gate in build.gates if (run := runs.get(gate.id)) and run.passed and run.has_failed
    ]


def _serialize_history(history: RunHistory) -> list[Any]:
    """Return `history` as JSON data, without the digest sets that no run refers to."""
    used_indexes = sorted({run.digests_index for run in history.runs.values()})
    new_indexes = {old_index: new_index for new_index, old_index in enumerate(used_indexes)}
    runs = {
        gate_id: [
            run.outcome,
            run.timestamp,
            run.seconds,
            run.gate_fields,
            new_indexes[run.digests_index],
            run.has_failed,
        ]
        for gate_id, run in history.runs.items()
    }
    return [runs, [history.digest_sets[index] for index in used_indexes], history.step_digests]
