import json
import re
import subprocess

import pytest
import yaml

from scaffold.memory.summary import parse_session_summary
from scaffold.memory.vault.notes import write_vault_note
from tests.support import SCAFFOLD_EXECUTABLE

pytest_plugins = ["tests.agent_programs"]

NOTE_TEMPLATE = (
    "## Work summary\nDid it.\n### Detail\nMore.\n## Learned\n- {}\n## Rule candidates\n- {}"
)


@pytest.fixture
def vault(project, tmp_path, monkeypatch):
    monkeypatch.setenv("SCAFFOLD_NOW", "2027-06-09T09:30")
    project.write_file("scaffold.toml", '[memory]\nvault = "../vault"\n[model]\nbackend = "api"\n')
    project.commit_all()
    (tmp_path / "vault").mkdir()
    return tmp_path / "vault"


def write_note(project, learned, rule, name="Acme"):
    write_vault_note(
        project.root, parse_session_summary(NOTE_TEMPLATE.format(learned, rule)), project=name
    )


def test_a_note_has_front_matter_and_six_sections_and_needs_no_memory(project, vault, tmp_path):
    project.write_file("a.py", "")
    options = ("--vault", tmp_path / "other", "--project", "../A: b", "--agent", "Claude Code")
    project.run_scaffold("vault", "log", "-", *options, stdin=NOTE_TEMPLATE.format("x", "y"))
    text = (tmp_path / "other/10-sessions/claude-code/2027-06-09-claude-code-a-b.md").read_text()
    assert yaml.safe_load(text.split("---")[1])["project"] == "../A: b"
    assert re.findall("(?m)^##+ (.*)", text) == [
        *("Work summary", "Changed files", "Key decisions", "Stuck points and resolutions"),
        *("What was learned", "Rule candidates"),
    ]
    assert "More." in text and "`a.py` (added)" in text
    assert not (project.root / "memory").exists()


def test_concurrent_notes_get_numbered_names(project, vault):
    first = vault / "10-sessions/agent/2027-06-09-agent-my-project.md"
    first.parent.mkdir(parents=True)
    first.write_text("Mine")
    for n in range(3):
        project.write_file(f"{n}.json", json.dumps({"summary": f"Work {n}"}))
    commands = ([SCAFFOLD_EXECUTABLE, "vault", "log", f"{n}.json"] for n in range(3))
    processes = [subprocess.Popen(command, cwd=project.root) for command in commands]
    assert [process.wait() for process in processes] == [0] * 3
    note_texts = [first.with_stem(f"{first.stem}-{n}").read_text() for n in (2, 3, 4)]
    assert sorted(re.search(r"Work \d", text)[0] for text in note_texts) == [
        "Work 0",
        "Work 1",
        "Work 2",
    ]
    assert first.read_text() == "Mine"


def test_a_note_is_written_only_on_request_and_never_empty(project, vault):
    result = project.run_scaffold(
        "vault", "log", "-", stdin="## Work summary\nN/A\n", expected_status=2
    )
    assert "summary is empty" in result.stderr
    project.run_scaffold("memory", "init")
    project.run_scaffold("flush", "-", stdin="## Summary\nReal work.")
    assert list(vault.iterdir()) == []


def test_digest_gathers_a_section_and_shows_recurring_rules(project, vault):
    write_note(project, "First", "Run the migrations before tests")
    write_note(project, "Second", "Pin every dependency")
    write_note(project, "Third", "Always run migrations before the tests.", name="Other")
    digest = project.run_json("vault", "digest", "What was learned")
    assert [item["text"] for item in digest["items"]] == ["First", "Second", "Third"]
    assert [len(rule["notes"]) for rule in digest["recurring"]] == [2]
    output = project.run_scaffold("vault", "digest", "--project", "acme").stdout
    assert "2 items in 2 notes" in output and "No rule candidate recurs." in output


def test_promote_links_sources_and_replaces_project_details(project, vault):
    write_note(
        project, "In acme, src/pay/retry.py retries and/or fails on db1.internal (PAY-12)", "x"
    )
    (vault / "2027-06-08.md").write_text(
        "# Day\n- lunch\n\n## TIL\n- Retries need jitter in UTF-8\n"
    )
    candidates = project.run_json("vault", "promote")
    pick_options = ("--pick", candidates[0]["id"], "--pick", "retries fails")
    assert (
        "not rewritten" in project.run_scaffold("vault", "promote", "Retries", *pick_options).stdout
    )
    text = (vault / "20-knowledge/retries.md").read_text()
    assert "- In ‹project›, ‹path› retries and/or fails on ‹host› (‹ticket›)\n" in text
    assert "jitter in UTF-8" in text and "lunch" not in text
    links = re.findall(r"\[\[(.+)\]\]", text)
    assert len(links) == 2 and all((vault / f"{link}.md").is_file() for link in links)
    ambiguous = project.run_scaffold(
        "vault", "promote", "R", "--pick", "retries", expected_status=2
    )
    assert "matches 2 lessons" in ambiguous.stderr


def test_promote_replaces_deployment_paths_but_not_system_paths(project, vault):
    write_note(project, "Code in /srv/app reads /etc/hosts", "x")
    project.run_scaffold("vault", "promote", "Hosts", "--pick", "reads")
    assert "Code in ‹path› reads /etc/hosts" in (vault / "20-knowledge/hosts.md").read_text()


def test_promote_body_comes_from_option_or_model(project, vault, api):
    write_note(project, "Retries need jitter", "x")
    api.set_script(json.dumps({"body": "Acme showed that retries herd."}))
    project.run_scaffold("vault", "promote", "Herds", "--pick", "jitter")
    project.run_scaffold(
        "vault", "promote", "Herds", "--pick", "jitter", "--body", "-", stdin="Mine."
    )
    assert "‹project› showed that" in (vault / "20-knowledge/herds.md").read_text()
    assert "Mine." in (vault / "20-knowledge/herds-2.md").read_text() and len(api.requests) == 1
