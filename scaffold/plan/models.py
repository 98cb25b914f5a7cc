"""The plan data model, which every parser produces and `scaffold schema` describes."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from scaffold.core.kinds import GateKind, StepAction

RequiredGateKind = Literal["e2e", "typecheck"]


class _PlanModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid", validate_by_name=True, serialize_by_alias=True, use_enum_values=True
    )


class Expect(_PlanModel):
    """All of it must hold. Output is stdout and stderr together."""

    exit: int = 0
    contains: list[str] = []
    lacks: list[str] = []
    matches: list[str] = Field([], description="Regular expressions to search the output for.")
    output: str | None = Field(None, description="The whole output; `...` is a wildcard.")
    tests: int | None = Field(None, description="The least number of tests that must run.")


class Answer(_PlanModel):
    prompt: str
    reply: str


class Server(_PlanModel):
    command: str
    until: str = Field(description="The text that it prints once it is ready.")


class PlanGate(_PlanModel):
    """A command that proves work, or a check that only a person can make."""

    title: str = Field("", description="What passing proves.")
    description: str = ""
    command: str = Field("", description="Bash. Empty only when `kind` is manual.")
    kind: GateKind | None = None
    expect: Expect = Field(default_factory=Expect)
    directory: str | None = None
    timeout: float | None = Field(None, gt=0, description="Seconds.")
    covers: list[str] = Field([], description="Step ids or `phase N`; its own phase if empty.")
    until: str | None = Field(None, description="The phase at whose start it expires.")
    pipe_to: str | None = Field(None, alias="with", description="Reads `command` as its input.")
    terminal: bool = False
    answers: list[Answer] = []
    serve: Server | None = None

    @model_validator(mode="after")
    def _validate_command(self) -> Self:
        if not self.command.strip() and self.kind != GateKind.MANUAL:
            raise ValueError('a gate needs a "command", or the "kind" manual')
        return self


class PlanStep(_PlanModel):
    """One file, or one task that has no file."""

    action: StepAction
    path: str | None = Field(
        None,
        description="One file, from the project root; never a glob. A file to create may have a "
        "placeholder such as `<timestamp>` for a generated part of its name.",
    )
    source: str | None = Field(None, alias="from", description="The old path of a rename.")
    change: str = ""
    optional: bool = Field(False, description="The build is complete with or without it.")
    started: bool = Field(False, description="The plan had already ticked it.")
    line: int | None = Field(None, description="Where the source document says it.")

    @model_validator(mode="after")
    def _validate_paths(self) -> Self:
        if self.action == StepAction.TASK and not self.change.strip():
            raise ValueError('a task needs a "change" that says what to do')
        if self.action != StepAction.TASK and not (self.path or "").strip():
            raise ValueError(f'a step to {self.action} needs a "path"')
        if self.action == StepAction.RENAME and not self.source:
            raise ValueError('a rename needs "from"')
        return self


class PlanPhase(_PlanModel):
    id: str | None = Field(None, description="A label such as 2b; its position if absent.")
    title: str
    depends_on: list[str] | None = Field(
        None,
        description="Ids of the phases it needs. [] if independent; the previous phase if absent.",
    )
    goal: str = ""
    pattern: str = Field("", description="Existing code to follow.")
    gotchas: list[str] = []
    details: str = Field("", description="Markdown: the prose and code needed to build it.")
    steps: list[PlanStep] = []
    gates: list[PlanGate] = []


class Unplaced(_PlanModel):
    """Something in the source that became neither a step nor a gate."""

    text: str
    reason: str
    line: int | None = None


class Plan(_PlanModel):
    title: str
    goal: str = ""
    context: str = Field("", description="Markdown: background that every phase needs.")
    decisions: list[str] = []
    non_goals: list[str] = []
    phases: list[PlanPhase]
    final_gates: list[PlanGate] = []
    not_applicable: dict[RequiredGateKind, Annotated[str, Field(pattern=r"\S")]] = Field(
        {}, description="Why the project has no `e2e` check, or no `typecheck`, to run."
    )
    unplaced: list[Unplaced] = []
