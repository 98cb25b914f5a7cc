"""A change that `--deep` takes away, and what the gates made of that."""

from dataclasses import dataclass
from typing import Literal

DEFAULT_BUDGET_SECONDS = 600

MutationOutcome = Literal["noticed", "not noticed", "inconclusive"]
MUTATION_LABELS: dict[MutationOutcome, str] = {
    "noticed": "detected",
    "not noticed": "not detected",
    "inconclusive": "inconclusive",
}


@dataclass(frozen=True)
class MutationResult:
    path: str
    outcome: MutationOutcome
    gate_ids: tuple[str, ...] = ()  # The gate that failed, or all the gates that still passed.
    reason: str = ""  # Set when `outcome` is "inconclusive".
    function: str | None = None  # None if the whole file's change was undone.
    line: int | None = None
