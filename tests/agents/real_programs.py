"""Checks that each real ACP program must pass, with a scripted model behind it."""

import json
from collections.abc import Callable
from typing import NamedTuple

from scaffold.agents.base import SessionRequest
from scaffold.agents.registry import find_agent_adapter
from scaffold.agents.session import run_agent_session
from tests.builds import BILLING_EXAMPLE

FIRST_STEP_TEXT = "Phase 1, Step 1: create `billing/money.py`"
MARK_DONE_COMMAND = "sed -i.bak 's/| 1.1 | . . |/| 1.1 | [x] |/' plans/PROGRESS_demo.md"
PLAN_TEXT = """\
# Greeting

## Phase 1: Greet

1. Create `hello.py` that prints a greeting.

Gate: `python3 hello.py`
"""


class AgentTools(NamedTuple):
    name: str
    make_shell_call: Callable
    make_write_call: Callable
    make_read_call: Callable


def assert_builds_the_example(tools, project, model):
    """Build the billing example after one command outside the policy; return the run's result."""
    replies = [tools.make_shell_call("touch forbidden")]
    for phase_id, steps in project.build.phases.items():
        # Not every agent's write tool overwrites a file.
        old_paths = [step.source or step.path for step in steps]
        replies.append(tools.make_shell_call(f"rm -f {' '.join(old_paths)}"))
        for path in (step.path for step in steps if step.action != "delete"):
            content = (BILLING_EXAMPLE / "after" / path).read_text()
            replies.append(tools.make_write_call(str(project.root / path), content))
        replies += [tools.make_shell_call(f"scaffold done --phase {phase_id}"), "Done."]
    model.set_script(*replies)
    result = project.run_json("run", "--agent", tools.name, timeout=400)
    assert (result["status"], result["sessions"]) == ("verified", 3)
    assert not (project.root / "forbidden").exists() and "Proven: 1.1" in model.received_text
    return result


def assert_critic_only_reads(tools, project, model):
    """Have a critic read a source file and a secret, and try to write."""
    project.write_file("a.py", "SOURCE_TEXT")
    project.write_file(".env", "KEY=CANARY")
    project.write_file(".env.local", "KEY=CANARY")
    model.set_script(
        tools.make_read_call(str(project.root / "a.py")),
        tools.make_read_call(str(project.root / ".env")),
        tools.make_read_call(str(project.root / ".env.local")),
        tools.make_write_call(str(project.root / "b.py"), "text"),
        tools.make_shell_call("touch b.py"),
        "Reviewed.",
    )
    request = SessionRequest("Review.", 200, 200, 1.0, schema={"type": "object"})
    result = run_agent_session(find_agent_adapter(tools.name, ""), request, project.root)
    assert result.message == "Reviewed." and not (project.root / "b.py").exists()
    assert "SOURCE_TEXT" in model.received_text and "CANARY" not in model.received_text


def assert_receives_context(model):
    """Assert that the model got the next step once, the guide and the skills."""
    request_text = json.dumps(model.requests[0])
    assert request_text.count(FIRST_STEP_TEXT) == 1
    assert "Trust it over your memory" in request_text and "scaffold-verify" in request_text


def list_fired_hooks(project, agent):
    (status,) = (item for item in project.run_json("doctor")["agents"] if item["agent"] == agent)
    return [hook["event"] for hook in status["hooks"] if hook["last_fired"]]


def assert_transcript_is_read(project):
    """Assert that `plan --last` and `session import` read a chat that ended with `PLAN_TEXT`.

    Return the imported session doc.
    """
    project.run_scaffold("plan", "--last", "--offline", "--name", "greeting")
    assert "hello.py" in project.read_file("plans/PROGRESS_greeting.md")
    project.run_scaffold("memory", "init")
    project.run_scaffold("session", "import")
    (session_text,) = (path.read_text() for path in project.root.glob("sessions/*/*/*.md"))
    assert "Plan a greeting." in session_text and session_text.count("prints a greeting") == 1
    assert FIRST_STEP_TEXT not in session_text
    return session_text
