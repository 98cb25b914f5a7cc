"""examples/parallel-report, built by its script and by the real agents with a scripted model."""

import json
import re
import shlex
import shutil

import pytest

from tests.builds import PlannedProject
from tests.runner.parallel.support import assert_nothing_left_behind
from tests.scripted_model import make_tool_call
from tests.support import REPOSITORY_ROOT

EXAMPLE = REPOSITORY_ROOT / "examples/parallel-report"


@pytest.fixture
def example(tmp_path):
    root = shutil.copytree(EXAMPLE / "before", tmp_path / "report")
    shutil.copy(EXAMPLE / "plan.md", root)
    project = PlannedProject(root)
    project.create_build("plan.md")
    return project


def test_script_builds_the_example_and_each_output_line_names_its_phase(example):
    completed = example.run_scaffold(
        "run", "-j", "3", "--commit", "--command", EXAMPLE / "agent.sh"
    )
    assert "[2]   Writing report/as_json.py" in completed.stderr
    assert example.run_command("python3", "-m", "report", "json").stdout.startswith('{"apples": 3')
    assert_nothing_left_behind(example)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_real_agent_builds_the_example(example, agent, model, request):
    request.getfixturevalue(agent)
    phases, reply_counts = example.build.phases, {}

    def reply_for_phase(model_request):
        phase = re.search(r"Start Phase (\d)", json.dumps(model_request))[1]
        files = {step.path: (EXAMPLE / "after" / step.path).read_text() for step in phases[phase]}
        if agent == "claude":
            replies = [
                [
                    make_tool_call("Write", file_path=path, content=text)
                    for path, text in files.items()
                ],
                make_tool_call("Bash", command=f"scaffold done --phase {phase}"),
            ]
        else:
            writes = (f"printf %s {shlex.quote(text)} >{path}" for path, text in files.items())
            command = " && ".join((*writes, f"scaffold done --phase {phase}"))
            replies = [make_tool_call("exec_command", cmd=command)]
        reply_counts[phase] = reply_counts.get(phase, 0) + 1
        return [*replies, "Done."][reply_counts[phase] - 1]

    model.set_script(*[reply_for_phase] * 12)
    result = example.run_json("run", "-j", "3", "--commit", "--agent", agent)
    assert (result["status"], result["sessions"], len(result["commits"])) == ("verified", 4, 4)
    assert "Proven: 2.1" in model.received_text
    assert_nothing_left_behind(example)
