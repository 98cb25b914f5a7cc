import json

from scaffold.hooks.dispatch import handle_hook_event
from scaffold.install.hook_log import read_last_hook_run
from scaffold.storage.project import find_project_root


class HookSession:
    """Calls the hooks of one agent session in this process."""

    def __init__(self, directory, session_id="one", agent="claude"):
        self.directory, self.session_id, self.agent = directory, session_id, agent

    def fire_hook(self, event, **payload):
        content = json.dumps({"session_id": self.session_id, "cwd": str(self.directory), **payload})
        return json.loads(handle_hook_event(event, self.agent, content.encode()) or "{}")

    def fetch_context(self, event="session-start", **payload):
        return (
            self.fire_hook(event, **payload)
            .get("hookSpecificOutput", {})
            .get("additionalContext", "")
        )

    def start(self, source="startup"):
        self.fetch_context(source=source)
        return self

    def request_stop(self, **payload):
        """Fire the stop hook and return its block reason, or "" if the stop is allowed."""
        reply = self.fire_hook("stop", **payload)
        last_run = read_last_hook_run(find_project_root(self.directory), self.agent, "stop")
        assert not (last_run and last_run.failure), last_run
        assert not reply or reply["decision"] == "block"
        return reply.get("reason", "")
