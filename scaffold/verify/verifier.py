"""`verify`: check a build that is claimed to be complete.

It ignores caches and recorded gate results, reruns every gate, and fixes nothing.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gates.models import GateOutcome, GateResult
from scaffold.audit.auditor import check_parse_errors, run_audit_rules
from scaffold.audit.rules.gate_targets import GATE_TARGET_MISSING
from scaffold.audit.rules.gates import (
    PHASE_PROVEN_LATER,
    RULE_BY_MISSING_KIND,
    describe_missing_gate_kind,
    list_missing_gate_kinds,
)
from scaffold.audit.rules.prose import OUTDATED_COPY
from scaffold.core.findings import Finding, has_errors, make_error, sort_findings
from scaffold.core.kinds import GateKind
from scaffold.core.secrets import redact_secrets
from scaffold.core.text import format_list, pluralize, truncate_text
from scaffold.documents.build import Build
from scaffold.documents.loader import BuildLocation, read_build
from scaffold.languages.memoize import memoization_scope
from scaffold.markdown.inline import collapse_whitespace, format_code_span
from scaffold.progress.gate_runner import GateObserver, GateRun, run_gates
from scaffold.progress.seal.diff import ROW_DROPPED
from scaffold.progress.seal.model import Seal
from scaffold.progress.seal.not_applicable import (
    REQUIRED_GATE_LABELS,
    format_statement,
    get_sealed_reasons,
)
from scaffold.progress.substitution import bind_placeholders
from scaffold.status.verify_state import announce_verification
from scaffold.storage.git import is_git_repository
from scaffold.verify.baseline import VerifyBaseline, resolve_baseline
from scaffold.verify.context import VerifyContext
from scaffold.verify.context_builder import build_verify_context
from scaffold.verify.mutation.models import DEFAULT_BUDGET_SECONDS, MUTATION_LABELS, MutationResult
from scaffold.verify.original_tests.selection import ChangedTestFile, find_changed_test_files
from scaffold.verify.result import GATE_NOT_PASSED, CheckState, CheckSummary, Verdict
from scaffold.verify.rules.companions.registry import COMPANION_RULES
from scaffold.verify.rules.completion import (
    check_approvals,
    check_open_steps,
    check_planned_files,
    describe_deviations,
)
from scaffold.verify.rules.dead_code.registry import DEAD_CODE_RULES
from scaffold.verify.rules.faked_work.registry import FAKED_WORK_RULES
from scaffold.verify.rules.incomplete_work.registry import INCOMPLETE_WORK_RULES
from scaffold.verify.rules.weakened_checks.registry import WEAKENED_CHECK_RULES
from scaffold.verify.sandbox_gates import GateInputs
from scaffold.verify.siblings import apply_rules
from scaffold.verify.unread_files import iter_unread_notes, qualify_check, record_unread_changes

_CHANGE_RULE_GROUPS = {
    "Left behind": (DEAD_CODE_RULES, "no dead imports or stale paths"),
    "Checks": (WEAKENED_CHECK_RULES, "no test or test configuration weakened"),
    "Substance": (
        (*INCOMPLETE_WORK_RULES, *FAKED_WORK_RULES, *COMPANION_RULES),
        "no stubs, placeholders or unplanned changes",
    ),
}
# The verdict itself reports a missing kind of gate.
_PLANNING_ONLY_RULE_IDS = (
    *RULE_BY_MISSING_KIND.values(),
    GATE_TARGET_MISSING,
    PHASE_PROVEN_LATER,
    ROW_DROPPED,
    OUTDATED_COPY,
)
_MANUAL_REVIEW_NOTE = (
    "Hard-coded answers, new tests that expect a wrong result and mocks that do the work: no"
    " program can rule these out, so read the diff."
)

_CheckResult = tuple[CheckSummary, list[Finding]]


def verify_build(
    location: BuildLocation,
    *,
    strict: bool = False,
    base_ref: str | None = None,
    seal: Seal | None = None,
    jobs: int = 1,
    observer: GateObserver | None = None,
    deep: bool = False,
    deep_budget_seconds: float = DEFAULT_BUDGET_SECONDS,
    seal_ref: str | None = None,
) -> Verdict:
    """Verify the build at `location` and return the verdict.

    `base_ref` is the start commit of a build with no seal. `seal` overrides the seal file.
    `seal_ref` names a commit whose records replace those in this checkout.
    """
    build = read_build(location, use_cache=False)
    if parse_errors := check_parse_errors(build):
        audit_check = _summarize_findings("Audit", parse_errors, "")
        note = "All other checks, until the four files can be parsed."
        return replace(_build_verdict(build, [audit_check], [], strict), not_checked=[note])
    baseline = resolve_baseline(build, seal, base_ref, seal_ref)
    build = bind_placeholders(build, baseline.start, build.steps)
    with announce_verification(build):
        context = build_verify_context(build, baseline.start)
        with memoization_scope():  # The rules then reuse the syntax trees of changed tests.
            test_files = find_changed_test_files(context) if context else []
            checks = [*_check_completion(build, baseline, context), *run_change_rules(context)]
        runs = _rerun_gates(build, baseline, jobs, observer)
        checks.append(_summarize_gate_runs(build, runs))
        observer, baselines = observer or GateObserver(), baseline.typecheck_baseline
        inputs = GateInputs(build, context, runs, baselines, observer) if context else None
        test_checks, test_notes = _run_original_tests(inputs, test_files, baseline.seal)
        checks += test_checks
        mutation_results: list[MutationResult] = []
        if deep:
            mutation_results, check = _run_mutation_check(inputs, deep_budget_seconds)
            checks.append(check)
    missing_requirements = _list_missing_requirements(build, baseline.seal, context)
    amendments = baseline.seal.amendments if baseline.seal else []
    return replace(
        _build_verdict(build, checks, missing_requirements, strict),
        amendments=[amendment for amendment in amendments if amendment.after_work],
        runs=runs,
        notes=[
            *baseline.notes,
            *describe_deviations(build, baseline.start),
            *_iter_gate_kind_notes(build, baseline.seal),
            *_iter_gate_notes(runs),
        ],
        not_checked=[
            *iter_unread_notes(context.unread_files if context else {}),
            *test_notes,
            *(
                f"Whether gate {run.gate.id} ran any test: its runner's summary could not be read."
                for run in runs
                if run.passed and run.result.is_summary_hidden
            ),
            *_iter_unchecked_notes(build, checks, mutation_results, deep),
        ],
        mutation_results=mutation_results,
    )


def _check_completion(
    build: Build, baseline: VerifyBaseline, context: VerifyContext | None
) -> list[_CheckResult]:
    audit_findings = run_audit_rules(build, baseline.seal)
    files_summary = "changed as planned" if baseline.start else "present or absent as planned"
    return [
        _summarize_findings(
            "Audit",
            [finding for finding in audit_findings if finding.rule not in _PLANNING_ONLY_RULE_IDS],
            "the four files are consistent",
        ),
        _summarize_findings(
            "Rows", check_open_steps(build), f"all {len(build.steps):,} done or dropped"
        ),
        _summarize_findings("Approvals", check_approvals(build, baseline.seal), "none pending"),
        _summarize_findings(
            "Files", check_planned_files(build, baseline.start, context), files_summary
        ),
    ]


def run_change_rules(context: VerifyContext | None) -> list[_CheckResult]:
    """Return the result of each rule group. `context.unread_files` then holds all they skipped."""
    if context is None:
        return [_make_skipped_check(name) for name in _CHANGE_RULE_GROUPS]
    checks = []
    all_unread: dict[str, str] = {}
    with memoization_scope():
        record_unread_changes(context)
        unread_changes = dict(context.unread_files)
        for name, (rules, success_summary) in _CHANGE_RULE_GROUPS.items():
            context.unread_files.clear()
            context.unread_files.update(unread_changes)
            check, findings = _summarize_findings(
                name, apply_rules(context, rules), success_summary
            )
            checks.append((qualify_check(check, context.unread_files), findings))
            all_unread |= context.unread_files
    context.unread_files.update(all_unread)
    return checks


def _rerun_gates(
    build: Build, baseline: VerifyBaseline, jobs: int, observer: GateObserver | None
) -> list[GateRun]:
    active_gates = [gate for gate in build.gates if not build.is_gate_expired(gate)]
    runs = run_gates(
        build, active_gates, jobs=jobs, observer=observer, baselines=baseline.typecheck_baseline
    )
    if (reviewed_commit := baseline.reviewed_commit) is None:
        return runs
    hint = f"The sign-off counts once it is reviewed and in {reviewed_commit.ref}."
    for index, run in enumerate(runs):
        is_signed_off = run.gate.kind == GateKind.MANUAL and run.passed
        if is_signed_off and not reviewed_commit.has_signoff(build, run.gate):
            runs[index] = run._replace(result=GateResult(GateOutcome.AWAITING, hint=hint))
    return runs


def _summarize_gate_runs(build: Build, runs: list[GateRun]) -> _CheckResult:
    failures = [_report_gate_failure(build, run) for run in runs if not run.passed]
    count_text = (
        f"{len(runs) - len(failures):,} of {len(runs):,}" if failures else f"all {len(runs):,}"
    )
    baselined_ids = [run.gate.id for run in runs if run.passed and run.result.hint]
    baseline_note = (
        f"; {format_list(baselined_ids)} with pre-existing errors only" if baselined_ids else ""
    )
    if not runs:
        return CheckSummary("Gates", "not checked", "none ran"), []
    state: CheckState = "failed" if failures else "passed"
    return CheckSummary("Gates", state, f"{count_text} passed{baseline_note}"), failures


def _run_original_tests(
    inputs: GateInputs | None, test_files: list[ChangedTestFile], seal: Seal | None
) -> tuple[list[_CheckResult], list[str]]:
    """Return the check, if the build changed an existing test, and its "Not checked" notes."""
    if inputs is None or not test_files:
        return [], []
    from scaffold.verify.original_tests.check import check_original_tests

    result = check_original_tests(inputs, test_files, (seal and seal.changed_tests) or {})
    check, findings = _summarize_findings("Original tests", result.findings, result.summary)
    if result.not_checked and not findings:
        check = replace(check, state="not checked")
    return [(check, findings)], result.not_checked


def _run_mutation_check(
    inputs: GateInputs | None, budget_seconds: float
) -> tuple[list[MutationResult], _CheckResult]:
    from scaffold.verify.mutation.check import check_mutation_results, run_mutation_tests

    if inputs is None:
        return [], _make_skipped_check("Undoing")
    mutation_results = run_mutation_tests(inputs, budget_seconds)
    findings = list(check_mutation_results(mutation_results))
    counts = Counter(result.outcome for result in mutation_results)
    summary = ", ".join(
        f"{count:,} {MUTATION_LABELS[outcome]}" for outcome, count in sorted(counts.items())
    )
    is_conclusive = bool(mutation_results) and not counts["inconclusive"]
    state: CheckState = "warned" if findings else "passed" if is_conclusive else "not checked"
    check = CheckSummary("Undoing", state, summary or "no product code has changed")
    return mutation_results, (check, findings)


def _make_skipped_check(name: str) -> _CheckResult:
    return CheckSummary(name, "not checked", "needs git and a seal"), []


def _summarize_findings(
    name: str, findings: Iterable[Finding], success_summary: str
) -> _CheckResult:
    unique_findings = list(dict.fromkeys(findings))
    error_count = sum(finding.severity == "error" for finding in unique_findings)
    counts = ((error_count, "error"), (len(unique_findings) - error_count, "warning"))
    summary = ", ".join(pluralize(count, noun) for count, noun in counts if count)
    state: CheckState = "failed" if error_count else "warned" if unique_findings else "passed"
    return CheckSummary(name, state, summary or success_summary), unique_findings


def _report_gate_failure(build: Build, run: GateRun) -> Finding:
    gate, result = run.gate, run.result
    if result.outcome is GateOutcome.AWAITING:
        message = f"Gate {gate.id} is awaiting sign-off: {gate.title}."
        fix = result.hint or f"A person performs the check and runs `scaffold signoff {gate.id}`."
    else:
        mismatch_texts = [
            f"expected {mismatch.expected}, got {mismatch.actual}" for mismatch in result.mismatches
        ]
        # Redact before truncating, since a truncated secret is not recognized.
        reason = redact_secrets("; ".join(filter(None, (*mismatch_texts, result.hint))))
        reason = truncate_text(collapse_whitespace(reason), 400)
        message = (
            f"Gate {gate.id} ({format_code_span(gate.spec.command)}) {result.outcome}: {reason}"
        )
        fix = f"Make the gate pass; `scaffold gate {gate.id}` runs only that gate."
    return make_error(GATE_NOT_PASSED, message, build.checklist.path, gate.line, fix=fix)


def _list_missing_requirements(
    build: Build, seal: Seal | None, context: VerifyContext | None
) -> list[str]:
    reasons = get_sealed_reasons(seal)
    missing_kinds = (kind for kind in list_missing_gate_kinds(build) if kind not in reasons)
    missing = [f"no {REQUIRED_GATE_LABELS[kind]} gate" for kind in missing_kinds]
    if context is None and not is_git_repository(build.root):
        missing.insert(0, "no git repository")
    return missing if seal else ["no seal", *missing]


def _iter_gate_kind_notes(build: Build, seal: Seal | None) -> Iterator[str]:
    """Yield the stated reason, or else the fix, for each kind of gate that `build` lacks."""
    reasons = get_sealed_reasons(seal)
    for kind in list_missing_gate_kinds(build):
        if kind in reasons:
            yield f"{format_statement(kind, reasons[kind])}."
        else:
            yield " ".join(describe_missing_gate_kind(kind))


def _iter_gate_notes(runs: list[GateRun]) -> Iterator[str]:
    for run in (run for run in runs if run.passed):
        if run.result.hint:
            yield f"Gate {run.gate.id} was {run.result.hint}."
        if run.flaky:
            yield f"Gate {run.gate.id} is flaky: it failed last time on these same files."


def _iter_unchecked_notes(
    build: Build, checks: list[_CheckResult], mutation_results: list[MutationResult], deep: bool
) -> Iterator[str]:
    if _make_skipped_check("Checks") in checks:
        yield "Dead code, weakened tests and incomplete work: need git, and a seal or `--base`."
    if expired_ids := [gate.id for gate in build.gates if build.is_gate_expired(gate)]:
        yield f"Gate {format_list(expired_ids)}: expired, and not run."
    if not deep:
        yield "Whether a gate fails when the new code is removed: `--deep` tests that."
    elif inconclusive_count := sum(result.outcome == "inconclusive" for result in mutation_results):
        change_count = pluralize(inconclusive_count, "change")
        yield f"Whether a gate fails without {change_count}: see the mutation tests."
    yield _MANUAL_REVIEW_NOTE


def _build_verdict(
    build: Build, checks: list[_CheckResult], missing: list[str], strict: bool
) -> Verdict:
    findings = sort_findings(finding for _, check_findings in checks for finding in check_findings)
    ok = not (findings or missing) if strict else not has_errors(findings)
    return Verdict(
        ok=ok,
        verdict="not verified" if not ok else "verified in part" if missing else "verified",
        name=build.name,
        title=build.title,
        checks=[summary for summary, _ in checks],
        findings=findings,
        missing_requirements=missing,
        amendments=[],
        runs=[],
        expired_gate_ids=[gate.id for gate in build.gates if build.is_gate_expired(gate)],
    )
