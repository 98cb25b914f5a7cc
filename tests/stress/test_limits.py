"""Input at and beyond the documented limits, and special files such as pipes and devices."""

import json
import os
import resource
from pathlib import Path

import pytest

from scaffold.documents import loader
from scaffold.documents.loader import parse_document_text
from scaffold.memory.summary import parse_session_summary
from scaffold.progress.seal.model import read_seal
from tests.builds import make_phase
from tests.stress.support import run_forked

PROGRESS_PATH = "plans/PROGRESS_demo.md"
TABLE_HEADER = "# P\n\n## Phase 1\n\n| Step | Status | File |\n|--|--|--|\n"


def run_with_cpu_limit(project, *command, expected_status=(2,)):
    """Run `command` with a 20-second CPU limit, far more than any of these tests should need."""
    set_cpu_limit = lambda: resource.setrlimit(resource.RLIMIT_CPU, (20, 20))  # noqa: E731
    return run_forked(
        project.root, *command, expected_status=expected_status, prepare=set_cpu_limit
    ).output


def make_plan_json(*phases, **fields):
    return json.dumps({"title": "Big", "phases": phases, **fields})


@pytest.mark.parametrize(
    ("make_plan", "expected_message"),
    [
        (lambda: "x" * 20_000_001, "limit of 20 MB"),
        (
            lambda: make_plan_json(make_phase(*(f"create f{n}" for n in range(20_001)))),
            "limit is 20,000",
        ),
        (lambda: make_plan_json(make_phase("create a", gates=["ls"] * 20_001)), "limit is 20,000"),
        (lambda: f"# Plan\n\n{'> ' * 5000}Create `a.py`\n", "nested too deeply"),
        (
            lambda: make_plan_json(make_phase("create a", gates=["ls " + "a" * 100_000])),
            "limit is 100,000",
        ),
    ],
)
def test_a_plan_past_a_limit_is_refused_with_nothing_written(project, make_plan, expected_message):
    project.write_file("../plan.md", make_plan())
    assert expected_message in run_with_cpu_limit(project, "plan", "../plan.md", "--offline")
    assert not project.read_all_files()


def test_nothing_is_written_that_could_not_be_read_back(billing, monkeypatch):
    before = billing.read_all_files()
    monkeypatch.setattr("scaffold.storage.files.MAX_TEXT_BYTES", 20_000)
    assert "nothing was written" in run_with_cpu_limit(billing, "note", "word " * 4000)
    assert "nothing was written" in run_with_cpu_limit(
        billing, "add", "a.py", "--change", "word " * 4000
    )
    assert billing.read_all_files() == before


@pytest.mark.parametrize("path", [PROGRESS_PATH, ".scaffold/demo/seal.json"])
@pytest.mark.parametrize("make", [os.mkfifo, lambda path: Path(path).symlink_to("/dev/zero")])
def test_a_pipe_or_device_in_place_of_a_file_is_named(billing, path, make):
    (billing.root / path).unlink()
    make(billing.root / path)
    assert f"{path}: The path is a pipe or a device" in run_with_cpu_limit(billing, "status")


def test_a_pipe_that_nothing_writes_to_is_an_empty_plan(project, monkeypatch):
    monkeypatch.setattr("scaffold.storage.files._PIPE_WRITER_TIMEOUT_SECONDS", 0.01)
    os.mkfifo(project.root / "plan.md")
    assert "empty" in run_with_cpu_limit(project, "plan", "plan.md")


@pytest.mark.parametrize(
    ("template", "unit"),
    [
        ("# P\n\n## a{}x\n", " "),
        ("# P\n\n## Phase 1{}!\n", "_"),
        (TABLE_HEADER + "| 1.1 | [ ] | a{}x |\n", "` "),
        (TABLE_HEADER + "| 1.1 | [ ] | a{}x |\n", " "),
        (TABLE_HEADER + "| 1.1 | [ ] | a{}x |\n", "-"),
        (TABLE_HEADER + "| 1.1 | [{}x | a |\n", " "),
        ("# P\n{}", "[a link that is never closed\n# b\n"),
    ],
)
def test_repeated_characters_are_parsed_in_linear_time(billing, template, unit):
    billing.write_file(PROGRESS_PATH, template.format(unit * (300_000 // len(unit))))
    run_with_cpu_limit(billing, "audit", expected_status=(1,))


def test_a_summary_with_long_runs_keeps_its_words():
    text = "## Summary\na" + "\n" * 300_000 + "b\n## c" + " #" * 150_000 + "d\ne"
    assert parse_session_summary(text).summary.split() == ["a", "b"]


def test_large_amendment_parses_each_file_few_times(planned, monkeypatch):
    def make_plan(start):
        steps = (f"create f{n}" for n in range(start, start + 200))
        return {"phases": [make_phase(*steps, gates=["ls f150"])]}

    planned.create_build(make_plan(0))
    parse = parse_document_text
    monkeypatch.setattr(
        loader, "parse_document_text", lambda *arguments: print("<parse>") or parse(*arguments)
    )
    output = run_with_cpu_limit(
        planned, "amend", planned.prepare_plan_source(make_plan(100)), expected_status=(0,)
    )
    assert output.count("<parse>") < 30
    assert list(planned.get_statuses().values()) == ["[-]"] * 100 + ["[ ]"] * 200


@pytest.mark.parametrize(("depth", "status"), [(90, 0), (1500, 1)])
def test_a_gate_runs_up_to_its_nesting_limit_and_is_broken_past_it(planned, depth, status):
    chain = " && ".join(["test -d ."] * 150)
    planned.create_build(
        {"phases": [make_phase("create a", gates=["{ " * depth + chain + "; }" * depth])]}
    )
    assert (
        "nested over 100" in run_with_cpu_limit(planned, "gate", "1.1", expected_status=(status,))
    ) == bool(status)


def test_deeply_nested_seal_is_reported_as_unreadable(billing):
    billing.write_file(".scaffold/demo/seal.json", "[" * 500_000)
    assert "seal.json: The record is nested too deeply" in run_with_cpu_limit(billing, "audit")


def test_bytes_that_are_not_text_are_refused_in_a_note_and_kept_in_a_file_name(planned):
    invalid_name = os.fsdecode(b"caf\xe9")
    planned.write_file(invalid_name, "x")
    planned.create_build({"phases": [make_phase("create a", gates=["ls a"])]})
    assert list(read_seal(planned.build).uncommitted) == [invalid_name]
    assert "not valid UTF-8" in run_with_cpu_limit(planned, "note", invalid_name)
