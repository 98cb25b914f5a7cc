"""Handlers of the frequent build commands, shared by the fast path and the typer commands.

This module must not import typer, and each handler imports only what it uses.
"""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from scaffold.cli.output import (
    format_result,
    print_result,
    print_stdout,
    treat_closed_builds_as_success,
)

if TYPE_CHECKING:
    from scaffold.documents.build import Build


def handle_status(build_name: str | None = None, *, as_json: bool) -> None:
    def format_output(build: "Build") -> str:
        from scaffold.render.serializers.status import serialize_status
        from scaffold.render.status import format_status
        from scaffold.status.summary import summarize_status

        return format_result(summarize_status(build), format_status, serialize_status, as_json)

    _print_cached_output("status", format_output, build_name, as_json)


def handle_next(build_name: str | None = None, *, phase: str | None = None, as_json: bool) -> None:
    def format_output(build: "Build") -> str:
        from scaffold.render.next_step import format_next_step
        from scaffold.render.serializers.status import serialize_next_step
        from scaffold.status.next_step import build_next_step

        return format_result(
            build_next_step(build, phase), format_next_step, serialize_next_step, as_json
        )

    if phase is None:
        _print_cached_output("next", format_output, build_name, as_json)
    else:  # It stores the selection, so a cached output cannot replace it.
        from scaffold.documents.loader import load_current_build

        print_stdout(format_output(load_current_build(build_name)))


def _print_cached_output(
    command: str, format_output: Callable[["Build"], str], build_name: str | None, as_json: bool
) -> None:
    """Print the cached output of `command`, calling `format_output` if its inputs changed."""
    from scaffold.status.output_cache import get_or_compute_output
    from scaffold.storage.project import find_project_root

    def compute_output() -> tuple[str, Iterable[str]]:
        from scaffold.documents.loader import load_valid_build, select_build_location
        from scaffold.status.cache_dependencies import iter_status_dependencies

        build = load_valid_build(select_build_location(root, build_name))
        return format_output(build), iter_status_dependencies(root, [build])

    root = find_project_root()
    phase = os.environ.get("SCAFFOLD_PHASE", "")
    cache_key = f"{command}-{'json' if as_json else 'text'}-{phase}-{build_name or ''}"
    with treat_closed_builds_as_success(as_json):
        print_stdout(get_or_compute_output(root, cache_key, compute_output))


def handle_audit(build_name: str | None = None, *, as_json: bool) -> None:
    from scaffold.audit.auditor import audit_build
    from scaffold.documents.loader import locate_current_build, read_build
    from scaffold.render.audit import format_audit
    from scaffold.render.serializers.planning import serialize_audit

    with treat_closed_builds_as_success(as_json):
        result = audit_build(read_build(locate_current_build(build_name)))
        print_result(result, format_audit, serialize_audit, as_json, ok=result.ok)


def handle_done(
    targets: Sequence[str] = (),
    build_name: str | None = None,
    *,
    phase: str | None = None,
    jobs: int = 1,
    actual_path: str | None = None,
    as_json: bool,
) -> None:
    from scaffold.cli.progress import show_gate_progress
    from scaffold.documents.loader import load_current_build
    from scaffold.render.progress import format_completion_result
    from scaffold.render.serializers.progress import serialize_completion
    from scaffold.verify.record import record_steps

    with show_gate_progress() as observer:
        result = record_steps(
            load_current_build(build_name),
            targets,
            phase=phase,
            jobs=jobs,
            observer=observer,
            actual_path=actual_path,
        )
    print_result(result, format_completion_result, serialize_completion, as_json, ok=result.ok)


def handle_gate(
    gate_ids: Sequence[str] = (),
    build_name: str | None = None,
    *,
    phase: str | None = None,
    all_gates: bool = False,
    jobs: int = 1,
    as_json: bool,
) -> None:
    from scaffold.cli.progress import show_gate_progress
    from scaffold.documents.loader import load_current_build
    from scaffold.progress.gate_runner import run_selected_gates
    from scaffold.render.gates import format_gate_report
    from scaffold.render.serializers.progress import serialize_gate_report

    build = load_current_build(build_name)
    with show_gate_progress() as observer:
        result = run_selected_gates(
            build, gate_ids, phase=phase, run_all=all_gates, jobs=jobs, observer=observer
        )
    print_result(result, format_gate_report, serialize_gate_report, as_json, ok=result.ok)


def handle_note(
    text: str, step: str | None = None, build_name: str | None = None, *, as_json: bool
) -> None:
    from scaffold.documents.loader import load_current_build
    from scaffold.progress.edit_steps import add_note
    from scaffold.render.progress import format_step_edit
    from scaffold.render.serializers.progress import serialize_step_edit

    result = add_note(load_current_build(build_name), text, step)
    print_result(result, format_step_edit, serialize_step_edit, as_json)


def handle_hook(argv: Sequence[str]) -> None:
    """Handle the hook event named in `argv`, then exit.

    The exit status is always 0, because an agent interprets status 2 as "block".
    """
    try:
        from scaffold.hooks.dispatch import handle_hook_event, parse_hook_arguments

        event, agent = parse_hook_arguments(argv)
        payload = b"" if not event or sys.stdin.isatty() else sys.stdin.buffer.read()
        if reply := handle_hook_event(event, agent, payload):
            print(reply, flush=True)
    finally:
        os._exit(0)
