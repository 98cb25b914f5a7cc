"""`audit --fix` after a git merge of two branches of one build."""

import json
import random
import re
import shutil

import pytest

from scaffold.audit.autofix import fix_build
from scaffold.audit.merge.conflicts import Versions, join_versions, split_hunks
from scaffold.audit.merge.records import merge_record
from scaffold.progress.add_steps import FileAction, add_steps
from scaffold.progress.edit_steps import add_note, block_step, drop_step, reopen_steps
from scaffold.progress.seal.canonical_fields import canonicalize_step
from scaffold.progress.seal.model import read_seal
from tests.builds import make_phase

SEAL_PATH = ".scaffold/demo/seal.json"


@pytest.fixture
def project(planned):
    phases = [
        make_phase(*(f"create {name}{index}.txt" for index in range(4)), gates=[f"ls {name}0.txt"])
        | {"depends_on": []}
        for name in "ab"
    ]
    planned.create_build({"phases": phases})
    planned.commit_all("plan")
    return planned


def merge_branches(project, edit_ours, edit_theirs, *, style="merge"):
    for branch, edit in (("theirs", edit_theirs), ("ours", edit_ours)):
        project.run_git("checkout", "-q", "-b", branch, "main")
        edit()
        project.commit_all(branch)
    project.run_command("git", "-c", f"merge.conflictStyle={style}", "merge", "--no-edit", "theirs")


def complete_file(project, path):
    project.write_file(path, path)
    assert project.complete_steps(path).ok


def add_step(build, path, **options):
    add_steps(build, [FileAction(action="create", path=path)], **options)


def add_file(project, path):
    add_step(project.build, path, change=f"Change of {path}", phase="1")
    add_note(project.build, f"Note on {path}", path)


def assert_consistent(project):
    build = project.build
    seal = read_seal(build)
    assert len(build.progress.markers) == 1
    assert len(build.steps_by_id) == len(build.steps)
    assert seal.steps == {step.id: canonicalize_step(step) for step in build.steps}
    assert seal.intents == {step.id: step.text for step in build.spec.steps}
    assert [(step.id, step.path) for step in build.spec.steps] == [
        (step.id, step.path) for step in build.steps
    ]


@pytest.mark.parametrize("seed", range(12))
def test_random_operations_on_two_branches_all_survive(project, seed):
    generator = random.Random(seed)
    paths = generator.sample([step.path for step in project.build.steps], 8)
    statuses, notes = {}, {}

    def apply_random_operations(side):
        for index in range(4):
            operation, path = generator.choice(["done", "block", "drop", "add", "add"]), paths.pop()
            if operation == "add":
                path = f"{side}{index}.txt"
                add_step(project.build, path, change=path, phase=generator.choice("112"))
                operation = generator.choice(["done", "block", "add"])
            if operation == "done":
                project.write_file(path, path)
                project.complete_steps(path)
            elif operation != "add":
                (block_step if operation == "block" else drop_step)(project.build, path, f"{side}!")
            statuses[path] = {"done": "[~]", "block": "[!]", "drop": "[-]", "add": "[ ]"}[operation]
            if generator.random() < 0.5:
                add_note(project.build, f"{side} note {index}", path)
                notes[f"{side} note {index}"] = path

    merge_branches(
        project,
        lambda: apply_random_operations("ours"),
        lambda: apply_random_operations("theirs"),
        style=("merge", "diff3")[seed % 2],
    )
    if seed % 3 == 2:  # Only the markers remain.
        project.commit_all("merge with markers")

    result = fix_build(project.build)

    assert result.ok, result.findings
    assert result.accepted_changes == ()
    assert_consistent(project)
    steps = {step.path: step for step in project.build.steps}
    assert {path: steps[path].status.replace("x", "~") for path in statuses} == statuses
    assert all(steps[path].reason for path, status in statuses.items() if status in ("[!]", "[-]"))
    assert sorted(note.partition(", ")[2] for note in project.build.progress.notes) == sorted(
        f"step {steps[path].id}: {note}" for note, path in notes.items()
    )
    files = project.read_all_files()
    assert fix_build(project.build).ok
    assert project.read_all_files() == files


def test_merged_phases_with_added_steps_verify(project):
    def complete_phase(phase, added_path):
        add_step(project.build, added_path, phase=phase)
        for step in project.build.phases[phase]:
            project.write_file(step.path, step.path)
        assert project.complete_steps(phase=phase).ok

    merge_branches(
        project, lambda: complete_phase("1", "x.txt"), lambda: complete_phase("2", "y.txt")
    )

    output = project.run_scaffold("audit", "--fix").stdout

    assert f"Merged {SEAL_PATH}" in output
    assert project.build.progress.markers[0].phase == "F"
    project.commit_all("merge")
    project.run_scaffold("verify")


@pytest.mark.parametrize("command", ["rebase", "cherry-pick"])
def test_other_git_commands_conflict_the_same_way(project, command):
    merge_branches(project, lambda: add_file(project, "x.txt"), lambda: add_file(project, "y.txt"))
    project.run_git("merge", "--abort")
    assert project.run_command("git", command, "theirs").returncode == 1

    assert fix_build(project.build).ok

    assert_consistent(project)
    assert {step.path for step in project.build.phases["1"][4:]} == {"x.txt", "y.txt"}


