import json
from datetime import date

import pytest

from scaffold.memory.daily_log import resolve_log_path
from scaffold.memory.initialize import init_memory
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.reflect.review import list_pending_proposals
from scaffold.memory.reflect.submit import submit_proposals
from tests.tui.driver import SMALL_TERMINAL, open_app

pytestmark = pytest.mark.anyio


async def test_recall_finds_a_passage_and_opens_it(billing, editor_arguments):
    billing.write_file("sessions/day.md", "# Day\n\nWe chose [b]Postgres for its advisory locks.\n")
    async with open_app(billing, SMALL_TERMINAL) as driver:
        await driver.press("M")
        await driver.type_text("advisory locks")
        await driver.press("enter")
        await driver.wait_for_text("We chose [b]Postgres")
        await driver.press("enter")
        assert editor_arguments()[-1] == str(billing.root / "sessions/day.md")
        await driver.press("/", "ctrl+u")
        await driver.type_text("zeppelin")
        await driver.press("enter")
        await driver.wait_for_text("Nothing matches")


async def test_proposals_are_approved_rejected_and_edited(project):
    init_memory(project.root)
    project.write_file(
        resolve_log_path(load_memory_layout(project.root), date.today()), "# Today\n"
    )
    texts = ("Staging resets on Sundays", "Pin every base image", "Quote paths with brackets")
    shared_fields = {"action": "add", "destination": "lessons", "date": str(date.today())}
    submit_proposals(
        project.root, json.dumps({"proposals": [shared_fields | {"text": text} for text in texts]})
    )
    async with open_app(project, SMALL_TERMINAL) as driver:
        await driver.press("P")
        await driver.wait_for_text("3 proposals")
        await driver.press("a")
        await driver.wait_for_text("2 proposals")
        await driver.press("r")
        await driver.wait_for_text("1 proposal;")
        await driver.press("e", "!", "tab", "x", "ctrl+s")
        await driver.wait_for_notification("There is no destination")
        await driver.wait_for_text("brackets!")
        await driver.press("tab", "backspace", "ctrl+s")
        await driver.wait_for_text("No proposal is waiting")
        await driver.press("a")
    lessons = load_memory_layout(project.root).lessons_path.read_text()
    assert [text in lessons for text in (*texts, "brackets!")] == [True, False, True, True]
    assert not list_pending_proposals(project.root).proposals


async def test_proposals_without_memory_show_a_setup_hint(project):
    async with open_app(project, SMALL_TERMINAL) as driver:
        await driver.press("P")
        await driver.wait_for_notification("scaffold")
