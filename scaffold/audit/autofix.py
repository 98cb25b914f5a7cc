"""`audit --fix`: apply the repairs that can be derived from the four files."""

import os
from collections.abc import Iterator, Mapping

from scaffold.audit.auditor import UNREADABLE_FILE, AuditResult, audit_build, check_parse_errors
from scaffold.audit.merge.resolver import MergeResolution, resolve_merge_conflicts
from scaffold.audit.merge.step_ids import renumber_duplicate_steps
from scaffold.audit.rules.steps import find_unmatched_steps
from scaffold.core.findings import make_error
from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.diff import diff_builds
from scaffold.documents.editor.patch import ensure_single_marker, replace_document_text
from scaffold.documents.editor.sections import insert_phase_section
from scaffold.documents.editor.steps import generate_step_id, insert_steps
from scaffold.documents.editor.summary_lists import refresh_summary_lists
from scaffold.documents.loader import (
    find_build_error,
    get_build_location,
    parse_document_text,
    read_build,
)
from scaffold.documents.models import Document, Step, StepStatus
from scaffold.markdown.lines import splice_lines
from scaffold.progress.build_updates import commit_build, sync_resume_marker
from scaffold.progress.resume_point import check_resume_marker, format_marker_pointer
from scaffold.progress.seal.create import add_steps_to_seal, update_seal
from scaffold.progress.seal.diff import find_seal_violations, has_work_started
from scaffold.progress.seal.model import Seal, get_seal_path, read_seal
from scaffold.storage.files import lock_directory, write_file
from scaffold.storage.project import get_build_local_name, get_local_directory, prepare_local_path
from scaffold.storage.transaction import commit_transaction


def fix_build(build: Build) -> AuditResult:
    """Back up, merge, repair and, if no work has begun, reseal `build`; return the new audit."""
    with lock_directory(build.root):
        build = read_build(get_build_location(build))
        resolution = resolve_merge_conflicts(build)
        original_texts = resolution.original_texts
        if backup_directory := _back_up_files(build, original_texts):
            commit_transaction(build.root, resolution.merged_texts, expected_texts=original_texts)
            build = read_build(get_build_location(build))
        result = (
            _report_disputes(build, resolution)
            if resolution.disputed_lines
            else _repair_build(build, original_texts)
        )
    return result._replace(
        backup_directory=result.backup_directory or backup_directory,
        merge_resolutions=(*_describe_resolution(resolution), *result.merge_resolutions),
    )


def _report_disputes(build: Build, resolution: MergeResolution) -> AuditResult:
    message = "A merge conflict is unresolved, because the two branches disagree."
    fix = "Keep one side, remove the conflict markers, and run `scaffold audit --fix` again."
    findings = [
        make_error(UNREADABLE_FILE, message, path, line, fix=fix)
        for path, line in resolution.disputed_lines.items()
    ]
    return AuditResult(False, findings, build.name, (build.root / get_seal_path(build)).exists())


def _describe_resolution(resolution: MergeResolution) -> Iterator[str]:
    for path in resolution.merged_texts:
        if path not in resolution.disputed_lines:
            yield f"Merged {path}. Stage it with `git add`."
    for old_id, new_id in resolution.id_map.items():
        yield f"Step {old_id} of the incoming branch is now step {new_id}."


def _repair_build(build: Build, backed_up_texts: Mapping[str, str]) -> AuditResult:
    if check_parse_errors(complete_build := _restore_missing_playbook(build)):
        return audit_build(build)
    seal = read_seal(build)
    repaired_build, old_ids = renumber_duplicate_steps(complete_build, seal)
    repaired_build = apply_repairs(repaired_build, seal)
    renumbered_steps = map(repaired_build.get_step, old_ids)
    updated_seal, accepted_changes = _reseal_before_work(
        repaired_build, seal and add_steps_to_seal(repaired_build, seal, renumbered_steps)
    )
    original_texts = {
        document.path: backed_up_texts.get(document.path, document.text)
        for kind, document in build.documents.items()
        if document.text != repaired_build.documents[kind].text
    }
    backup_directory = _back_up_files(build, original_texts)
    commit_build(build, repaired_build, updated_seal if updated_seal != seal else None)
    return audit_build(repaired_build)._replace(
        repair_diff=diff_builds(build, repaired_build),
        accepted_changes=accepted_changes,
        merge_resolutions=tuple(
            f"The duplicate of step {old_id} is now step {new_id}."
            for new_id, old_id in old_ids.items()
        ),
        backup_directory=backup_directory,
    )


