"""Files written by people, agents and formatters read the same as generated ones."""

import pytest

from gates.models import GateSpec
from scaffold.documents.editor.patch import (
    append_decision_note,
    replace_table_cell,
    set_resume_pointer,
    set_step_notes,
    set_step_statuses,
)
from scaffold.documents.editor.steps import insert_steps
from scaffold.documents.loader import parse_document_text
from scaffold.documents.models import RESUME_MARKER, Step, StepStatus
from scaffold.progress.seal.canonical_fields import canonicalize_gate

EXPECTED_STEPS = [
    ("2.1", "[x]", "create", "", "pkg/__init__.py"),
    ("2.2", "[ ]", "rename", "old.py", "app/new.py"),
]
STEP_FORMATS = {
    "reordered columns": "| FILE | Owner | action | STATUS | Step |\n|-|-|-|-|-|\n"
    "| `pkg/__init__.py` | ops | Create | [X] | 2.1 |\n"
    "| `old.py` -> `app/new.py` | | Move | [ ] | 2.2 |",
    "no backticks or ids": "Status | Action | Path\n--- | --- | ---\n"
    "✅ | new | pkg/__init__.py\n⬜ | rename | old.py → app/new.py",
    "after prettier": "| # | Status | Action | File |\n| - | - | - | - |\n"
    "| 1 | [x]   | create | pkg/**init**.py |\n| 2 | [ ]   | rename | old.py → app/new.py |",
    "after mdformat": "| Step | Status | Action | File |\n| - | - | - | - |\n"
    "| 2.1 | \\[x\\] | create | pkg/\\_\\_init\\_\\_.py |\n"
    "| 2.2 | \\[ \\] | rename | old.py → app/new.py |",
    "french headers": "| Étape | État | Opération | Fichier |\n|-|-|-|-|\n"
    "| 2.1 | [x] | create | `pkg/__init__.py` |\n| 2.2 | [ ] | rename | `old.py` → `app/new.py` |",
    "marker between rows": "| Step | Status | Action | File |\n|-|-|-|-|\n"
    "| 2.1 | [x] | create | `pkg/__init__.py` |\n\n> > > RESUME HERE <<<\n"
    "> > > | 2.2 | [ ] | rename | `old.py` → `app/new.py` |",
    "task list": "- [x] 2.1 Create `pkg/__init__.py`: exports `thing`\n"
    "- [ ] **2.2** Rename `old.py` to `app/new.py`",
    "bare task list": "* [X] pkg/__init__.py (new)\n"
    "* [ ] move old.py to app/new.py — and fix imports",
}


def parse_progress(body, heading="## Phase 2: Work"):
    return parse_document_text("PROGRESS", "p.md", f"# Progress: x\n\n{heading}\n\n{body}\n")


def summarize_steps(document):
    return [(step.id, step.status, step.action, step.source, step.path) for step in document.steps]


def parse_gates(body):
    return parse_document_text(
        "CHECKLIST", "c.md", f"# Checklist\n\n## Phase 1: Work\n\n{body}\n"
    ).gates


@pytest.mark.parametrize("format_name", STEP_FORMATS)
def test_steps_are_parsed_updated_and_inserted_in_every_format(format_name):
    document = parse_progress(STEP_FORMATS[format_name])
    assert summarize_steps(document) == EXPECTED_STEPS

    updated = set_step_statuses(document, {"2.2": StepStatus.WRITTEN})
    assert updated == parse_document_text("PROGRESS", "p.md", updated.text)

    extended = insert_steps(document, Step("2.3", "2", "delete", "z.py"))
    assert summarize_steps(extended) == [*EXPECTED_STEPS, ("2.3", "[ ]", "delete", "", "z.py")]


@pytest.mark.parametrize(
    "heading",
    [
        "## Phase 2 — Work",
        "### PHASE 02. Work",
        "## **Phase 2: Work**",
        "## Étape 2 : Work",
        "## フェーズ2：Work",
        "## 2. Work",
        "Phase 2: Work\n---",
        "## ✅ Phase 2 - Work",
    ],
)
def test_phase_heading_variants_are_parsed(heading):
    document = parse_progress(STEP_FORMATS["task list"], heading)
    assert [(section.phase, section.title) for section in document.phases] == [("2", "Work")]


