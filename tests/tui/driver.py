"""Drives the app with key presses and reads its screen."""

import asyncio
import re
import time
from contextlib import asynccontextmanager

from tui.app import ScaffoldApp

SMALL_TERMINAL, LARGE_TERMINAL = (80, 24), (200, 50)
WAIT_TIMEOUT_SECONDS = 30


class AppDriver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.press = pilot.press

    @property
    def screen(self):
        return self.app.screen

    @property
    def screen_text(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())

    @property
    def selected(self):
        return self.screen.outline_view.selected_entry[:2]

    @property
    def notification_text(self):
        return " ".join(notification.message for notification in self.app._notifications)

    async def type_text(self, text):
        """Insert `text` in one operation, because each simulated key press adds a delay."""
        self.screen.focused.insert_text_at_cursor(text)
        await self.pilot.pause()

    async def wait_until(self, predicate):
        deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
        while not predicate():
            assert time.monotonic() < deadline, f"{self.screen_text}\n{self.notification_text}"
            await asyncio.sleep(0.02)

    async def wait_for_text(self, text):
        await self.wait_until(lambda: text in self.screen_text)

    async def wait_for_notification(self, text):
        await self.wait_until(lambda: text in self.notification_text)

    async def wait_for_workers(self):
        await self.pilot.pause()
        await self.wait_until(lambda: all(worker.is_finished for worker in self.app.workers))
        await self.pilot.pause()

    async def wait_for_watcher(self):
        await self.wait_until(self.screen.build_watcher.ready_event.is_set)
        await self.wait_for_workers()


@asynccontextmanager
async def open_app(project, size=LARGE_TERMINAL, *, wait_for_watcher=False, at_terminal=True):
    async with ScaffoldApp(project.root, at_terminal=at_terminal).run_test(size=size) as pilot:
        driver = AppDriver(pilot)
        await (driver.wait_for_watcher() if wait_for_watcher else pilot.pause())
        yield driver


def remove_web_fonts(svg):
    svg = re.sub(r"(?s)\s*@font-face \{.*?\}", "", svg)
    return svg.replace("Fira Code, monospace", "Fira Code, Menlo, DejaVu Sans Mono, monospace")
