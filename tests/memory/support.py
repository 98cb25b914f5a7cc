"""A test project with initialized memory and a controllable clock."""

from scaffold.memory.initialize import init_memory
from tests.support import Project

LOG_PATH = "memory/daily-logs/2027-06-09.md"


class MemoryProject(Project):
    def __init__(self, root, monkeypatch):
        super().__init__(root)
        self.monkeypatch = monkeypatch
        self.set_time("2027-06-09T09:30")
        self.set_session_id("one")
        self.write_file("scaffold.toml", '[model]\nbackend = "api"\n')
        init_memory(root)
        self.commit_all()

    def set_time(self, timestamp):
        self.monkeypatch.setenv("SCAFFOLD_NOW", timestamp)

    def set_session_id(self, session_id, variable="CLAUDE_CODE_SESSION_ID"):
        """Set the agent session id; an empty `session_id` simulates a user at a terminal."""
        for session_variable in ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
            self.monkeypatch.delenv(session_variable, raising=False)
        if session_id:
            self.monkeypatch.setenv(variable, session_id)

    def start_session(self, title="Refunds", *purpose):
        return self.run_json("session", "new", title, *purpose)["path"]

    def append_text(self, path, text):
        self.write_file(path, self.read_file(path) + text)

    def run_flush(self, text, *options, **run_options):
        return self.run_scaffold("flush", "-", *options, stdin=text, **run_options)

    def read_line(self, path, number):
        return self.read_file(path).splitlines()[int(number) - 1]