@pytest.mark.parametrize(
    "marker",
    [
        f"`{RESUME_MARKER}`\nPhase 2, Step 2: go",
        f"{RESUME_MARKER}\nPhase 2, Step 2: go",
        f"**{RESUME_MARKER}**\n\nPhase 2, Step 2.2: go",
        f"`{RESUME_MARKER}` Phase 2, Step 2: go",
        "> > > RESUME HERE <<<\n> > > Phase 2, Step 2: go",
        "> > > RESUME HERE \\<<\\<\n> > > Phase 2, Step 2: go",
        f"```\n{RESUME_MARKER}\nPhase 2, Step 2: go\n```",
    ],
)
def test_marker_variants_are_parsed_and_updated_in_place(marker):
    document = parse_progress(STEP_FORMATS["task list"], f"{marker}\n\n## Phase 2: Work")
    assert [
        (parsed_marker.phase, parsed_marker.step[-1]) for parsed_marker in document.markers
    ] == [("2", "2")]

    updated = set_resume_pointer(document, "Phase 2, Step 1: back")
    assert updated == parse_document_text("PROGRESS", "p.md", updated.text)
    assert (
        updated.text.replace(updated.markers[0].pointer, document.markers[0].pointer)
        == document.text
    )


def test_fenced_and_commented_examples_are_ignored():
    example = (
        f"~~~\n## Phase 9\n- [ ] create `no.py`\n{RESUME_MARKER}\n~~~\n<!--\n- [ ] `no.py`\n-->"
    )
    document = parse_progress(
        f"{STEP_FORMATS['task list']}\n\nFind `{RESUME_MARKER}` above.\n\n{example}"
    )
    assert (summarize_steps(document), document.markers, len(document.phases)) == (
        EXPECTED_STEPS,
        (),
        1,
    )


def test_an_unknown_status_is_kept_as_written_and_is_unfinished():
    (step,) = parse_progress("| Status | File |\n|-|-|\n| ✅ soon | `a.py` |").steps
    assert (step.status, step.is_closed) == ("✅ soon", False)


def test_a_note_keeps_its_pipes_and_the_other_cells():
    document = parse_progress(
        "| Status | Notes | File  |\n|-|-|-|\n| [ ]    |       | `a.py` | extra |"
    )
    updated = set_step_notes(document, {document.steps[0]: "a|b \\1"})
    assert "| [ ]    | a\\|b \\1 | `a.py` | extra |" in updated.text
    assert updated.steps[0].text == "a|b \\1"


@pytest.mark.parametrize(
    ("body", "spec"),
    [
        (
            "Command: `make test`\nExpected: `3 passed`",
            GateSpec("make test", contains=("3 passed",)),
        ),
        (
            "- **Command:** make test\n- **Expected:** 3 passed",
            GateSpec("make test", contains=("3 passed",)),
        ),
        ("```console\n$ make test\n3 passed\n```", GateSpec("make test", output="3 passed")),
        ("Run:\n```\nmake test\n```\nExpected:\n```\nok\n```", GateSpec("make test", output="ok")),
        ("```sh\nmake test\n```\nExpected: all tests pass", GateSpec("make test")),
        (
            "```sh\nmake test\n```\n* exit: 2\n* TIMEOUT: 2 min",
            GateSpec("make test", 2, timeout=120),
        ),
        (
            "Command: `make test`\n\nExpected: exit code 1, no output",
            GateSpec("make test", 1, output=""),
        ),
    ],
)
@pytest.mark.parametrize("heading", ["", "### Gate 1.1 — Works\n\n", "### Prüfung 1.1: Geht\n\n"])
def test_gate_variants_are_parsed(heading, body, spec):
    assert [(gate.id, gate.spec, gate.parse_errors) for gate in parse_gates(heading + body)] == [
        ("1.1", spec, ())
    ]


