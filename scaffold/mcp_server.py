"""`scaffold mcp`: expose the commands that agents use most as MCP tools with the same output."""

import asyncio
import os
import signal
from collections.abc import Callable
from typing import TypeVar

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from scaffold.audit.auditor import audit_build
from scaffold.core.errors import NoOpenBuildError, ScaffoldError, convert_os_error
from scaffold.documents.loader import load_current_build, locate_current_build, read_build
from scaffold.memory.recall.search import search_memory
from scaffold.progress.edit_steps import add_note, block_gate, block_step
from scaffold.progress.gate_runner import GateObserver
from scaffold.render.audit import format_audit
from scaffold.render.next_step import format_next_step
from scaffold.render.progress import format_completion_result, format_step_edit
from scaffold.render.recall import format_recall_page
from scaffold.render.style import finalize_text
from scaffold.render.verify import format_verdict
from scaffold.status.next_step import build_next_step
from scaffold.storage.project import find_project_root
from scaffold.verify.record import record_steps

ResultT = TypeVar("ResultT")

_INSTRUCTIONS = (
    "Tracks a planned build. Call next to get a step, and done after each step; never tick a "
    "row or edit a gate by hand. `plan` names a build, and is needed only if several are open."
)
# In non-interactive mode, Codex rejects any tool without one of these annotations.
_READ_ONLY_ANNOTATIONS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITE_ANNOTATIONS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, open_world_hint=False
)


async def next_step(plan: str | None = None, phase: str | None = None) -> CallToolResult:
    """The current step: what to do, the gotchas, and its gates. `phase` selects a phase."""
    return await _run_operation(
        lambda _: build_next_step(load_current_build(plan), phase), format_next_step
    )


async def done(
    steps: list[str] | None = None,
    phase: str | None = None,
    plan: str | None = None,
    as_path: str | None = None,
) -> CallToolResult:
    """Record steps (ids or paths; default: the current one) or a phase. Runs the gates now due.

    `as_path` is the name that one step's new file got instead of the planned one.
    """
    return await _run_operation(
        lambda observer: record_steps(
            load_current_build(plan),
            steps or (),
            phase=phase,
            observer=observer,
            actual_path=as_path,
        ),
        format_completion_result,
        is_ok=lambda result: result.ok,
        is_write=True,
    )


async def block(
    reason: str, step: str | None = None, plan: str | None = None, gate: str | None = None
) -> CallToolResult:
    """Say that a step (default: the current one) is stuck or needs a person, or a gate is wrong."""
    return await _run_operation(
        lambda _: (
            block_gate(load_current_build(plan), gate, reason)
            if gate
            else block_step(load_current_build(plan), step, reason)
        ),
        format_step_edit,
        is_write=True,
    )


async def note(text: str, step: str | None = None, plan: str | None = None) -> CallToolResult:
    """Record a decision or a discovery for later sessions."""
    return await _run_operation(
        lambda _: add_note(load_current_build(plan), text, step),
        format_step_edit,
        is_write=True,
    )


async def audit(plan: str | None = None) -> CallToolResult:
    """Cross-check the plan and the four build files. Runs nothing."""
    return await _run_operation(
        lambda _: audit_build(read_build(locate_current_build(plan))),
        format_audit,
        is_ok=lambda result: result.ok,
    )


async def verify(plan: str | None = None) -> CallToolResult:
    """Check a build that is allegedly complete, rerunning every gate. Report; fix nothing."""
    from scaffold.verify.verifier import verify_build

    return await _run_operation(
        lambda observer: verify_build(locate_current_build(plan), observer=observer),
        format_verdict,
        is_ok=lambda result: result.ok,
    )


async def recall(query: str) -> CallToolResult:
    """Search past sessions, decisions, lessons and builds, instead of guessing what was said."""
    return await _run_operation(
        lambda _: search_memory(find_project_root(), query, allow_semantic=True), format_recall_page
    )


def create_mcp_server() -> MCPServer:
    server = MCPServer("scaffold", instructions=_INSTRUCTIONS, log_level="WARNING")
    server.add_tool(next_step, name="next", annotations=_READ_ONLY_ANNOTATIONS)
    server.add_tool(audit, name="audit", annotations=_READ_ONLY_ANNOTATIONS)
    server.add_tool(recall, name="recall", annotations=_READ_ONLY_ANNOTATIONS)
    server.add_tool(done, name="done", annotations=_WRITE_ANNOTATIONS)
    server.add_tool(block, name="block", annotations=_WRITE_ANNOTATIONS)
    server.add_tool(note, name="note", annotations=_WRITE_ANNOTATIONS)
    server.add_tool(verify, name="verify", annotations=_WRITE_ANNOTATIONS)
    return server


def run_mcp_server() -> None:
    """Serve MCP over stdin and stdout until the client disconnects."""
    asyncio.run(_serve_until_signal())


async def _serve_until_signal() -> None:
    loop = asyncio.get_running_loop()
    server_task = asyncio.create_task(create_mcp_server().run_stdio_async())
    shutdown_requested = loop.create_future()
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        loop.add_signal_handler(signal_number, shutdown_requested.cancel)
    await asyncio.wait((server_task, shutdown_requested), return_when=asyncio.FIRST_COMPLETED)
    if server_task.done():
        return server_task.result()
    server_task.cancel()
    await asyncio.wait((server_task,), timeout=0.1)
    await loop.shutdown_default_executor()  # Waits for the gates to be stopped.
    os._exit(0)  # The thread that reads standard input cannot be interrupted.


async def _run_operation(
    operation: Callable[[GateObserver], ResultT],
    format_result: Callable[[ResultT], str],
    *,
    is_ok: Callable[[ResultT], bool] = lambda _: True,
    is_write: bool = False,
) -> CallToolResult:
    """Run `operation` in a thread, so the server stays responsive. Cancellation stops its gates."""
    observer = GateObserver()
    try:
        result = await asyncio.to_thread(operation, observer)
    # A valid result for a query, but a failure for a write.
    except NoOpenBuildError as closed_error:
        return _make_tool_result(str(closed_error), ok=not is_write)
    except (ScaffoldError, OSError) as error:
        reported_error = convert_os_error(error) if isinstance(error, OSError) else error
        return _make_tool_result(f"error: {reported_error}", ok=False)
    finally:
        observer.cancel.set()
    return _make_tool_result(format_result(result), ok=is_ok(result))


def _make_tool_result(text: str, *, ok: bool) -> CallToolResult:
    content = TextContent(type="text", text=finalize_text(text))
    return CallToolResult(content=[content], is_error=not ok)
