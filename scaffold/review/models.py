"""The reply schemas of the critics and the reviser, and the result of a review."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from scaffold.agents.settings import TotalCost
from scaffold.core.findings import Finding

REVIEW_PERSPECTIVES = ("data-model", "integration", "user-experience")


class _StrictReply(BaseModel):
    # Strict structured output requires every field and forbids extra ones.
    model_config = ConfigDict(extra="forbid")


class Objection(_StrictReply):
    kind: Literal["gap", "conflict", "ambiguity", "complexity"]
    severity: Literal["major", "minor"] = Field(
        description="major if building the spec as written would fail or need rework"
    )
    quote: str = Field(description="A few exact words of the spec that this is about")
    problem: str = Field(pattern=r"\S")
    evidence: str = Field(description="path:line of code that shows it, or empty")
    suggestion: str = Field(pattern=r"\S", description="What the spec should say, or the question")
    changes_shape: bool = Field(description="Whether settling it would change what the product is")


class Critique(_StrictReply):
    findings: list[Objection]


class DiffObjection(_StrictReply):
    kind: Literal["missing", "conflict", "overfit", "unplanned"]
    severity: Literal["major", "minor"] = Field(
        description="major if the work should not be accepted as it is"
    )
    path: str = Field(description="The file that this is about, or empty")
    quote: str = Field(description="A few exact words of that file, now or before, or empty")
    requirement: str = Field(description="A few exact words of the spec that it fails, or empty")
    problem: str = Field(pattern=r"\S")
    suggestion: str = Field(pattern=r"\S", description="What the code should do instead")


class DiffCritique(_StrictReply):
    findings: list[DiffObjection]


class Edit(_StrictReply):
    old: str = Field(description="Text that stands exactly once in the spec")
    new: str
    why: str


class Revision(_StrictReply):
    edits: list[Edit]
    questions: list[str] = Field(description="What only the product's owner can decide")


class ReviewResult(NamedTuple):
    ok: bool  # The last pass has no major finding, and no decision is pending.
    path: str
    findings: list[Finding]  # From the last pass.
    decisions: list[Finding]  # Questions for the user, from all passes.
    pass_count: int
    diff: str
    backup_path: str | None
    stop_reason: str  # The reason `--fix` stopped before a clean pass.
    affected_build: str | None  # The build that was planned from this spec before it was revised.
    is_build: bool
    spend: TotalCost


class DiffReviewResult(NamedTuple):
    ok: bool  # Every critic answered, and none has a major finding.
    path: str  # Of BUILD.
    findings: list[Finding]
    reviewed: list[str]  # The label of each diff that a critic read.
    not_reviewed: list[str]  # Phases and files, each with the reason.
    stop_reason: str  # The failure that ended the review early.
    spend: TotalCost
