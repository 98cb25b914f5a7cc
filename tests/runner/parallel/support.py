"""Builds with independent phases, and a shell script as their agent."""

import shlex

from scaffold.agents.custom_command import CustomCommandAdapter
from scaffold.agents.settings import RunSettings
from scaffold.render.run import format_gate_failures
from scaffold.runner.loop import run_build
from scaffold.runner.models import RunRequest
from tests.builds import make_phase
from tests.runner.support import RecordingObserver

# $S is a directory outside the project, $MAIN the user's checkout and $N the phase's attempt.
_PRELUDE = """
echo "start $SCAFFOLD_PHASE" >>"$S/events"
N=$(grep -cx "start $SCAFFOLD_PHASE" "$S/events"); cat >"$S/prompt-$SCAFFOLD_PHASE-$N"
wait_until() { i=0; until eval "$1" || [ $((i += 1)) -gt 1200 ]; do sleep 0.05; done; }
wait_for_merge() { wait_until "grep -qs '$2' '$MAIN/$1'"; }
wait_for_start() { wait_until "grep -qx 'start $1' '$S/events'"; }
"""


def make_file_phase(path, depends_on=(), gate=None, action="create"):
    phase = make_phase(f"{action} {path}", gates=[gate or f"grep -q done {path}"], title=path)
    return phase | {"depends_on": list(depends_on)}


def plan_phases(project, *phases):
    project.commit_all()
    project.create_build({"phases": list(phases)})
    project.commit_all("plan")
    return project


def write_parallel_agent(project, *scripts):
    """Return the command of an agent that runs the first of `scripts` for phase 1, and so on."""
    scratch = project.root.parent
    branches = "".join(f"{phase}) {script};;\n" for phase, script in enumerate(scripts, 1))
    variables = f"S={shlex.quote(str(scratch))} MAIN={shlex.quote(str(project.root))}"
    body = f'case $SCAFFOLD_PHASE in\n{branches}esac\necho "end $SCAFFOLD_PHASE" >>"$S/events"\n'
    (scratch / "agent.sh").write_text(variables + _PRELUDE + body)
    return f"sh {shlex.quote(str(scratch / 'agent.sh'))}"


def run_in_parallel(project, *scripts, jobs=3, observer=None, **options):
    limits = {name: options.pop(name) for name in RunSettings._fields if name in options}
    request = RunRequest(RunSettings(**limits), commit=True, jobs=jobs, **options)
    adapter = CustomCommandAdapter(write_parallel_agent(project, *scripts))
    observer = observer or RecordingObserver()
    return run_build(project.location, adapter, request, observer, format_gate_failures)


def read_events(project):
    return project.read_file("../events").splitlines()


def assert_nothing_left_behind(project):
    assert len(project.run_git("worktree", "list").splitlines()) == 1
    assert project.run_git("branch", "--format=%(refname:short)") == "main"