def test_file_added_on_both_branches_stays_one_step(project):
    def add_files(*paths):
        for path in paths:
            add_step(project.build, path, change=f"Needed with {paths[0]}", phase="1")

    merge_branches(project, lambda: add_files("same.txt"), lambda: add_files("y.txt", "same.txt"))

    assert fix_build(project.build).ok

    assert_consistent(project)
    assert [(step.id, step.path, step.text) for step in project.build.spec.steps[4:6]] in (
        [
            same := ("1.5", "same.txt", "Needed with same.txt; Needed with y.txt"),
            other := ("1.7", "y.txt", "Needed with y.txt"),
        ],
        [other, same],
    )


def test_disagreement_is_the_only_conflict_left(project):
    def edit_ours():
        complete_file(project, "a0.txt")
        complete_file(project, "a1.txt")

    def edit_theirs():
        drop_step(project.build, "a1.txt", "not needed")
        complete_file(project, "a2.txt")

    merge_branches(project, edit_ours, edit_theirs)
    path = project.get_document_path("PROGRESS")

    result = fix_build(project.build)

    assert [(finding.rule, finding.path) for finding in result.findings] == [
        ("unreadable-file", path)
    ]
    before, conflict, _ = hunks = split_hunks(project.read_file(path))
    assert result.findings[0].line == len(before.ours) + 1
    assert conflict.ours == ["| 1.2 | [~] | create | `a1.txt` | |\n"]
    assert conflict.theirs == ["| 1.2 | [-] | create | `a1.txt` | Dropped: not needed |\n"]
    project.write_file(path, join_versions(hunks).ours)
    assert fix_build(project.build).ok
    assert list(project.get_statuses().values())[:4] == ["[~]", "[~]", "[~]", "[ ]"]


def test_reopened_step_is_not_ticked_again(project):
    complete_file(project, "a0.txt")
    project.commit_all()
    merge_branches(
        project,
        lambda: complete_file(project, "a1.txt"),
        lambda: reopen_steps(project.build, ["1.1"]),
    )

    assert fix_build(project.build).ok

    assert list(project.get_statuses().values())[:2] == ["[ ]", "[~]"]


def test_different_edits_of_a_gate_are_left_untouched(project):
    merge_branches(
        project,
        lambda: project.edit_document("CHECKLIST", "ls a0.txt", "ls a1.txt"),
        lambda: project.edit_document("CHECKLIST", "ls a0.txt", "ls a2.txt"),
    )
    files = project.read_all_files()

    assert not fix_build(project.build).ok

    assert project.read_all_files() == files


def test_crlf_and_edits_made_since_the_merge_survive(project):
    path = project.get_document_path("PROGRESS")
    project.write_file(path, project.read_file(path).replace("\n", "\r\n"))
    project.commit_all()
    merge_branches(project, lambda: add_file(project, "x.txt"), lambda: add_file(project, "y.txt"))
    project.replace_in_file(path, "Record work", "Edited. Record work")
    conflicted_text = project.read_file(path)

    result = fix_build(project.build)

    assert result.ok
    assert "Edited." in project.read_file(path)
    assert "\n" not in project.read_file(path).replace("\r\n", "")
    assert project.read_file(f"{result.backup_directory}/PROGRESS_demo.md.txt") == conflicted_text


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_rows_kept_by_hand_get_distinct_ids(project, side, is_committed):
    merge_branches(project, lambda: add_file(project, "x.txt"), lambda: add_file(project, "y.txt"))
    for path in project.location.paths.values():
        project.write_file(path, re.sub(r"(?m)^[<=>]{7}.*\n", "", project.read_file(path)))
    project.run_git("checkout", side, SEAL_PATH)
    if is_committed:
        project.commit_all()
    shutil.rmtree(project.root / ".scaffold/.local")

    result = fix_build(project.build)

    assert (result.ok, result.accepted_changes) == (True, ())
    assert_consistent(project)
    assert {step.id for step in project.build.phases["1"][4:]} == {"1.5", "1.6"}


def merge_values(base, ours, theirs, id_map=None):
    texts = (json.dumps({"version": 1, **value}) for value in (base, ours, theirs))
    return merge_record("record.json", Versions(*texts), id_map or {})


def test_record_keys_merge_without_a_schema():
    merged_text = merge_values(
        {"ids": ["1.1"], "gates": {}},
        {"ids": ["1.2"], "gates": {"1.2": {"at": "2030", "note": "ours"}}},
        {"ids": ["1.1", "1.2"], "gates": {"1.2": {"at": "2031", "note": "theirs"}}, "new": 1},
        {"1.2": "1.3"},
    )

    assert json.loads(merged_text) == {
        "version": 1,
        "ids": ["1.2", "1.3"],
        "gates": {"1.2": {"at": "2031", "note": "theirs"}},
        "new": 1,
    }


def test_disputed_record_value_keeps_both_sides():
    merged_text = merge_values({"a": 0, "b": 0}, {"a": 1, "b": 0}, {"a": 2, "b": 5})

    _, ours, theirs = join_versions(split_hunks(merged_text))

    assert json.loads(ours) == {"version": 1, "a": 1, "b": 5}
    assert json.loads(theirs) == {"version": 1, "a": 2, "b": 5}
