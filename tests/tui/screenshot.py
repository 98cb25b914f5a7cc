"""Generates docs/screenshot.svg from the running app: python -m tests.tui.screenshot"""

import asyncio
import os
import tempfile
from pathlib import Path

from tests.support import REPOSITORY_ROOT
from tests.tui.driver import open_app, remove_web_fonts
from tests.tui.sample_build import (
    INITIAL_FILES,
    PAGE_PATH,
    UPDATED_PAGE,
    create_showcase_project,
    freeze_displayed_times,
)

TERMINAL_SIZE = (168, 34)


async def capture_screenshot(project):
    project.write_file(PAGE_PATH, INITIAL_FILES[PAGE_PATH])
    async with open_app(project, TERMINAL_SIZE, wait_for_watcher=True) as driver:
        project.write_file("lib/session.ts", "export const session = currentTeam;\n")
        await driver.wait_for_text("Changed lib/session.ts")
        project.write_file("next.config.js", "export default { typescript: false };\n")
        await driver.wait_for_text("Outside the plan")
        project.write_file(PAGE_PATH, UPDATED_PAGE)
        await driver.wait_for_text(f"Changed {PAGE_PATH}")
        await driver.press("r")
        await driver.wait_for_workers()
        return make_svg_portable(driver.app.export_screenshot(title="scaffold tui", simplify=True))


def make_svg_portable(svg):
    """Adjust `svg` for renderers that drop leading spaces and ignore `textLength`."""
    svg = remove_web_fonts(svg).replace("<text ", '<text xml:space="preserve" ')
    return svg.replace("font-size: 20px", "font-size: 19.83px")


if __name__ == "__main__":
    freeze_displayed_times(setattr)
    with tempfile.TemporaryDirectory() as directory:
        os.environ.pop("NO_COLOR", None)
        os.environ["HOME"] = directory
        for role in ("AUTHOR", "COMMITTER"):
            os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        svg = asyncio.run(capture_screenshot(create_showcase_project(Path(directory) / "project")))
    (REPOSITORY_ROOT / "docs/screenshot.svg").write_text(svg)
