"""Draft a plan with a model, audit and repair it, then list its gaps in a separate call."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding
from scaffold.core.text import pluralize
from scaffold.llm.client import ModelClient
from scaffold.plan.json_parser import format_validation_errors
from scaffold.plan.llm_schema import DraftPlan, PlanGaps
from scaffold.plan.markdown_parser.gates.commands import find_command_rejection
from scaffold.plan.models import Plan, Unplaced
from scaffold.plan.project_gates import detect_project_gates
from scaffold.storage.git import list_project_files
from scaffold.templates import render_template

MAX_REPAIR_ATTEMPTS = 2
_MAX_LISTED_FILES = 3000


class DraftResult(NamedTuple):
    plan: Plan
    gaps: list[str] | None  # None if the request for gaps failed.


class _DraftAttempt(NamedTuple):
    draft: DraftPlan
    plan: Plan | None  # None when the draft is not a valid plan.
    errors: list[str]


class PlanDrafter(NamedTuple):
    root: Path
    model: ModelClient
    audit: Callable[[Plan], list[Finding]]
    on_progress: Callable[[str], None]

    def draft_plan(self, text: str) -> DraftResult:
        files = list_project_files(self.root)
        listed_files = _select_relevant_files(files, text)
        self.on_progress(
            f"Sending {len(text):,} characters with secrets redacted, "
            f"{pluralize(len(listed_files), 'file name')} and the project's test commands "
            f"to {self.model.destination}."
        )
        file_variables = {"files": listed_files, "unlisted": len(files) - len(listed_files)}
        detected_gates = [
            gate.model_dump() for gate in detect_project_gates(self.root, listed_files)
        ]
        prompt = self._render_prompt(
            "material.md", source=text, tooling=detected_gates, **file_variables
        )
        best_attempt = self._repair_draft(self._request_draft(prompt), prompt)
        if not best_attempt.plan:
            raise ScaffoldError(
                f"The model returned no valid plan: {'; '.join(best_attempt.errors[:3])}.",
                fix="Try again, or write the plan as phases that name their files.",
            )
        return DraftResult(best_attempt.plan, self._request_gaps(text, best_attempt.draft))

    def _request_draft(self, prompt: str) -> _DraftAttempt:
        draft = self.model.request_reply(self._render_prompt("draft.md"), prompt, DraftPlan)
        if not any(phase.steps for phase in draft.phases):
            return _DraftAttempt(draft, None, ["the plan has no steps"])
        try:
            plan = _remove_unsafe_gates(draft.to_plan())
            errors = [finding for finding in self.audit(plan) if finding.severity == "error"]
        except ValidationError as validation_error:
            return _DraftAttempt(draft, None, format_validation_errors(validation_error))
        except ScaffoldError as scaffold_error:
            return _DraftAttempt(draft, None, [str(scaffold_error).rstrip(".")])
        unsafe_gate_errors = [
            f"`{gate.text}` cannot be a gate: {gate.reason}." for gate in plan.unplaced
        ]
        return _DraftAttempt(
            draft, plan, unsafe_gate_errors + [f"{error.message} {error.fix}" for error in errors]
        )

    def _repair_draft(self, best_attempt: _DraftAttempt, base_prompt: str) -> _DraftAttempt:
        """Return the attempt with the fewest errors. A failed repair keeps a usable draft."""
        if not best_attempt.draft.phases:
            fix = "Decide what to build and which files change, then try again."
            raise ScaffoldError("The model found nothing to build in the source.", fix=fix)
        for attempt_number in range(1, MAX_REPAIR_ATTEMPTS + 1):
            if not best_attempt.errors:
                break
            problem_count = pluralize(len(best_attempt.errors), "problem")
            attempt_label = f"{attempt_number} of {MAX_REPAIR_ATTEMPTS}"
            self.on_progress(f"Asking the model to repair {problem_count} ({attempt_label}).")
            repair_prompt = self._render_prompt(
                "repair.md", plan=best_attempt.draft.model_dump_json(), problems=best_attempt.errors
            )
            try:
                attempt = self._request_draft(base_prompt + repair_prompt)
            except ScaffoldError as error:
                if not best_attempt.plan:
                    raise
                self.on_progress(f"The repair request failed; keeping the draft. {error.message}")
                break
            best_attempt = min(attempt, best_attempt, key=_rank_attempt)
        return best_attempt

    def _request_gaps(self, text: str, draft: DraftPlan) -> list[str] | None:
        self.on_progress("Asking the model, in a separate request, what the plan omits.")
        prompt = self._render_prompt("compare.md", source=text, plan=draft.model_dump_json())
        try:
            return self.model.request_reply(self._render_prompt("gaps.md"), prompt, PlanGaps).gaps
        except ScaffoldError as error:
            self.on_progress(f"The request for omissions failed. {error.message}")
            return None

    def _render_prompt(self, template: str, **values: object) -> str:
        return render_template(self.root, f"model/{template}", **values)


def _remove_unsafe_gates(plan: Plan) -> Plan:
    """Move each gate with a command that the markdown parser would reject to `plan.unplaced`."""
    for gates in (*(phase.gates for phase in plan.phases), plan.final_gates):
        rejections = [(gate, find_command_rejection(gate.command)) for gate in gates]
        plan.unplaced += [
            Unplaced(text=gate.command, reason=reason) for gate, reason in rejections if reason
        ]
        gates[:] = [gate for gate, reason in rejections if not reason]
    return plan


def _rank_attempt(attempt: _DraftAttempt) -> tuple[bool, int]:
    return attempt.plan is None, len(attempt.errors)


def _select_relevant_files(files: Sequence[str], text: str) -> list[str]:
    """Limit `files`, preferring those that `text` names and then the shallowest."""
    mentioned_names = {word.rstrip(".") for word in re.findall(r"[\w.-]+", text)}
    ranked = sorted(
        files, key=lambda path: (path.rpartition("/")[2] not in mentioned_names, path.count("/"))
    )
    return sorted(ranked[:_MAX_LISTED_FILES])
