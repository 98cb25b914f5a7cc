import sys

import pytest

from scaffold.memory.boot import boot_memory
from scaffold.memory.initialize import init_memory
from tests.builds import make_phase

SLOW_MODULES = {
    "dataclasses",
    "jinja2",
    "mistletoe",
    "pydantic",
    "sqlite3",
    "subprocess",
    "typer",
    "yaml",
}


def test_init_is_idempotent_and_updates_instruction_files(project):
    project.write_file("CLAUDE.md", "Mine\r\n")
    created = project.run_json("memory", "init")["created"]
    names = "RULES SOUL USER HEARTBEAT MEMORY lessons decisions infra people threads"
    assert created == [f"memory/{name}.md" for name in names.split()]
    assert (project.root / "memory/daily-logs").is_dir()
    assert project.read_file("CLAUDE.md").startswith("Mine\r\n")
    assert all(
        "`memory/RULES.md`" in project.read_file(name) for name in ("AGENTS.md", "CLAUDE.md")
    )
    project.write_file("memory/SOUL.md", "Terse.")
    before = project.read_all_files()
    assert (
        project.run_json("memory", "init")["created"] == [] and project.read_all_files() == before
    )
    assert "0 open threads, 0 active projects." in project.run_scaffold("boot").stdout


def test_memory_files_in_root_are_used_in_place(project, monkeypatch):
    monkeypatch.setenv("SCAFFOLD_NOW", "2027-06-09T20:00")
    project.write_file("SOUL.md", "Terse.")
    table = "| Project | Status |\n|---|---|\n| Shop | active |\n| Blog | done |\n"
    project.write_file(
        "HEARTBEAT.md", f"\ufeff# Now\n\n{table}\n## Time-sensitive\n- Renew the domain\n"
    )
    project.write_file("memory/Threads.md", "## Open\n- [ ] A\n- [x] B\n\n## Closed\n- C\n")
    project.write_file("daily-logs/2027-06-08.md", "## Session 1\r\n**Summary:** Shop opened.\r\n")
    assert project.run_scaffold("boot").stdout.splitlines()[:5] == [
        "Good evening. 1 open thread, 1 active project.",
        "Last session, yesterday: Shop opened. (daily-logs/2027-06-08.md)",
        "Where we left off: Shop; Status: active",
        "Time-sensitive:",
        "- Flagged: Renew the domain (HEARTBEAT.md:9)",
    ]
    existing_paths = project.run_json("memory", "init")["kept"]
    assert existing_paths == ["SOUL.md", "HEARTBEAT.md", "memory/Threads.md"]


def test_unrelated_files_are_not_detected_as_memory(project):
    project.write_file("decisions.md", "Ours")
    project.write_file("memory/allocator.c", "")
    project.run_scaffold("boot", expected_status=2)


def test_settings_cannot_direct_writes_outside_the_project(project):
    project.write_file("scaffold.toml", '[memory]\nfolder = "../elsewhere"\n')
    assert "outside the project" in project.run_scaffold("memory", "init", expected_status=2).stderr


def test_only_links_to_markdown_are_followed(memory, home):
    soul = memory.root / "memory/SOUL.md"
    for name, exits in (("voice.md", 0), ("private", 2)):
        (home / name).write_text("From elsewhere")
        soul.unlink()
        soul.symlink_to(home / name)
        assert ("From elsewhere" in memory.run_scaffold("boot", expected_status=exits).stdout) == (
            not exits
        )


def test_the_greeting_mentions_only_what_is_due_soon(memory):
    memory.set_session_id("")
    memory.write_file("memory/threads.md", "- Audit, due 2027-08-01\n")
    assert "Time-sensitive" not in memory.run_scaffold("boot").stdout
    memory.append_text("memory/threads.md", "- Certificate expires 2027-06-10\n")
    assert "- Due tomorrow: Certificate expires 2027-06-10" in memory.run_scaffold("boot").stdout


def test_context_has_files_in_order_and_names_omitted_files(memory):
    memory.run_flush("## Summary\nToday's work.")
    memory.write_file("memory/USER.md", "long " * 3000)
    context = memory.run_scaffold("boot").stdout
    names = ["RULES.md", "SOUL.md", "HEARTBEAT.md", "MEMORY.md", "daily-logs/2027-06-09.md"]
    offsets = [context.index(f'<file path="memory/{name}">') for name in names]
    assert offsets == sorted(offsets) and context.endswith("read these now: memory/USER.md\n")


def test_context_never_exceeds_max_length(memory):
    for max_length in range(200, 2600, 37):
        result = boot_memory(memory.root, max_length)
        assert len(result.context) <= max_length
        assert all(name in result.context for name in (*result.loaded_paths, *result.omitted_paths))
    assert len(result.loaded_paths) == 5


def test_boot_imports_no_slow_module(memory):
    memory.start_session()
    script = "import sys, pathlib, scaffold.memory.boot as b; b.boot_memory(pathlib.Path.cwd())"
    loaded = memory.run_command(
        sys.executable, "-c", f"{script}; print(*sys.modules)"
    ).stdout.split()
    assert "scaffold.memory.boot" in loaded and not SLOW_MODULES & set(loaded)


@pytest.fixture
def project_with_build(planned):
    planned.create_build({"phases": [make_phase("create a.txt", gates=["grep hello a.txt"])]})
    init_memory(planned.root)
    return planned


def test_greeting_includes_resume_point(project_with_build):
    assert (
        "Where we left off: Demo, Phase 1, Step 1" in project_with_build.run_scaffold("boot").stdout
    )


def test_flush_proposes_build_decisions_and_fixed_gates(project_with_build):
    project_with_build.run_scaffold("note", "Greet in lower case")
    for text, exits in (("bye", 1), ("hello", 0)):
        project_with_build.write_file("a.txt", text)
        project_with_build.run_scaffold("done", "a.txt", expected_status=exits)
    decision, gate = project_with_build.run_json("flush", "-", stdin="## Summary\nBuilt.")["offers"]
    assert (decision["destination"], gate["destination"]) == ("decisions", "lessons")
    assert "failed before it passed" in gate["text"]
    assert "lower case" not in project_with_build.read_file("memory/decisions.md")
    project_with_build.run_scaffold("reflect", "approve", decision["id"])
    project_with_build.run_scaffold("reflect", "reject", gate["id"])
    assert "] Greet in lower case" in project_with_build.read_file("memory/decisions.md")
    assert project_with_build.run_json("flush", "-", stdin="## Summary\nMore.")["offers"] == []


def test_note_is_dated_by_the_clock_override(project_with_build, monkeypatch):
    monkeypatch.setenv("SCAFFOLD_NOW", "2031-03-04T09:00")
    project_with_build.run_scaffold("note", "Greet in lower case")
    (offer,) = project_with_build.run_json("flush", "-", stdin="## Summary\nBuilt.")["offers"]
    assert offer["date"] == "2031-03-04"
