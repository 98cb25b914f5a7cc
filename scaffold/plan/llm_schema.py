"""The schema of a model's reply: the JSON plan without the fields a model need not decide.

Structured output limits the number of optional and union fields, so the schema has neither.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from scaffold.plan.models import Plan

_CaseInsensitive = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def _mark_all_required(schema: dict[str, Any]) -> None:
    schema["required"] = list(schema["properties"])
    schema["additionalProperties"] = False
    for field in schema["properties"].values():
        field.pop("default", None)


class _ReplyModel(BaseModel):
    model_config = ConfigDict(json_schema_extra=_mark_all_required, serialize_by_alias=True)


class DraftExpect(_ReplyModel):
    exit: int = 0
    contains: list[str] = Field([], description="Literal text that the output must have.")
    lacks: list[str] = []
    output: str = Field("", description="The whole output, if the source gives it; else empty.")


class DraftGate(_ReplyModel):
    title: str = Field("", description="What passing proves.")
    command: str = Field("", description="Bash. Empty only when `kind` is manual.")
    kind: Annotated[Literal["check", "guard", "typecheck", "e2e", "manual"], _CaseInsensitive] = (
        "check"
    )
    directory: str = Field("", description="Where it runs; empty for the project root.")
    expect: DraftExpect = Field(default_factory=DraftExpect)


class DraftStep(_ReplyModel):
    action: Annotated[Literal["create", "modify", "delete", "rename", "task"], _CaseInsensitive]
    path: str = Field("", description="One file, from the project root; empty for a task.")
    source: str = Field("", alias="from", description="The old path of a rename; else empty.")
    change: str = ""
    optional: bool = Field(False, description="The source marks it optional or conditional.")


class DraftPhase(_ReplyModel):
    title: str
    depends_on: list[str] = Field(
        ["previous"], description='The numbers of the phases it needs, from 1, or "previous".'
    )
    goal: str = ""
    pattern: str = Field("", description="Existing code to follow.")
    gotchas: list[str] = []
    details: str = Field("", description="Markdown: the prose and code needed to build it.")
    steps: list[DraftStep] = []
    gates: list[DraftGate] = []


class DraftPlan(_ReplyModel):
    title: str
    goal: str = ""
    context: str = Field("", description="Markdown: background that every phase needs.")
    decisions: list[str] = []
    non_goals: list[str] = []
    phases: list[DraftPhase]
    final_gates: list[DraftGate] = []

    def to_plan(self) -> Plan:
        """Convert to a `Plan`, treating empty fields as absent.

        Raises pydantic's ValidationError.
        """
        plan = Plan.model_validate(self.model_dump(exclude_defaults=True))
        for index, phase in enumerate(plan.phases):
            if phase.depends_on:
                labels = (
                    str(index) if label == "previous" else label for label in phase.depends_on
                )
                phase.depends_on = [label for label in labels if label != "0"]
        return plan


class PlanGaps(_ReplyModel):
    gaps: list[str] = Field(description="One sentence each; empty when nothing is missing.")
