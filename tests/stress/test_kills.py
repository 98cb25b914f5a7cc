"""SIGKILL while a command writes. STRESS_KILLS=200 runs the full count."""

import json
import math
import os
import random
import re
import shutil
import signal

import pytest

from scaffold.documents.loader import find_build_locations, load_valid_build
from scaffold.progress.seal.diff import find_seal_violations
from scaffold.progress.seal.model import read_seal
from tests.builds import PlannedProject
from tests.stress.support import install_write_hook, run_forked, schedule_kill

COMMANDS = {
    "plan": "plan plan.md --name demo --offline",
    "audit --fix": "audit --fix",
    "amend": "amend revised.md --yes --offline",
    "approve": "approve --yes --reason Needless",
    "done": "done --phase 1",
    "block": "block 1.1 --reason Stuck",
    "reopen": "reopen 3.1",
    "note": "note Cents",
    "add": "add billing/tax.py",
    "drop": "drop 3.1 --reason Needless",
    "close": "close --abandon --reason Over",
    "memory init": "memory init",
    "session new": "session new Disputes",
    "session say": "session say Hello",
    "session checkpoint": "session checkpoint Testing",
    "flush": "flush summary.md",
    "reflect approve": "reflect approve",
    "vault log": "vault log summary.md --vault vault",
}
NON_IDEMPOTENT_COMMANDS = ("note", "session new", "session checkpoint", "vault log")
KILLS_PER_COMMAND = math.ceil(int(os.environ.get("STRESS_KILLS", 36)) / len(COMMANDS))


@pytest.mark.parametrize("name", COMMANDS)
def test_killed_command_leaves_complete_files_and_can_be_rerun(populated_project, tmp_path, name):
    command = _prepare_command(populated_project, name)
    before = _snapshot_files(populated_project)
    reference = _copy_project(populated_project, tmp_path / "unharmed")
    result = run_forked(
        reference.root, *command, prepare=lambda: install_write_hook(lambda: print("<write>"))
    )
    after, rng = _snapshot_files(reference), random.Random(name)
    assert after != before
    for attempt in range(KILLS_PER_COMMAND):
        killed_project = _copy_project(populated_project, tmp_path / str(attempt))
        _run_and_kill(killed_project, command, rng.randrange(result.output.count("<write>")), rng)
        state_after_kill = _snapshot_files(killed_project)
        assert state_after_kill.keys() <= before.keys() | after.keys()
        assert before.keys() <= state_after_kill.keys()
        if name not in ("done", "flush"):  # These write one file more than once.
            assert all(
                state_after_kill[path] in (before.get(path), after.get(path))
                for path in state_after_kill
            )
        _assert_builds_valid(killed_project, was_consistent=name != "audit --fix")
        is_finished = _snapshot_files(killed_project) == after
        run_forked(killed_project.root, *command, expected_status=(0, 2) if is_finished else (0,))
        assert _snapshot_files(killed_project) == after or (
            is_finished and name in NON_IDEMPOTENT_COMMANDS
        )


def _run_and_kill(project, command, write_index, rng):
    call_delay = rng.choice([0, rng.randrange(40)])
    run_forked(
        project.root,
        *command,
        prepare=lambda: schedule_kill(write_index, call_delay),
        expected_status=(-signal.SIGKILL,),
    )


def _prepare_command(project, name):
    """Set up `project` so that the command `name` changes it, and return the command's argv."""
    command = COMMANDS[name].split()
    if name in ("plan", "memory init"):
        for directory in (".scaffold", "plans", "memory", "sessions"):
            shutil.rmtree(project.root / directory)
    elif name == "audit --fix":
        project.remove_lines("PROGRESS", "| 2.2 ")
        project.remove_lines("PLAYBOOK", "- 1.1 ")
    elif name in ("approve", "reopen"):
        run_forked(project.root, *COMMANDS["drop"].split())
    elif name == "reflect approve":
        run_forked(project.root, "flush", "summary.md")
        listing = json.loads(run_forked(project.root, "reflect", "list", "--json").output)
        command.append(listing["proposals"][0]["id"])
    return command


def _assert_builds_valid(project, was_consistent):
    for build in map(load_valid_build, find_build_locations(project.root)):
        assert read_seal(build)
        if was_consistent:
            assert not find_seal_violations(build, read_seal(build))
            assert [step.id for step in build.spec.steps] == [step.id for step in build.steps]


def _copy_project(project, directory):
    return PlannedProject(
        shutil.copytree(project.root, directory / "shop", symlinks=True), git=False
    )


def _snapshot_files(project):
    """Return the contents of the files that git sees, with timestamps removed."""
    timestamp_pattern = rb"\d{4}-\d\d-\d\dT[\d:+-]+"
    return {
        path: re.sub(timestamp_pattern, b"", text)
        for path, text in project.read_all_files().items()
    }
