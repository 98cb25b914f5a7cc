"""The `demo` scenario: a real build of a small project that includes one false completion."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from scaffold.core.kinds import StepAction
from scaffold.documents.build import Build
from scaffold.documents.loader import load_valid_build, select_build_location
from scaffold.planning.create import PlanResult, create_build, prepare_plan
from scaffold.progress.complete import CompletionResult, complete_steps
from scaffold.status.next_step import NextStep, build_next_step
from scaffold.storage.git import run_git
from scaffold.verify.result import Verdict
from scaffold.verify.verifier import verify_build

_DATA_DIRECTORY = Path(__file__).with_name("data")
_BUILD_NAME = "money"
_GIT_IDENTITY_OPTIONS = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")


class DemoScene(NamedTuple):
    narration: str
    command: str  # The command line that produces `result`.
    result: PlanResult | NextStep | CompletionResult | Verdict


def create_demo_repository() -> Path:
    """Create a temporary repository with the example project and its plan; return its root."""
    root = Path(tempfile.mkdtemp(prefix="scaffold-demo-")).resolve()
    _copy_stage_files("before", root)
    shutil.copyfile(_DATA_DIRECTORY / "plan.md", root / "plan.md")
    # The example's gates run `python3`, which may exist only in our environment.
    os.environ["PATH"] = os.pathsep.join((*os.get_exec_path(), os.path.dirname(sys.executable)))
    git_environment = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for git_args in (
        ("init", "-q"),
        ("add", "-A"),
        (*_GIT_IDENTITY_OPTIONS, "commit", "-qm", "Start"),
    ):
        run_git(root, *git_args, env=git_environment)
    return root


def iter_demo_scenes(root: Path) -> Iterator[DemoScene]:
    """Run the example build in `root`, yielding a scene after each operation."""
    plan_result = create_build(
        root, prepare_plan(root, str(root / "plan.md"), use_model=False), _BUILD_NAME
    )
    yield DemoScene("A plan becomes four files.", f"plan plan.md --name {_BUILD_NAME}", plan_result)
    location = select_build_location(root, _BUILD_NAME)

    narration = (
        "The agent writes phase 1. Its steps are marked done only once their gate has passed."
    )
    yield DemoScene(narration, "done --phase 1", _implement_phase(load_valid_build(location), "1"))
    narration = "Its session ends. A new one, with no memory, asks where things stand."
    yield DemoScene(narration, "next", build_next_step(load_valid_build(location)))

    _implement_phase(load_valid_build(location), "2", with_defects=True)
    narration = (
        "It does phases 2 and 3. It breaks the invoice total, edits a test to expect the wrong"
        ' total, and leaves an import of a deleted module. Every gate passes: "Complete!"'
    )
    yield DemoScene(narration, "done --phase 3", _implement_phase(load_valid_build(location), "3"))
    yield DemoScene("`verify` checks that claim.", "verify", verify_build(location))

    _copy_stage_files("after", root)
    narration = "It fixes the total and the import, and restores the test's expected value."
    yield DemoScene(narration, "verify", verify_build(location))


def has_expected_verdicts(scenes: Sequence[DemoScene]) -> bool:
    """Return whether `verify` rejected the false completion and accepted the real one."""
    outcomes = [scene.result.ok for scene in scenes if isinstance(scene.result, Verdict)]
    return outcomes == [False, True]


def _implement_phase(build: Build, phase: str, *, with_defects: bool = False) -> CompletionResult:
    """Apply the file changes of `phase` and record it as done."""
    for step in build.phases[phase]:
        if removed_path := step.path if step.action == StepAction.DELETE else step.source:
            (build.root / removed_path).unlink()
        if step.action != StepAction.DELETE:
            shutil.copyfile(_DATA_DIRECTORY / "after" / step.path, build.root / step.path)
    if with_defects:
        _copy_stage_files("allegedly", build.root)
    return complete_steps(build, phase=phase)


def _copy_stage_files(stage: str, root: Path) -> None:
    """Copy the files of `stage` to `root` without their modes; the package may be read-only."""
    for source in (_DATA_DIRECTORY / stage).rglob("*"):
        if source.is_file() and "__pycache__" not in source.parts:
            target = root / source.relative_to(_DATA_DIRECTORY / stage)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            # Python reuses bytecode if the source keeps its size and its mtime in whole seconds.
            shutil.rmtree(target.parent / "__pycache__", ignore_errors=True)
