"""Runs one operation at a time and streams its gate output to the output pane."""

import asyncio
import time
import traceback
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TypeVar

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.loader import BuildLocation, load_valid_build
from tui.notifications import convert_to_scaffold_error, show_notification
from tui.output_stream import OutputStream
from tui.screens.dashboard import DashboardScreen
from tui.styled_text import (
    ERROR_STYLE,
    INFO_STYLE,
    DisplayLine,
    format_key_hint,
    sanitize_text,
    style_inline_markdown,
    style_text,
)
from tui.time_format import format_elapsed_time
from tui.views.indicators import format_state_label

OperationResult = TypeVar("OperationResult")
_SPINNER_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_REDRAW_INTERVAL_SECONDS = 0.1


class OperationScreen(DashboardScreen):
    def __init__(self, location: BuildLocation) -> None:
        super().__init__(location)
        self.stream: OutputStream | None = None

    def on_unmount(self) -> None:
        self.action_cancel()

    def action_cancel(self) -> None:
        if self.stream:
            self.stream.cancel.set()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "cancel" or self.stream is not None

    def load_current_build(self) -> Build:
        """Read the build from disk.

        Operations never use the displayed snapshot, which may be stale.
        """
        return load_valid_build(self.location)

    async def run_operation(
        self,
        label: str,
        operation: Callable[[OutputStream], OperationResult],
        format_result: Callable[[OperationResult], Sequence[DisplayLine]],
        is_success: Callable[[OperationResult], bool] = attrgetter("ok"),
    ) -> OperationResult | None:
        """Run `operation` in a thread, then show the lines from `format_result`.

        Return None if another operation is running, or if this one is cancelled or raises.
        """
        if self.stream:
            show_notification(self, f"{self.stream.label} is still running. Press x to cancel it.")
            return None
        stream = self._start_operation(label)
        redraw_timer = self.set_interval(
            _REDRAW_INTERVAL_SECONDS, lambda: self._update_output_pane(stream)
        )
        result = None
        try:
            result = await asyncio.to_thread(operation, stream)
            final_lines = format_result(result)
        except (ScaffoldError, OSError) as error:
            final_lines = [
                style_inline_markdown(str(convert_to_scaffold_error(error)), ERROR_STYLE)
            ]
        except Exception:  # Show the traceback of an unexpected error without exiting the app.
            final_lines = sanitize_text(traceback.format_exc()).splitlines()
        finally:
            redraw_timer.stop()
        self._finish_operation(
            stream, final_lines, "passed" if result and is_success(result) else "failed"
        )
        await asyncio.to_thread(self.build_watcher.refresh)
        return None if stream.cancel.is_set() else result

    def _start_operation(self, label: str) -> OutputStream:
        stream = self.stream = OutputStream(label)
        self.output_pane.set_lines([])
        self.reveal_pane(self.output_pane)
        self.add_class("-ran")
        self._update_output_pane(stream)
        self.refresh_bindings()
        return stream

    def _update_output_pane(self, stream: OutputStream) -> None:
        seconds = time.monotonic() - stream.start_time
        frame = _SPINNER_FRAMES[int(seconds / _REDRAW_INTERVAL_SECONDS) % len(_SPINNER_FRAMES)]
        self.output_pane.append_lines(*stream.drain_lines())
        status_text = style_text(
            f"{frame} {stream.label} {format_elapsed_time(seconds)}  ", INFO_STYLE
        )
        self.output_pane.border_subtitle = status_text + format_key_hint("x", "cancel")

    def _finish_operation(
        self, stream: OutputStream, final_lines: Sequence[DisplayLine], state: str
    ) -> None:
        self.output_pane.append_lines([*stream.drain_lines()[0], *final_lines])
        state = "cancelled" if stream.cancel.is_set() else state
        self.output_pane.border_subtitle = format_state_label(state, sanitize_text(stream.label))
        self.stream = None
        self.refresh_bindings()
