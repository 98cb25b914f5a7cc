"""Fuzz target: the four files parse, and a patch changes only its own line and round-trips."""

from tests.fuzz.harness import MARKDOWN_TOKENS, instrument_imports, run_fuzzer

with instrument_imports():
    from scaffold.documents.editor.patch import (
        append_decision_note,
        set_resume_pointer,
        set_step_notes,
        set_step_statuses,
        supports_notes,
    )
    from scaffold.documents.editor.steps import generate_step_id, insert_steps
    from scaffold.documents.loader import parse_document_text
    from scaffold.documents.models import Step, StepStatus
    from scaffold.documents.parser import document  # noqa: F401
    from scaffold.markdown.lines import split_lines_with_endings

MARKER = "# Progress: x\n\n`>>> RESUME HERE <<<`\nPhase 1, Step 1: create `a.py`\n\n"
SEEDS = [
    f"{MARKER}## Phase 1: A\n\n| Step | Status | Action | File | Notes |\n|--|--|--|--|--|\n"
    "| 1.1 | [ ] | create | `a.py` | a\\|b |\n| 1.2 | ✅ | rename | b.py → c.py | |\n\n"
    "## Decisions and discoveries\n\n- One\n",
    f"{MARKER}## Étape 2 : B\n\n- [x] 2.1 Create `a.py`: why\n  - [ ] b.py (new) — so\n- [ ] Go\n",
    "# C\n\n## Phase 1\n\n### Gate 1.1: It works\n\n```bash\nmake\n```\n\n- Exit: 1\n"
    "- Matches: `a+`\n- Timeout: 9s\n- Covers: 1.1\n- Answer: `a` with `b`\n\nOutput:\n\n```\n"
    "x\n```\n\n## Final\n\n- [ ] `ls` prints `a`\n\n```console\n$ ls\na\n```\nExpected: exit 0\n",
]
TOKENS = [*MARKDOWN_TOKENS, " | ", "[x]", "[ ]", "Phase 2", ">>> RESUME HERE <<<", "\n===\n", "$ "]
NOTE = r"ask \1 a|b $5"
POINTER = "Phase 7, Step 7: create `z.py`"


def check_input(text):
    for kind in ("BUILD", "CHECKLIST", "PLAYBOOK"):
        parse_text(text, kind)
    progress = parse_text(text)
    ids = [step.id for step in progress.steps]
    if progress.parse_errors or not ids or len(set(ids)) < len(ids) or progress.sections[0].phase:
        return
    step = progress.steps[len(text) % len(ids)]
    _check_set_status(progress, step)
    _check_set_notes(progress, step)
    _check_set_pointer(progress)
    updated = append_decision_note(progress, NOTE)
    assert NOTE in updated.notes[-1] and summarize_steps(updated) == summarize_steps(progress)
    new_step = Step(generate_step_id(step.phase, set(ids)), step.phase, "create", "zq.py")
    assert set(summarize_steps(progress)) < set(summarize_steps(insert_steps(progress, new_step)))


def _check_set_status(progress, step):
    updated = set_step_statuses(progress, {step.id: StepStatus.WRITTEN})
    assert find_changed_lines(progress, updated) <= {step.line}
    assert summarize_steps(parse_text(updated.text)) == summarize_steps(updated)


def _check_set_notes(progress, step):
    if supports_notes(step) and any(map(str.isalpha, step.subject)):
        updated = set_step_notes(progress, {step: f"{step.text}; {NOTE}" if step.text else NOTE})
        assert summarize_steps(updated) == summarize_steps(progress)
        assert any(
            NOTE in updated_step.text
            for updated_step in updated.steps
            if updated_step.id == step.id
        )


def _check_set_pointer(progress):
    if progress.markers:
        moved = parse_text(set_resume_pointer(progress, POINTER).text)
        assert moved.markers[0].pointer == POINTER
        assert summarize_steps(moved) == summarize_steps(progress)


def parse_text(text, kind="PROGRESS"):
    return parse_document_text(kind, "file.md", text)


def summarize_steps(progress):
    return [(step.id, step.status, step.paths) for step in progress.steps]


def find_changed_lines(before, after):
    pairs = zip(
        split_lines_with_endings(before.text), split_lines_with_endings(after.text), strict=True
    )
    return {number for number, (old, new) in enumerate(pairs, 1) if old != new}


if __name__ == "__main__":
    run_fuzzer(check_input, SEEDS, TOKENS)
