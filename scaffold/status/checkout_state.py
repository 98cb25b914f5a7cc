"""Gate states in this checkout, and mismatches between step statuses and files."""

from functools import cached_property
from typing import NamedTuple

from gates.models import GateOutcome
from scaffold.core.findings import Finding, RuleId, make_error
from scaffold.core.kinds import GateKind
from scaffold.documents.build import Build
from scaffold.documents.models import FINAL_PHASE, Gate, Step, StepStatus
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.file_checker import StepFileChecker
from scaffold.progress.resume_point import check_resume_marker, find_current_step
from scaffold.progress.run_history import read_run_history
from scaffold.status.seal_cache import read_seal_summary

FALSE_TICK = RuleId("false-tick")
UNKNOWN_STATUS = RuleId("unknown-status")

_FAILURE_OUTCOMES = (GateOutcome.FAILED, GateOutcome.TIMED_OUT, GateOutcome.BROKEN)


class GateState(NamedTuple):
    id: str
    outcome: str  # An Outcome, `expired` or `not run`.
    stale: bool = False
    timestamp: float | None = None  # When it last ran, in seconds since the epoch.


class CheckoutState:
    def __init__(self, build: Build) -> None:
        self._build = build
        self._digest_cache = DigestCache(build.root, persistent=True)
        self.seal_summary = read_seal_summary(build)
        self.history = read_run_history(build)
        file_checker = StepFileChecker(build, self.seal_summary, self.history, self._digest_cache)
        ticked_steps = (step for step in build.steps if step.status == "[x]")
        self.false_tick_reasons = {
            step.id: reason for step in ticked_steps if (reason := file_checker.find_mismatch(step))
        }
        self.skipped_step_ids = {
            step.id
            for step in build.steps
            if step.status == "[x]" and file_checker.is_skipped(step)
        }
        self.unticked_steps = [
            step
            for step in build.steps
            if step.status == "[ ]" and file_checker.appears_complete(step)
        ]
        self.blocked_steps = [step for step in build.steps if step.status == "[!]"]
        self._digest_cache.save()

    def collect_findings(self) -> list[Finding]:
        build = self._build
        return [
            *check_resume_marker(build),
            *check_unknown_statuses(build),
            *(self.seal_summary.violations if self.seal_summary else ()),
            *(
                _make_false_tick_error(build, build.steps_by_id[id], reason)
                for id, reason in self.false_tick_reasons.items()
            ),
        ]

    def get_gate_state(self, gate: Gate) -> GateState:
        run = self.history.runs.get(gate.id)
        if gate.id not in self._build.steps_by_gate_id:
            return GateState(gate.id, "expired", timestamp=run and run.timestamp)
        if gate.kind == GateKind.MANUAL:
            from scaffold.progress.signoffs import has_valid_signoff

            is_signed_off = has_valid_signoff(self._build, gate, self._digest_cache)
            return GateState(
                gate.id,
                GateOutcome.PASSED if is_signed_off else GateOutcome.AWAITING,
                timestamp=run and run.timestamp,
            )
        if not run:
            return GateState(gate.id, "not run")
        changed_paths = self._changed_path_sets[run.digests_index]
        if changed_paths and run.passed and gate.phase != FINAL_PHASE:
            changed_paths = self._exclude_later_edits(gate, changed_paths)
        is_stale = bool(changed_paths) or not self.history.get_last_run(gate)
        return GateState(gate.id, run.outcome, is_stale, run.timestamp)

    def list_failing_gates(self) -> list[Gate]:
        """Return the unexpired gates whose last run, in their current form, did not pass.

        A gate whose steps are all still to do is expected to fail, and is omitted.
        """
        build, runs = self._build, self.history.runs
        return [
            gate
            for gate in build.gates
            if (run := runs.get(gate.id))
            and run.outcome in _FAILURE_OUTCOMES
            and gate.id in build.steps_by_gate_id
            and any(
                step.status != StepStatus.TODO
                for step in build.steps_by_gate_id[gate.id] or build.steps
            )
            and self.history.get_last_run(gate)
        ]

    def _exclude_later_edits(self, gate: Gate, paths: list[str]) -> list[str]:
        """Omit the `paths` that a later, started phase changes, since its own gates judge them."""
        build = self._build
        last_line = max((step.line for step in build.steps_by_gate_id[gate.id]), default=0)
        return [
            path
            for path in paths
            if not any(
                step.line > last_line and step.phase in self._started_phases
                for step in build.steps_by_path.get(path, ())
            )
        ]

    @cached_property
    def _started_phases(self) -> set[str]:
        steps = (step for step in self._build.steps if step.status not in ("[ ]", "[-]"))
        return {step.phase for step in (*steps, find_current_step(self._build)) if step}

    @cached_property
    def _changed_path_sets(self) -> list[list[str]]:
        return [
            self._digest_cache.find_changed_paths(covered_digests)
            for covered_digests in self.history.digest_sets
        ]


def check_unknown_statuses(build: Build) -> list[Finding]:
    valid_statuses = {status.value for status in StepStatus}
    fix = "Write one of [ ], [~], [x], [!] or [-]. Until then it counts as unfinished."
    return [
        make_error(
            UNKNOWN_STATUS,
            f"Step {step.id} has the status {step.status!r}.",
            build.progress.path,
            step.line,
            fix=fix,
        )
        for step in build.steps
        if step.status not in valid_statuses
    ]


def _make_false_tick_error(build: Build, step: Step, reason: str) -> Finding:
    fix = f"Do the work, then run `scaffold done {step.id}`."
    message = f"Step {step.id} is ticked, but {reason}."
    return make_error(FALSE_TICK, message, build.progress.path, step.line, fix=fix)
