"""Compare the four files with the seal. Ticks, notes and additions are not violations."""

from collections.abc import Iterator
from typing import NamedTuple

from scaffold.core.findings import Finding, RuleId, make_error
from scaffold.documents.build import Build
from scaffold.documents.models import StepStatus
from scaffold.markdown.inline import format_code_span
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.seal.canonical_fields import (
    CanonicalFields,
    canonicalize_gate,
    canonicalize_step,
)
from scaffold.progress.seal.model import Seal

ROW_DROPPED = RuleId("row-dropped")

_RESTORE_FIX = (
    "Restore the sealed version. If that version is wrong, run `scaffold block` and tell a person."
)
_RULE_BY_VIOLATION = {
    ("row", "changed"): RuleId("row-changed"),
    ("row", "removed"): RuleId("row-removed"),
    ("row", "dropped"): ROW_DROPPED,
    ("gate", "changed"): RuleId("gate-changed"),
    ("gate", "removed"): RuleId("gate-removed"),
    ("phase", "changed"): RuleId("dependency-changed"),
}


class SealViolation(NamedTuple):
    """A step or gate that differs from its sealed form."""

    subject: str  # row, gate or phase
    id: str
    change: str  # changed, removed or dropped
    before: CanonicalFields
    after: CanonicalFields
    path: str
    line: int | None
    reason: str = ""

    @property
    def summary(self) -> str:
        name = f"{'Step' if self.subject == 'row' else self.subject.capitalize()} {self.id}"
        if self.change != "changed":
            reason = f": {self.reason}" if self.reason else ""
            return f"{name} ({_summarize_fields(self.before)}) was {self.change}{reason}"
        differences = (
            f"{field} was {_format_value(self.before.get(field))}, now "
            f"{_format_value(self.after.get(field))}"
            for field in self.before | self.after
            if self.before.get(field) != self.after.get(field)
        )
        return f"{name} was changed: {'; '.join(differences)}"

    def to_finding(self, fix: str = _RESTORE_FIX) -> Finding:
        return make_error(
            _RULE_BY_VIOLATION[self.subject, self.change],
            f"{self.summary}.",
            self.path,
            self.line,
            fix=fix,
        )


def find_seal_violations(build: Build, seal: Seal | None) -> list[SealViolation]:
    """Return the steps, gates and dependencies that were changed or removed since `seal`."""
    finders = (_iter_step_violations, _iter_gate_violations, _iter_dependency_violations)
    return [violation for find in finders for violation in find(build, seal)] if seal else []


def find_unapproved_drops(build: Build, seal: Seal | None) -> list[SealViolation]:
    return [
        SealViolation(
            "row",
            step.id,
            "dropped",
            canonicalize_step(step),
            {},
            build.progress.path,
            step.line,
            step.reason,
        )
        for step in build.steps
        if step.status == StepStatus.DROPPED
        and not step.optional
        and not (seal and step.id in seal.dropped)
    ]


def has_work_started(build: Build, seal: Seal) -> bool:
    """Return whether a planned file has changed or a step with no sealed file is recorded."""
    document_paths = {document.path for document in build.documents.values()}
    if any(step.planned_path for step in build.steps):
        return True
    steps = (step for step in build.steps if not step.path or step.has_placeholder)
    return bool(
        set(DigestCache(build.root).find_changed_paths(seal.files)) - document_paths - {seal.source}
    ) or any(
        step.status in (StepStatus.WRITTEN, StepStatus.DONE) and step.id not in seal.inherited
        for step in steps
    )


def _iter_step_violations(build: Build, seal: Seal) -> Iterator[SealViolation]:
    path = build.progress.path
    for id, sealed_fields in seal.steps.items():
        if not (step := build.steps_by_id.get(id)):
            yield SealViolation("row", id, "removed", sealed_fields, {}, path, None)
        elif (current_fields := canonicalize_step(step)) != sealed_fields:
            yield SealViolation(
                "row", id, "changed", sealed_fields, current_fields, path, step.line
            )


def _iter_gate_violations(build: Build, seal: Seal) -> Iterator[SealViolation]:
    path = build.checklist.path
    for id, sealed_fields in seal.gates.items():
        if not (gate := build.gates_by_id.get(id)):
            yield SealViolation("gate", id, "removed", sealed_fields, {}, path, None)
        elif canonicalize_gate(gate) != sealed_fields:
            from scaffold.progress.seal.redaction import (
                canonicalize_redacted_gate,
                matches_recorded_gate,
            )

            if not matches_recorded_gate(gate, sealed_fields):
                current_fields = canonicalize_redacted_gate(gate)
                yield SealViolation(
                    "gate", id, "changed", sealed_fields, current_fields, path, gate.line
                )


def _iter_dependency_violations(build: Build, seal: Seal) -> Iterator[SealViolation]:
    if seal.dependencies is None or not (seal.dependencies or build.declared_dependencies):
        return
    sealed_phases = {fields["phase"] for fields in seal.steps.values()}
    for section in build.spec.phases:
        before, after = (
            {"phase": section.phase, "depends on": None if ids is None else ", ".join(sorted(ids))}
            for ids in (seal.dependencies.get(section.phase), section.depends_on)
        )
        if before != after and section.phase in sealed_phases:
            yield SealViolation(
                "phase", section.phase, "changed", before, after, build.spec.path, section.line
            )


def _summarize_fields(fields: CanonicalFields) -> str:
    if "path" in fields:
        return f"{fields.get('action')} {_format_value(fields['path'])}"
    return str(fields.get("task") or fields.get("claim") or _format_value(fields.get("command")))


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return " and ".join(map(_format_value, value))
    return (
        "not set" if value is None else format_code_span(str(value).replace("\n", " ⏎ ") or "none")
    )
