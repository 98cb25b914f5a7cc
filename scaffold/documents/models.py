"""The parsed form of the four documents, with source line numbers.

`status` and the hooks import this on every call, so the types are NamedTuples: importing
dataclasses or pydantic would take longer than the whole command.
"""

import re
from enum import StrEnum
from typing import NamedTuple

from gates.models import GateSpec
from scaffold.core.kinds import StepAction
from scaffold.markdown.inline import format_code_span

RESUME_MARKER = ">>> RESUME HERE <<<"
FINAL_PHASE = "F"
PLACEHOLDER_PATTERN = r"<[^<>/]+>"  # A generated part of a path, such as `<timestamp>`.
STEP_ACTIONS = tuple(StepAction)


class StepStatus(StrEnum):
    TODO = "[ ]"
    WRITTEN = "[~]"
    DONE = "[x]"
    BLOCKED = "[!]"
    DROPPED = "[-]"


class Step(NamedTuple):
    """A step, parsed from a table row or list item of BUILD or PROGRESS."""

    id: str
    phase: str
    action: str  # One of STEP_ACTIONS, or the cell as written.
    path: str  # Empty for a task.
    source: str = ""  # The old path of a rename.
    text: str = ""  # BUILD's change, or PROGRESS's notes.
    status: str = StepStatus.TODO.value  # A StepStatus, or the unrecognised cell text.
    line: int = 0
    status_cell: int | None = None  # None in a task list.
    notes_cell: int | None = None
    task: str = ""  # The description of a step that has no file.
    optional: bool = False
    planned_path: str = ""  # The path in BUILD, if the file was created at another `path`.

    @property
    def has_placeholder(self) -> bool:
        """Whether the step creates a file whose generated name is not yet known."""
        is_candidate = "<" in self.path and self.action == StepAction.CREATE
        return is_candidate and bool(re.search(PLACEHOLDER_PATTERN, self.path))

    @property
    def action_label(self) -> str:
        """The content of the step's Action cell."""
        return f"{self.action} (optional)" if self.optional else self.action

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.source, self.path) if self.source else (self.path,) if self.path else ()

    @property
    def is_closed(self) -> bool:
        return self.status in ("[x]", "[-]")

    @property
    def is_recorded(self) -> bool:
        """Whether the step is written, done or dropped, so that its gates can run."""
        return self.status in ("[x]", "[~]", "[-]")

    @property
    def reason(self) -> str:
        """The reason given for blocking or dropping the step."""
        return self.text.rpartition("Blocked: ")[2].rpartition("Dropped: ")[2]

    @property
    def subject(self) -> str:
        """The step's paths as code spans, or its task."""
        return " → ".join(map(format_code_span, self.paths)) or self.task

    @property
    def summary(self) -> str:
        summary = f"{self.action} {self.subject}" if self.path else self.task
        return f"{summary} (optional)" if self.optional else summary


class Gate(NamedTuple):
    """A gate parsed from CHECKLIST, on lines `line` to `end`."""

    id: str
    phase: str  # FINAL_PHASE for a final gate.
    title: str
    spec: GateSpec
    kind: str = ""  # guard, typecheck, e2e or manual
    covers: tuple[str, ...] = ()  # Step ids and `phase N`; its own phase when empty.
    until: str = ""
    description: str = ""
    line: int = 0
    end: int = 0
    parse_errors: tuple[tuple[int, str], ...] = ()  # (line, message); a gate with any never passes.


class Section(NamedTuple):
    """A heading and its content. `phase` is empty if the heading is not a phase heading."""

    phase: str
    title: str
    line: int
    end: int
    passages: tuple[str, ...] = ()  # BUILD's prose, block by block; PLAYBOOK's prompts.
    depends_on: tuple[str, ...] | None = None  # None if BUILD has no `Depends on:` for the phase.


class ResumeMarker(NamedTuple):
    """The resume marker and the pointer line that names the next step."""

    line: int
    pointer_line: int | None
    pointer: str
    phase: str  # FINAL_PHASE for the final verification; empty if the pointer is unparsable.
    step: str


class Document(NamedTuple):
    """One of the four documents. Fields that do not apply to its `kind` are empty."""

    kind: str  # BUILD, PROGRESS, CHECKLIST or PLAYBOOK
    path: str
    text: str = ""
    title: str = ""
    sections: tuple[Section, ...] = ()
    steps: tuple[Step, ...] = ()
    gates: tuple[Gate, ...] = ()
    markers: tuple[ResumeMarker, ...] = ()
    notes: tuple[str, ...] = ()  # PROGRESS's decisions and discoveries, oldest first.
    # (line, message, fix); a document with any is never written.
    parse_errors: tuple[tuple[int, str, str], ...] = ()

    @property
    def phases(self) -> list[Section]:
        return [section for section in self.sections if section.phase not in ("", FINAL_PHASE)]

    def find_section(self, phase: str) -> Section | None:
        return next((section for section in self.sections if section.phase == phase), None)


def normalize_id(label: str) -> str:
    """Return the canonical id: `02` becomes `2` and `2B` becomes `2b`, but `2.10` is not `2.1`."""
    label = re.sub(r"(?<![0-9])0+(?=[0-9])", "", label.strip().lower())
    return FINAL_PHASE + label[1:] if label == "f" or label.startswith("f.") else label
