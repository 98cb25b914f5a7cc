"""The `review` operation: three critics examine a spec, and `--fix` revises it."""

import difflib
import os
import re
import threading
from collections.abc import Callable

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding, RuleId, has_errors, sort_findings
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import pluralize
from scaffold.markdown.lines import split_lines
from scaffold.review.critics import CriticBackend
from scaffold.review.excerpts import CodeExcerpts, select_code_excerpts
from scaffold.review.models import REVIEW_PERSPECTIVES, Critique, Objection, ReviewResult, Revision
from scaffold.review.revision import apply_revision, back_up_spec, save_revised_spec
from scaffold.review.sessions import forbid_file_changes, request_replies
from scaffold.review.spec import ReviewSpec
from scaffold.templates import render_template


def review_spec(
    spec: ReviewSpec,
    backend: CriticBackend,
    on_message: Callable[[str], None],
    *,
    fix: bool = False,
    passes: int = 3,
) -> ReviewResult:
    """Review `spec` and, if `fix` is set, revise it, for at most `passes` review passes.

    The last action is always a review pass, so the findings describe the final text.
    """
    if fix and spec.build and not spec.is_build:
        message = f"--fix revises a spec, but {spec.path} is a build's record."
        raise ScaffoldError(message, fix=f"Review {spec.build.spec.path}.", path=spec.path)
    reviewer = _SpecReviewer(spec, backend, on_message)
    reviewer.run_pass()
    try:
        stop_reason, was_aborted = reviewer.revise_until_clean(passes) if fix else "", False
    except ScaffoldError as error:
        stop_reason, was_aborted = str(error), True
    return ReviewResult(
        ok=not (was_aborted or reviewer.decisions or has_errors(reviewer.findings)),
        path=spec.path,
        findings=sort_findings(reviewer.findings),
        decisions=list({decision.message: decision for decision in reviewer.decisions}.values()),
        pass_count=reviewer.pass_count,
        diff=_format_spec_diff(spec, reviewer.spec),
        backup_path=reviewer.backup_path,
        stop_reason=stop_reason,
        affected_build=spec.derived_build_name if reviewer.backup_path else None,
        is_build=spec.build is not None,
        spend=backend.spend,
    )


class _SpecReviewer:
    def __init__(
        self, spec: ReviewSpec, backend: CriticBackend, on_message: Callable[[str], None]
    ) -> None:
        self._backend = backend
        self._on_message = on_message
        self._excerpts = None if backend.reads_files else select_code_excerpts(spec)
        self.spec = spec
        self.findings: list[Finding] = []
        self.decisions: list[Finding] = []
        self.pass_count = 0
        self.backup_path: str | None = None

    def run_pass(self) -> None:
        name = redact_secrets(self._backend.name)
        self._on_message(
            f"Pass {self.pass_count + 1}: three critics are reading {self.spec.path} ({name})."
        )
        objections = [objection for critique in self._collect_critiques() for objection in critique]
        self.findings = [
            finding for objection, finding in objections if not objection.changes_shape
        ]
        self.decisions += [finding for objection, finding in objections if objection.changes_shape]
        self.pass_count += 1

    def revise_until_clean(self, max_passes: int) -> str:
        """Alternate revisions and passes until one is clean.

        Return the reason if none was, else "".
        """
        while self.findings and self.pass_count < max_passes:
            if not self._revise_spec():
                return "The reviser made no edit that could be applied."
            self.run_pass()
        return f"No pass was clean within {max_passes}." if has_errors(self.findings) else ""

    def _revise_spec(self) -> bool:
        self._on_message(f"Revising for {pluralize(len(self.findings), 'finding')}.")
        prompt = self._render_prompt(
            "revise", findings=list(map(_build_finding_variables, self.findings))
        )
        with forbid_file_changes(self.spec, self._backend):
            revision = self._backend.request_reply(prompt, Revision, threading.Event())
        revised_spec, decisions = apply_revision(self.spec, revision)
        self.decisions += decisions
        if revised_spec.text == self.spec.text:
            return False
        if not self.backup_path:
            self.backup_path = back_up_spec(self.spec)
            self._on_message(f"The original spec is saved in {self.backup_path}.")
        save_revised_spec(self.spec, revised_spec)
        self.spec = revised_spec
        return True

    def _collect_critiques(self) -> list[list[tuple[Objection, Finding]]]:
        def report_reply(perspective: str, reply: Critique) -> None:
            self._on_message(f"  {perspective}: {pluralize(len(reply.findings), 'finding')}")

        prompts = {
            perspective: self._render_prompt("critic", lens=perspective)
            for perspective in REVIEW_PERSPECTIVES
        }
        critiques = request_replies(self.spec, self._backend, prompts, Critique, report_reply)
        return [
            [
                (objection, _convert_objection(self.spec, perspective, objection))
                for objection in critique.findings
            ]
            for perspective, critique in critiques.items()
        ]

    def _render_prompt(self, template: str, **values: object) -> str:
        spec = self.spec
        checklist_text = spec.build.checklist.text if spec.build and spec.is_build else ""
        variables = {
            "spec": {
                "path": spec.path,
                "text": spec.text,
                "plain": spec.plain,
                "is_build": spec.is_build,
            },
            "gates": checklist_text,
            "code": _build_excerpt_variables(self._excerpts) if self._excerpts else None,
            "decisions": list(map(_build_finding_variables, self.decisions)),
        }
        return render_template(spec.root, f"review/{template}.md", **variables, **values)


def _build_finding_variables(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "path": finding.path,
        "line": finding.line,
        "fix": finding.fix,
    }


def _build_excerpt_variables(code: CodeExcerpts) -> dict[str, object]:
    return {"listing": code.listing, "unlisted": code.unlisted, "texts": code.texts}


def _convert_objection(spec: ReviewSpec, perspective: str, objection: Objection) -> Finding:
    """Convert `objection` to a finding, noting a quotation or cited file that does not exist."""
    line = spec.find_quote_line(objection.quote)
    notes = []
    if objection.evidence.strip():
        notes.append(_format_citation(spec, objection.evidence.strip("` ")))
    if objection.quote.strip() and line is None:
        notes.append("The quoted text is not in the spec.")
    return Finding(
        RuleId(f"{perspective}-{objection.kind}"),
        "error" if objection.severity == "major" or objection.changes_shape else "warning",
        redact_secrets(" ".join((objection.problem.strip(), *notes))),
        spec.path,
        line,
        redact_secrets(objection.suggestion.strip()),
    )


def _format_citation(spec: ReviewSpec, evidence: str) -> str:
    exists = os.path.exists(spec.root / re.sub(r":\d.*", "", evidence))
    return f"See {evidence}." if exists else f"The critic cites {evidence}, which does not exist."


def _format_spec_diff(before: ReviewSpec, after: ReviewSpec) -> str:
    old_lines, new_lines = split_lines(before.text), split_lines(after.text)
    diff_lines = difflib.unified_diff(
        old_lines, new_lines, before.path, after.path, n=2, lineterm=""
    )
    return "".join(f"{line}\n" for line in diff_lines)