def apply_repairs(build: Build, seal: Seal | None) -> Build:
    """Return `build` with steps, kickoff prompts, copied lists and the marker repaired."""
    build = _sync_steps(build, seal)
    build = build.replace_documents(_add_missing_kickoffs(build))
    build = build.replace_documents(
        *(refresh_summary_lists(build, document) for document in (build.spec, build.playbook))
    )
    if not any(check_resume_marker(build)):
        return build
    progress = ensure_single_marker(build.progress, format_marker_pointer(build))
    return sync_resume_marker(build.replace_documents(progress))


def _restore_missing_playbook(build: Build) -> Build:
    """Regenerate PLAYBOOK if it is missing. It holds no state, so nothing is lost."""
    if find_build_error(build) or os.path.lexists(build.root / build.playbook.path):
        return build
    from scaffold.documents.writer import render_playbook

    return build.replace_documents(
        parse_document_text("PLAYBOOK", build.playbook.path, render_playbook(build))
    )


def _sync_steps(build: Build, seal: Seal | None) -> Build:
    """Copy steps missing from BUILD or PROGRESS from the other file, unless their ids conflict."""
    spec, progress = build.spec, build.progress
    unplanned_steps = [step for step in find_unmatched_steps(build.steps, spec.steps) if step.path]
    conflicting_ids = {step.id for step in unplanned_steps} & {
        spec_step.id for spec_step in find_unmatched_steps(spec.steps, build.steps)
    }
    for step in find_unmatched_steps(spec.steps, build.steps):
        if step.id not in conflicting_ids:
            new_step = step._replace(
                text="", status=StepStatus.TODO.value, action=step.action or StepAction.MODIFY.value
            )
            progress = _insert_step(build, progress, new_step)
    for step in unplanned_steps:
        was_removed = seal is not None and step.id in seal.steps
        if step.id not in conflicting_ids and not was_removed and step.status != StepStatus.DROPPED:
            spec = _insert_step(build, spec, step._replace(text=""))
    return build.replace_documents(spec, progress)


def _insert_step(build: Build, document: Document, step: Step) -> Document:
    used_ids = {existing_step.id for existing_step in document.steps}
    if step.id in used_ids:
        step = step._replace(id=generate_step_id(step.phase, used_ids))
    if not document.find_section(step.phase):
        other_document = build.progress if document.kind == "BUILD" else build.spec
        phase_order = [section.phase for section in other_document.phases]
        document = insert_phase_section(
            document, step.phase, build.get_phase_title(step.phase), "", phase_order
        )
    return insert_steps(document, step)


def _add_missing_kickoffs(build: Build) -> Document:
    playbook = build.playbook
    phases_with_prompts = {section.phase for section in playbook.phases if section.passages}
    for phase in build.phases:
        if phase in phases_with_prompts:
            continue
        from scaffold.documents.writer import render_kickoff_prompt

        prompt = render_kickoff_prompt(build, phase)
        if section := playbook.find_section(phase):
            line_number = section.line + 1
            text = splice_lines(playbook.text, line_number, line_number, ["", *prompt.split("\n")])
            playbook = replace_document_text(playbook, text)
        else:
            title = build.get_phase_title(phase)
            playbook = insert_phase_section(playbook, phase, title, prompt, list(build.phases))
    return playbook


def _reseal_before_work(build: Build, seal: Seal | None) -> tuple[Seal | None, tuple[str, ...]]:
    """Return the updated seal and its accepted changes, provided no planned file has changed."""
    if seal is None or has_work_started(build, seal):
        return seal, ()
    accepted_changes = tuple(violation.summary for violation in find_seal_violations(build, seal))
    return update_seal(build, seal), accepted_changes


def _back_up_files(build: Build, texts: Mapping[str, str]) -> str | None:
    directory_name = get_build_local_name(build.name, "before-fix")
    for path, text in texts.items():
        name = path.rpartition("/")[2]
        write_file(prepare_local_path(build.root, f"{directory_name}/{name}.txt"), text)
    backup_directory = (get_local_directory(build.root) / directory_name).relative_to(build.root)
    return str(backup_directory) if texts else None
