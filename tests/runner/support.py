"""Shell scripts that simulate an agent, and helpers that run them."""

import os
import shlex
import time
from pathlib import Path

from scaffold.agents.custom_command import CustomCommandAdapter
from scaffold.agents.settings import RunSettings
from scaffold.render.run import format_gate_failures
from scaffold.runner.loop import run_build
from scaffold.runner.models import RunObserver, RunRequest
from tests.builds import BILLING_EXAMPLE

_PRELUDE = f"""
A={shlex.quote(str(BILLING_EXAMPLE / "after"))}
N=$(($(ls ../prompts | wc -l) + 1)); cat >../prompts/$N
PHASE=$(sed -n 's/^Start Phase \\([0-9]*\\) .*/\\1/p' ../prompts/$N)
take() {{ for file; do cp "$A/$file" "$file"; done; }}
tick() {{ swap plans/PROGRESS_demo.md "s/| \\[[ ~]\\] |/| [x] |/"; }}
swap() {{ sed "$2" "$1" >../t; cp ../t "$1"; }}
work() {{ case $PHASE in
  1) take billing/money.py tests/test_money.py;;
  2) take billing/invoice.py billing/report.py tests/test_invoice.py;;
  3) rm -f billing/legacy.py billing/utils.py; take billing/dates.py billing/__main__.py README.md;;
esac; }}
"""


class RecordingObserver(RunObserver):
    def __init__(self):
        self.messages = []

    def on_message(self, message, phase=""):
        self.messages.append(message)


def write_agent_script(project, body):
    """Write an agent script and return its command.

    In `body`, `work` implements the requested billing phase and `$N` is the session number.
    """
    (project.root.parent / "prompts").mkdir(exist_ok=True)
    (project.root.parent / "agent.sh").write_text(_PRELUDE + body)
    return "sh ../agent.sh"


def run_scripted_agent(project, body, observer=None, **options):
    limits = {name: options.pop(name) for name in RunSettings._fields if name in options}
    request = RunRequest(RunSettings(**limits), **options)
    adapter = CustomCommandAdapter(write_agent_script(project, body))
    return run_build(
        project.location, adapter, request, observer or RecordingObserver(), format_gate_failures
    )


def read_prompts(project):
    files = (project.root.parent / "prompts").iterdir()
    return [file.read_text() for file in sorted(files, key=lambda file: int(file.name))]


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


def wait_for_pid(path):
    return int(wait_until(lambda: path.exists() and path.read_text().strip()))


def has_exited(pid):
    try:
        os.kill(pid, 0)
        return Path("/proc").is_dir() and ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (ProcessLookupError, FileNotFoundError):
        return True
