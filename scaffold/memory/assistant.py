"""Model access for memory operations. Inside an agent session, the agent does this work."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel

from scaffold.llm.client import ModelClient, create_model_client, is_model_available
from scaffold.memory.sessions.ownership import is_inside_agent
from scaffold.templates import render_template

ReplyT = TypeVar("ReplyT", bound=BaseModel)


class MemoryAssistant(NamedTuple):
    root: Path
    model: ModelClient

    def request_reply(self, task: str, user_prompt: str, reply_type: type[ReplyT]) -> ReplyT:
        """Send `user_prompt` with the system prompt `memory/prompts/<task>.md`."""
        system_prompt = render_template(self.root, f"memory/prompts/{task}.md")
        return self.model.request_reply(system_prompt, user_prompt, reply_type)


def connect_assistant(
    root: Path, on_progress: Callable[[str], None], *, offline: bool = False
) -> MemoryAssistant | None:
    """Return None if `offline`, inside an agent session, or no model is available."""
    if offline or is_inside_agent() or not is_model_available(root):
        return None
    model = create_model_client(root, on_progress)
    on_progress(f"Asking {model.destination}; --offline skips the model.")
    return MemoryAssistant(root, model)
