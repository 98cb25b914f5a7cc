"""The `session-start` hook: context for an agent at session start and after each compaction."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from scaffold.agents.environment import RUN_ENV_VAR
from scaffold.agents.spec import HookSpec
from scaffold.core.errors import ScaffoldError
from scaffold.core.text import truncate_text
from scaffold.hooks.session_state import (
    CLAIMS_SCHEMA,
    create_session_baseline,
    read_session_baseline,
)
from scaffold.install.hook_log import is_scaffold_project
from scaffold.memory.layout import load_memory_layout
from scaffold.render.style import finalize_text, join_paragraphs
from scaffold.status.output_cache import get_or_compute_output
from scaffold.storage.schema import matches_schema

_RESUME_FRACTION = 0.6
_RESUME_CONTEXT_SCHEMA = {"text": str, "claims": CLAIMS_SCHEMA, "positions": [str]}
_COMPACTION_PREFACE = "This session is already under way, so do not greet the user again.\n\n"


def build_session_start_context(
    root: Path, hook_spec: HookSpec, session_id: str, source: str
) -> str:
    """Return the resume text and the memory context, within the size limit of `hook_spec`."""
    resume_context = get_or_compute_output(
        root,
        "session-start",
        lambda: _load_resume_context(root),
        lambda value: matches_schema(value, _RESUME_CONTEXT_SCHEMA),
    )
    # Compaction restarts the same session, and must not reset the session's baseline.
    if (
        session_id
        and (resume_context["claims"] or is_scaffold_project(root))
        and not read_session_baseline(root, session_id)
    ):
        create_session_baseline(root, session_id, resume_context["claims"])
    limit, encoding = hook_spec.max_context_units, hook_spec.context_encoding
    resume_text = _fit_to_limit(
        partial(truncate_text, resume_context["text"]), int(limit * _RESUME_FRACTION), encoding
    )
    remaining_units = limit - _count_code_units(f"{resume_text}\n\n", encoding)
    preface = _COMPACTION_PREFACE if source == "compact" else ""
    build_memory_text = partial(
        _build_memory_context, root, resume_context["positions"], session_id, preface
    )
    memory_text = _fit_to_limit(build_memory_text, remaining_units, encoding)
    return join_paragraphs(resume_text, memory_text)


def _load_resume_context(root: Path) -> tuple[dict[str, Any], Iterable[str]]:
    from scaffold.hooks.resume_context import compute_resume_context

    return compute_resume_context(root)


def _build_memory_context(
    root: Path, positions: list[str], session_id: str, preface: str, max_length: int
) -> str:
    try:
        # A `scaffold run` session has no user to greet, and must not write to memory.
        if RUN_ENV_VAR in os.environ or not load_memory_layout(root).is_initialized:
            return ""
        from scaffold.memory.boot import boot_memory

        return preface + boot_memory(root, max_length - len(preface), session_id, positions).context
    except ScaffoldError as error:
        return truncate_text(f"This project's memory cannot be read. {error}", max_length)


def _fit_to_limit(generate_text: Callable[[int], str], max_units: int, encoding: str) -> str:
    """Call `generate_text` with a decreasing character limit until its text fits `max_units`."""
    max_length = max_units
    while True:
        text = finalize_text(generate_text(max_length))
        if (unit_count := _count_code_units(text, encoding)) <= max_units:
            return text
        max_length = min(max_length, len(text)) * max_units // unit_count


def _count_code_units(text: str, encoding: str) -> int:
    return len(text.encode(encoding)) // len(" ".encode(encoding))
