"""The seal: the steps, gates and file digests at planning time, and later amendments."""

from typing import Any, NamedTuple

from scaffold.documents.build import SEAL_FILE_NAME, Build
from scaffold.progress.digest_cache import DIGESTS_SCHEMA, Digests
from scaffold.progress.seal.canonical_fields import CanonicalFields
from scaffold.storage.records import (
    make_field_error,
    read_record,
    serialize_record,
    validate_record,
)

GATE_SCHEMA = {
    "phase": str,
    "command?": str,
    "exit?": int,
    "contains?": [str],
    "lacks?": [str],
    "matches?": [str],
    "output?": str,
    "min_tests?": int,
    "timeout?": float,
    "directory?": str,
    "pipe_to?": str,
    "terminal?": bool,
    "answers?": [(str, str)],
    "serve?": (str, str),
    "kind?": str,
    "covers?": [str],
    "until?": str,
    "claim?": str,
}
_STEP_SCHEMA = {
    "phase": str,
    "action": str,
    "path?": str,
    "from?": str,
    "task?": str,
    "optional?": bool,
}
_AMENDMENT_SCHEMA = {
    "at": str,
    "reason": str,
    "changes": [str],
    "after_work": bool,
    "unattended": bool,
    "only_adds?": bool,
}
# The parts of the plan that are read without pydantic. `amend` validates the rest with `Plan`.
_PLAN_GATE_SCHEMA = {"command?": str, "title?": str}
_PLAN_STEP_SCHEMA = {"action": str, "path?": str | None, "line?": int | None}
_PLAN_SCHEMA = {
    "phases?": [{"steps?": [_PLAN_STEP_SCHEMA], "gates?": [_PLAN_GATE_SCHEMA]}],
    "final_gates?": [_PLAN_GATE_SCHEMA],
    "not_applicable?": {"e2e?": str, "typecheck?": str},
}
SEAL_SCHEMA = {
    "created": str,
    "base": str | None,
    "rows": {str: _STEP_SCHEMA},
    "gates": {str: GATE_SCHEMA},
    "files": DIGESTS_SCHEMA,
    "uncommitted": DIGESTS_SCHEMA,
    "intents": {str: str},
    "inherited": [str],
    "dropped": [str],
    "waived": [str],
    "formatting": DIGESTS_SCHEMA,
    "retired": {str: [str]},
    "amendments": [_AMENDMENT_SCHEMA],
    "source": str | None,
    "source_digest": str | None,
    "detected": bool,
    "plan": _PLAN_SCHEMA,
    "depends_on?": {str: [str]},
    "changed_tests?": DIGESTS_SCHEMA,
}


class Amendment(NamedTuple):
    timestamp: str
    reason: str
    changes: list[str]
    after_work: bool  # A planned file had already changed.
    unattended: bool  # No person has confirmed it.
    is_additive: bool = False  # Additive changes need no human confirmation.

    @property
    def needs_confirmation(self) -> bool:
        return self.after_work and self.unattended and not self.is_additive


class Seal(NamedTuple):
    created: str
    base: str | None  # The commit that work starts from.
    steps: dict[str, CanonicalFields]
    gates: dict[str, CanonicalFields]
    files: Digests  # Each planned file before the work.
    uncommitted: Digests  # The files that differed from `base` at planning time.
    intents: dict[str, str]  # The description in BUILD of each step, by id.
    inherited: list[str]  # Steps already ticked in the plan, whose work may predate the seal.
    dropped: list[str]  # Steps whose drop was approved.
    waived: list[str]  # Paths of the source plan whose removal from BUILD was accepted.
    formatting: Digests  # Files whose whitespace-only change was accepted.
    retired: dict[str, list[str]]  # The ids of removed `rows` and `gates`, never to be reused.
    amendments: list[Amendment]
    source: str | None  # The source plan, where it is in the project and can be read again.
    source_digest: str | None
    # Project commands were auto-detected, so `amend` detects them again.
    detects_project_gates: bool
    plan: dict[str, Any]  # The plan as extracted.
    # The `Depends on:` lines by phase id; None in a seal that does not cover them.
    dependencies: dict[str, list[str]] | None = None
    changed_tests: Digests | None = None  # Files whose changes to existing tests were accepted.


def get_seal_path(build: Build) -> str:
    return build.get_state_path(SEAL_FILE_NAME)


def read_seal(build: Build) -> Seal | None:
    record = read_record(build.root, get_seal_path(build))
    return None if record is None else parse_seal(record, get_seal_path(build))


def parse_seal(record: dict[str, Any], path: str) -> Seal:
    validate_record(record, SEAL_SCHEMA, path)
    if unknown_keys := record.keys() - {key.removesuffix("?") for key in SEAL_SCHEMA}:
        # Saving the seal would drop them.
        raise make_field_error(path, [min(unknown_keys)], "is not a field of a seal")
    return _deserialize_seal(record)


def serialize_seal(seal: Seal) -> str:
    return serialize_record(_serialize_seal(seal))


def _serialize_seal(seal: Seal) -> dict[str, Any]:
    return {
        "created": seal.created,
        "base": seal.base,
        "rows": seal.steps,
        "gates": seal.gates,
        "files": seal.files,
        "uncommitted": seal.uncommitted,
        "intents": seal.intents,
        "inherited": seal.inherited,
        "dropped": seal.dropped,
        "waived": seal.waived,
        "formatting": seal.formatting,
        "retired": seal.retired,
        "amendments": list(map(_serialize_amendment, seal.amendments)),
        "source": seal.source,
        "source_digest": seal.source_digest,
        "detected": seal.detects_project_gates,
        "plan": seal.plan,
        **({} if seal.dependencies is None else {"depends_on": seal.dependencies}),
        **({"changed_tests": seal.changed_tests} if seal.changed_tests else {}),
    }


def _deserialize_seal(record: dict[str, Any]) -> Seal:
    return Seal(
        created=record["created"],
        base=record["base"],
        steps=record["rows"],
        gates=record["gates"],
        files=record["files"],
        uncommitted=record["uncommitted"],
        intents=record["intents"],
        inherited=record["inherited"],
        dropped=record["dropped"],
        waived=record["waived"],
        formatting=record["formatting"],
        retired=record["retired"],
        amendments=list(map(_deserialize_amendment, record["amendments"])),
        source=record["source"],
        source_digest=record["source_digest"],
        detects_project_gates=record["detected"],
        plan=record["plan"],
        dependencies=record.get("depends_on"),
        changed_tests=record.get("changed_tests"),
    )


def _serialize_amendment(amendment: Amendment) -> dict[str, Any]:
    return {
        "at": amendment.timestamp,
        "reason": amendment.reason,
        "changes": amendment.changes,
        "after_work": amendment.after_work,
        "unattended": amendment.unattended,
        "only_adds": amendment.is_additive,
    }


def _deserialize_amendment(record: dict[str, Any]) -> Amendment:
    return Amendment(
        timestamp=record["at"],
        reason=record["reason"],
        changes=record["changes"],
        after_work=record["after_work"],
        unattended=record["unattended"],
        is_additive=record.get("only_adds", False),
    )
