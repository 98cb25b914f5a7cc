"""Apply the static `verify` rules to a build that is still in progress. No gate is run."""

from collections.abc import Collection, Iterable

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding, RuleId, make_warning, sort_findings
from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.models import Step
from scaffold.markdown.inline import extract_code_spans
from scaffold.progress.seal.model import Seal
from scaffold.progress.substitution import bind_placeholders
from scaffold.storage.git import is_changed_in_commits, resolve_commit

PHASE_NOT_CHECKED = RuleId("phase-not-checked")


def find_phase_findings(build: Build, seal: Seal, phases: Collection[str]) -> list[Finding]:
    """Return the findings that concern the files of `phases`, or changes that no step declares.

    A finding that concerns the file of an open step is left for that step's phase.
    """
    from dataclasses import replace

    from scaffold.verify.context_builder import build_verify_context
    from scaffold.verify.rules.dead_code.unused_files import UNUSED_FILE
    from scaffold.verify.verifier import run_change_rules

    build = bind_placeholders(build, seal, build.steps)
    open_steps = [step for step in build.steps if not step.is_recorded]
    deferred_paths = {path for step in open_steps for path in step.paths}
    phase_paths = {path for phase in phases for step in build.phases[phase] for path in step.paths}
    may_gain_importer = any(step.action != StepAction.DELETE for step in open_steps)
    # The last phase also reports the unused files of earlier phases.
    other_paths = frozenset(build.steps_by_path.keys() - phase_paths if may_gain_importer else ())
    try:
        if (context := build_verify_context(build, seal)) is None:
            return []
        checks = run_change_rules(replace(context, unreported_paths=other_paths))
    except ScaffoldError as error:
        message = f"The phase's changes could not be checked: {error}"
        fix = "Resolve the error before `scaffold verify`, which stops on it."
        return [make_warning(PHASE_NOT_CHECKED, message, build.progress.path, fix=fix)]
    relevant_paths = phase_paths | (context.changes.keys() - build.steps_by_path.keys())

    def is_due(finding: Finding) -> bool:
        if finding.rule == UNUSED_FILE and finding.path in build.steps_by_path:
            return not may_gain_importer
        paths = {finding.path, *extract_code_spans(finding.message)}
        # Weakened configuration may be in an ignored file, which is not among the changes.
        is_ignored = finding.path not in context.files and (build.root / finding.path).is_file()
        return paths.isdisjoint(deferred_paths) and (is_ignored or bool(paths & relevant_paths))

    return sort_findings(filter(is_due, (item for _, findings in checks for item in findings)))


def find_upstream_only_paths(build: Build, seal: Seal, steps: Iterable[Step]) -> set[str]:
    """Return the paths to write in `steps` that only commits from outside the build changed."""
    paths = [
        step.path
        for step in steps
        if step.action in (StepAction.CREATE, StepAction.MODIFY) and step.id not in seal.inherited
    ]
    try:
        if not resolve_commit(build.root, "MERGE_HEAD"):
            revisions = f"{seal.base}.."
            paths = [path for path in paths if is_changed_in_commits(build.root, path, revisions)]
        if not paths:
            return set()
        from scaffold.verify.context_builder import build_verify_context

        context = build_verify_context(build, seal)
    except ScaffoldError:
        return set()  # `find_phase_findings` reports the error, and `verify` stops on it.
    # A file with several steps may have been restored to its original content, as planned.
    return {
        path
        for path in paths
        if context
        and path in context.files
        and path not in context.changes
        and not any(step.is_recorded for step in build.steps_by_path.get(path, ())[:-1])
    }