def test_checkboxes_are_gates_where_there_are_no_headings():
    parsed_gates = parse_gates("- [ ] `make test` prints `ok`\n- [ ] The label prints")
    assert [(gate.id, gate.kind, gate.spec.contains) for gate in parsed_gates] == [
        ("1.1", "", ("ok",)),
        ("1.2", "manual", ()),
    ]


@pytest.mark.parametrize(
    "expectation",
    [
        "- Contians: `a`",
        "Contians: `a`",
        "- should print a",
        "- Contains: `a` or `b`",
        "- Contains:",
        "- Matches: `(`",
        "- Exit: zero",
        "- Exit: 0\n- Exit: 1",
        "- Timeout: 0s",
        "- Kind: smoke",
        "- Answer: `Name?`",
        "Output:",
        "```\na second block\n```",
    ],
)
def test_invalid_expectation_is_parse_error(expectation):
    (gate,) = parse_gates(f"### Gate 1.1: Works\n\n```bash\nmake\n```\n\n{expectation}")
    assert gate.parse_errors


def test_sql_needs_a_program_to_run_it():
    block = "### Gate 1.1: Rows\n\n```sql\nselect 1;\n```\n"
    assert parse_gates(block)[0].parse_errors
    assert parse_gates(f"{block}\n- With: `sqlite3`")[0].spec == GateSpec(
        "select 1;", pipe_to="sqlite3"
    )


def test_trailing_spaces_do_not_change_what_a_gate_means():
    body = "### Gate 1.1: Works\n\n```bash\nmake\n```\n\nOutput:\n\n```\nok\n```\n"
    (clean,), (spaced,) = parse_gates(body), parse_gates(body.replace("\n", "  \n"))
    assert canonicalize_gate(spaced) == canonicalize_gate(clean)


def test_note_replaces_notes_of_wrapped_list_item():
    text = "# P\n\n## Phase 1\n\n- [ ] Create\n  `a.py`: a long\n  note\n- [ ] Create `b.py`\n"
    document = parse_document_text("PROGRESS", "PROGRESS_x.md", text)
    updated = set_step_notes(document, {document.steps[0]: "new"})
    assert [(step.path, step.text) for step in updated.steps] == [("a.py", "new"), ("b.py", "")]


@pytest.mark.parametrize("heading", ["#\tPhase 1", "Phase 1\n======="])
def test_first_note_creates_section_at_phase_heading_level(heading):
    document = parse_document_text("PROGRESS", "PROGRESS_x.md", f"# P\n\n{heading}\n\n- [ ] a.py\n")
    assert append_decision_note(document, "Cents").notes == ("Cents",)


def test_checkbox_on_line_after_bullet_is_updated():
    document = parse_document_text(
        "PROGRESS", "PROGRESS_x.md", "# P\n\n## Phase 1\n\n-\n  [ ] a.py\n"
    )
    assert "[x] a.py" in set_step_statuses(document, {"1.1": StepStatus.DONE}).text


def test_brackets_on_two_lines_are_not_checkbox():
    assert not parse_document_text(
        "PROGRESS", "PROGRESS_x.md", "# P\n\n## Phase 1\n\n- [\n] a.py\n"
    ).steps


def test_an_escaped_pipe_does_not_close_a_short_row():
    assert replace_table_cell("| a | b\\|\n", 2, "c") == "| a | b\\| | c |\n"


@pytest.mark.parametrize(
    "item",
    [
        "- []\n|y",
        "- []",
        "- [ ] `a.py`: old\n|y",
        "- [ ] `a.py`\n---y",
        "- [ ] `a.py`\n| a | b |\n|-|-|",
        "- [ ] `a.py`\n  - [ ] `b.py`",
    ],
)
def test_note_on_list_item_parses_back_and_keeps_steps(item):
    document = parse_progress(item)
    expected = [(step.path, step.task) for step in document.steps]
    for note in ("first", "second", ""):
        document = set_step_notes(document, {document.steps[0]: note})
        assert document.steps[0].text == note
        assert [(step.path, step.task) for step in document.steps] == expected
