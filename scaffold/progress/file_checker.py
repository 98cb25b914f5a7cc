"""Check that a step's file matches its planned action."""

from typing import Protocol

from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import Step, StepStatus
from scaffold.markdown.inline import format_code_span
from scaffold.progress.digest_cache import DigestCache, Digests
from scaffold.progress.run_history import RunHistory

_UNKNOWN_DIGEST = "unknown"  # Matches no digest, so only the file's existence is checked.


class SealedFiles(Protocol):
    """The seal fields that describe the files before the work."""

    @property
    def files(self) -> Digests: ...

    @property
    def inherited(self) -> list[str]: ...


class StepFileChecker:
    def __init__(
        self, build: Build, seal: SealedFiles | None, history: RunHistory, digest_cache: DigestCache
    ) -> None:
        self._build = build
        self._sealed_digests = seal.files if seal else {}
        self._inherited_ids = set(seal.inherited if seal else ())
        self._recorded_digests = history.step_digests
        self._digest_cache = digest_cache
        self._step_order_cache: dict[str, tuple[dict[int, int], int]] = {}

    def find_mismatch(self, step: Step) -> str | None:
        """Return why the file of `step` does not match the plan, or None.

        A path that a later recorded step also changes is checked against that step instead.
        """
        reason = self._find_unmet_action(step)
        return None if reason and self.is_skipped(step) else reason

    def is_skipped(self, step: Step) -> bool:
        """Return whether `step` is optional and its action was not even begun."""
        if not step.optional or not self._find_unmet_action(step):
            return False
        prior_digests = {step.path: self._get_prior_digest(step)}
        if step.source and self._build.steps_by_path[step.source][0] == step:
            prior_digests[step.source] = self._sealed_digests.get(step.source, _UNKNOWN_DIGEST)
        return all(
            digest == _UNKNOWN_DIGEST
            or (digest is None) == (self._digest_cache.get_digest(path) is None)
            for path, digest in prior_digests.items()
        )

    def _find_unmet_action(self, step: Step) -> str | None:
        if not step.path:
            return None
        if (
            step.source
            and self._is_still_present(step.source)
            and not self._is_superseded(step, step.source)
        ):
            return f"{format_code_span(step.source)} still exists"
        if self._is_superseded(step, step.path):
            return None
        if step.action == StepAction.DELETE:
            return (
                f"{format_code_span(step.path)} still exists"
                if self._is_still_present(step.path)
                else None
            )
        digest = self._digest_cache.get_digest(step.path)
        if digest is None:
            return f"{format_code_span(step.path)} does not exist"
        if step.action != StepAction.RENAME and self._is_unchanged(step):
            previous = self._find_previous_step(step)
            since = f"step {previous.id}" if previous else "the plan was sealed"
            return f"{format_code_span(step.path)} has not changed since {since}"
        return None

    def appears_complete(self, step: Step) -> bool:
        """Return whether the file of the unrecorded `step` already matches the plan."""
        if not step.path or self._matches_sealed_digest(step.path) or self._find_unmet_action(step):
            return False
        steps = self._build.steps_by_path[step.path]
        is_first_open = (
            next(candidate for candidate in steps if candidate == step or not candidate.is_recorded)
            == step
        )
        return is_first_open and (
            step.action != StepAction.MODIFY or self._get_prior_digest(step) != _UNKNOWN_DIGEST
        )

    def _is_unchanged(self, step: Step) -> bool:
        prior_digest = self._get_prior_digest(step)
        if prior_digest == _UNKNOWN_DIGEST or not self._digest_cache.matches_digest(
            step.path, prior_digest
        ):
            return False
        if not (self._build.root / step.path).is_symlink():
            return True
        from scaffold.progress.seal.model import read_seal
        from scaffold.progress.symlinks import has_target_changed

        seal = read_seal(self._build)
        return not (seal and has_target_changed(self._build, seal, step.path, self._digest_cache))

    def _is_still_present(self, path: str) -> bool:
        return self._digest_cache.get_digest(path) is not None and not self._build.is_path_replaced(
            path
        )

    def _matches_sealed_digest(self, path: str) -> bool:
        return self._digest_cache.get_digest(path) == self._sealed_digests.get(
            path, _UNKNOWN_DIGEST
        )

    def _get_prior_digest(self, step: Step) -> str | None:
        if step.id in self._inherited_ids:
            return _UNKNOWN_DIGEST
        if previous := self._find_previous_step(step):
            return self._recorded_digests.get(previous.id, _UNKNOWN_DIGEST)
        return self._sealed_digests.get(step.path, _UNKNOWN_DIGEST)

    def _find_previous_step(self, step: Step) -> Step | None:
        """Return the last recorded step for the same path in an earlier phase."""
        steps = self._build.steps_by_path[step.path]
        if len(steps) == 1:
            return None
        earlier_steps = (
            steps[index] for index in reversed(range(self._get_step_order(step.path)[0][step.line]))
        )
        return next(
            (
                candidate
                for candidate in earlier_steps
                if candidate.phase != step.phase and candidate.is_recorded
            ),
            None,
        )

    def _is_superseded(self, step: Step, path: str) -> bool:
        return (
            len(self._build.steps_by_path[path]) > 1 and self._get_step_order(path)[1] > step.line
        )

    def _may_be_skipped(self, step: Step, path: str) -> bool:
        """Return whether `step` is optional, unless it has evidently removed `path`."""
        removes_path = step.action == StepAction.DELETE or step.source == path
        return step.optional and not (removes_path and self._digest_cache.get_digest(path) is None)

    def _get_step_order(self, path: str) -> tuple[dict[int, int], int]:
        """Return the index of each step of `path` by line, and the last recorded step's line."""
        if path not in self._step_order_cache:
            steps = self._build.steps_by_path[path]
            recorded_lines = (
                step.line
                for step in steps
                if step.status in (StepStatus.WRITTEN, StepStatus.DONE)
                and not self._may_be_skipped(step, path)
            )
            index_by_line = {step.line: index for index, step in enumerate(steps)}
            self._step_order_cache[path] = index_by_line, max(recorded_lines, default=0)
        return self._step_order_cache[path]
