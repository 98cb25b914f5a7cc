"""Redact gate secrets from the records that users commit.

CHECKLIST holds each gate verbatim. A record holds a fingerprint instead of each secret, so a
changed secret is still detected.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import Any

from scaffold.core.kinds import GateKind
from scaffold.core.secrets import redact_secrets
from scaffold.documents.models import Gate
from scaffold.progress.seal.canonical_fields import CanonicalFields, canonicalize_gate

_PBKDF2_ITERATIONS = 100_000  # Slows brute-force recovery of a weak password from its fingerprint.


def canonicalize_redacted_gate(gate: Gate) -> CanonicalFields:
    """Return `canonicalize_gate(gate)` with each secret replaced by its fingerprint."""
    # Redact first: canonicalization strips the punctuation that identifies a secret.
    if gate.kind == GateKind.MANUAL:
        gate = gate._replace(
            title=_fingerprint_secrets(gate.title),
            description=_fingerprint_secrets(gate.description),
        )
    return {
        name: _map_strings(value, _fingerprint_secrets)
        for name, value in canonicalize_gate(gate).items()
    }


def matches_recorded_gate(gate: Gate, recorded_fields: CanonicalFields) -> bool:
    """Return whether `recorded_fields` describe `gate`, whichever secrets were redacted then."""
    return (
        _matches_recorded_value(canonicalize_gate(gate), recorded_fields)
        or canonicalize_redacted_gate(gate) == recorded_fields
    )


def _matches_recorded_value(value: Any, recorded: Any) -> bool:
    """Compare like `==`, except that a fingerprint in `recorded` matches its secret."""
    if isinstance(value, dict) and isinstance(recorded, dict):
        return value.keys() == recorded.keys() and all(
            _matches_recorded_value(value[key], recorded[key]) for key in value
        )
    if isinstance(value, list) and isinstance(recorded, list):
        return len(value) == len(recorded) and all(map(_matches_recorded_value, value, recorded))
    if value == recorded or not (isinstance(value, str) and isinstance(recorded, str)):
        return bool(value == recorded)
    parts = re.split(r"(\[REDACTED-[0-9a-f]{20}\])", recorded)
    match = re.fullmatch("(.+?)".join(map(re.escape, parts[::2])), value, re.DOTALL)
    return match is not None and list(map(_format_fingerprint, match.groups())) == parts[1::2]


def redact_plan_gates(plan: dict[str, Any]) -> dict[str, Any]:
    """Redact the gates of `plan`. Its prose was already redacted when it was loaded."""
    return _map_gate_strings(plan, _fingerprint_secrets)


def restore_plan_secrets(
    plan: dict[str, Any], revised_plan: dict[str, Any], gates: Iterable[Gate]
) -> Any:
    """Return the sealed `plan` with the secrets restored that `revised_plan` or `gates` contain."""
    original_by_redacted: dict[str, str] = {}

    def register_text(text: str) -> str:
        return original_by_redacted.setdefault(_fingerprint_secrets(text), text)

    _map_gate_strings(revised_plan, register_text)
    _map_strings([canonicalize_gate(gate) for gate in gates], register_text)
    return _map_gate_strings(plan, lambda text: original_by_redacted.get(text, text))


def _map_gate_strings(plan: dict[str, Any], transform: Callable[[str], str]) -> dict[str, Any]:
    def transform_key(section: dict[str, Any], key: str) -> dict[str, Any]:
        return section | {key: _map_strings(section[key], transform)} if key in section else section

    phases = [transform_key(phase, "gates") for phase in plan.get("phases", ())]
    return transform_key(plan, "final_gates") | {"phases": phases}


def _map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(item, transform) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_strings(item, transform) for item in value]
    return transform(value) if isinstance(value, str) else value


@lru_cache(maxsize=65_536)  # The plan and the seal repeat each gate's strings several times.
def _fingerprint_secrets(text: str) -> str:
    return redact_secrets(text, _format_fingerprint)


@cache
def _format_fingerprint(secret: str) -> str:
    import hashlib

    fingerprint = hashlib.pbkdf2_hmac(
        "sha256", secret.encode(), b"scaffold", _PBKDF2_ITERATIONS, 10
    )
    return f"[REDACTED-{fingerprint.hex()}]"
