import json
import shlex
import sys
from pathlib import Path


class FakeAcpAgent:
    """Writes a script for `fake_acp_agent.py` beside `project`, and reads the agent's log."""

    def __init__(self, project, turns_by_prompt_text):
        self._path = project.root.parent / "acp.json"
        self._path.write_text(json.dumps(turns_by_prompt_text))
        program = Path(__file__).with_name("fake_acp_agent.py")
        self.command = shlex.join([sys.executable, "-P", str(program), str(self._path)])

    def read_events(self, name):
        log_path = Path(f"{self._path}.log")
        events = map(json.loads, log_path.read_text().splitlines() if log_path.exists() else ())
        return [arguments for event_name, *arguments in events if event_name == name]
