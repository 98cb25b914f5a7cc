import json

import pexpect
import pytest

from scaffold.memory.reflect.review import (
    approve_proposals,
    edit_proposal,
    list_pending_proposals,
    reject_proposals,
)
from tests.support import SCAFFOLD_EXECUTABLE

pytest_plugins = ["tests.agent_programs"]

LOG_PATH = "memory/daily-logs/2027-06-07.md"
HANDWRITTEN_LOG = """\
# Monday

## Session 1
**Shipped:** PDF export for invoices
**Discoveries:**
- The gateway rate-limits at ten a second

## Extract Queue
- → infra: Staging resets on Sundays
- -> tools: Prefer ripgrep
- [x] → infra: Dealt with by hand
"""


@pytest.fixture
def project_with_logs(memory):
    memory.write_file(LOG_PATH, HANDWRITTEN_LOG.replace("\n", "\r\n"))
    memory.write_file("memory/daily-logs/2027-05-20.md", "## Discoveries\n- Too old\n")
    memory.write_file("memory/threads.md", "- [2027-06-01] PDF export\n- [2027-06-01] CSV export\n")
    lessons = "- [2027-01-05] Keep money in cents\n- [2027-06-08] Keep money in integer cents\n"
    memory.write_file("memory/lessons.md", lessons)
    return memory


def find_proposal_id(project, substring):
    (proposal_id,) = [
        proposal.id
        for proposal in list_pending_proposals(project.root).proposals
        if substring in proposal.text
    ]
    return proposal_id


def test_reflect_proposes_with_source_dates_and_writes_nothing(project_with_logs):
    before = project_with_logs.read_all_files()
    proposals = project_with_logs.run_json("reflect")["proposals"]
    assert [
        (proposal["action"], proposal["destination"], proposal["text"], proposal["date"])
        for proposal in proposals
    ] == [
        ("add", "infra", "Staging resets on Sundays", "2027-06-07"),
        ("add", "lessons", "The gateway rate-limits at ten a second", "2027-06-07"),
        ("merge", "lessons", "Keep money in integer cents", "2027-06-08"),
        ("close", "threads", "PDF export", "2027-06-07"),
        ("add", "tools", "Prefer ripgrep", "2027-06-07"),
    ]
    assert "comparing words alone" in project_with_logs.run_scaffold("reflect").stdout
    assert project_with_logs.read_all_files() == before


def test_approve_reject_and_edit_apply_and_resolve_queue_items(project_with_logs):
    project_with_logs.run_scaffold(
        "reflect",
        "approve",
        *(find_proposal_id(project_with_logs, keyword) for keyword in ("Staging", "cents", "PDF")),
    )
    project_with_logs.run_scaffold(
        "reflect", "reject", find_proposal_id(project_with_logs, "gateway")
    )
    invalid_id = find_proposal_id(project_with_logs, "ripgrep")
    assert (
        "no destination 'tools'"
        in project_with_logs.run_scaffold(
            "reflect", "approve", invalid_id, expected_status=2
        ).stderr
    )
    project_with_logs.run_scaffold(
        "reflect", "edit", invalid_id, "Search with rg", "--to", "lessons"
    )
    assert project_with_logs.read_file("memory/infra.md").endswith(
        "- [2027-06-07] Staging resets on Sundays\n"
    )
    assert project_with_logs.read_file("memory/lessons.md") == (
        "- [2027-01-05] [SUPERSEDED 2027-06-09] Keep money in cents\n"
        "- [2027-06-08] Keep money in integer cents\n- [2027-06-07] Search with rg\n"
    )
    assert "[CLOSED 2027-06-09] PDF export" in project_with_logs.read_file("memory/threads.md")
    expected_log = HANDWRITTEN_LOG.replace("→ infra: St", "Filed in infra: St")
    assert project_with_logs.read_file(LOG_PATH) == expected_log.replace(
        "-> tools", "Filed in lessons"
    ).replace("\n", "\r\n")
    assert project_with_logs.run_json("reflect", "list")["proposals"] == []
    assert (
        "no proposal"
        in project_with_logs.run_scaffold(
            "reflect", "approve", invalid_id, expected_status=2
        ).stderr
    )


def test_edited_merge_supersedes_every_old_entry(project_with_logs):
    edit_proposal(
        project_with_logs.root, find_proposal_id(project_with_logs, "cents"), "Money is an integer"
    )
    assert project_with_logs.read_file("memory/lessons.md").count("[SUPERSEDED") == 2


def test_rejected_queue_item_text_stays_in_log(project_with_logs):
    reject_proposals(project_with_logs.root, [find_proposal_id(project_with_logs, "Staging")])
    assert "- Declined for infra: Staging resets on Sundays" in project_with_logs.read_file(
        LOG_PATH
    )
    assert "Staging" not in project_with_logs.read_file("memory/infra.md")


def test_terminal_prompts_for_each_proposal(project_with_logs):
    terminal = pexpect.spawn(
        SCAFFOLD_EXECUTABLE, ["reflect"], cwd=str(project_with_logs.root), encoding="utf-8"
    )
    action_prompt = r"\(a/r/e/s\)"
    edit = [(action_prompt, "e"), ("Text", "Use rg"), ("File", "infra")]
    for prompt, answer in [
        (action_prompt, "a"),
        (action_prompt, "r"),
        (action_prompt, ""),
        (action_prompt, "s"),
        *edit,
    ]:
        terminal.expect(prompt)
        terminal.sendline(answer)
    terminal.expect("2 proposals")
    terminal.close()
    assert project_with_logs.read_file("memory/infra.md").endswith(
        "Sundays\n- [2027-06-07] Use rg\n"
    )


def test_submitted_proposals_are_validated_before_storing(project_with_logs):
    def submit_proposal(exits, **fields):
        proposal = {
            "action": "close",
            "destination": "threads",
            "text": "csv",
            "date": "2027-06-07",
        }
        text = json.dumps({"proposals": [proposal | fields]})
        return project_with_logs.run_scaffold(
            "reflect", "propose", "-", stdin=text, expected_status=exits
        )

    assert "No entry matches" in submit_proposal(2, text="XML").stderr
    assert "no log for 2027-06-06" in submit_proposal(2, date="2027-06-06").stderr
    assert "proposals.0.action" in submit_proposal(2, action="delete").stderr
    assert "CSV export" in submit_proposal(
        0
    ).stdout and "CLOSED" not in project_with_logs.read_file("memory/threads.md")
    approve_proposals(project_with_logs.root, [find_proposal_id(project_with_logs, "CSV")])
    assert "[CLOSED 2027-06-09] CSV export" in project_with_logs.read_file("memory/threads.md")


def test_outside_an_agent_a_model_adds_proposals(project_with_logs, api):
    project_with_logs.set_session_id("")
    valid_proposal = {
        "action": "add",
        "destination": "people",
        "text": "Ops: ask first",
        "date": "2027-06-07",
    }
    api.set_script(
        json.dumps({"proposals": [valid_proposal, valid_proposal | {"destination": "../x"}]})
    )
    result = project_with_logs.run_scaffold("reflect")
    assert "Ops: ask first" in result.stdout and "Skipped" in result.stderr
    assert "rate-limits" in api.received_text and "Too old" not in api.received_text
