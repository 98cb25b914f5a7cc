"""The step actions and gate kinds that plans, documents and records share."""

import re
from enum import StrEnum

# Part of the seal format: it marks a typecheck gate that the plan's author did not title.
DEFAULT_TYPECHECK_TITLE = "The types check"


class StepAction(StrEnum):
    CREATE = "create"
    MODIFY = "modify"
    DELETE = "delete"
    RENAME = "rename"
    TASK = "task"  # Work that names no file.


class GateKind(StrEnum):
    GUARD = "guard"  # Expected to pass before the work as well as after it.
    TYPECHECK = "typecheck"
    END_TO_END = "e2e"
    MANUAL = "manual"  # Passed by a person's sign-off instead of a command.


def is_end_to_end_title(title: str) -> bool:
    """Return whether `title` names an end-to-end, smoke or integration check."""
    pattern = r"(?i)end.to.end|\be2e\b|\bsmoke\b|\bintegration (?:test|check)|ende-zu-ende|端到端"
    return re.search(pattern, title) is not None
