"""Loading a plan without a model."""

import io
import json
import sys

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.plan.loader import load_plan, load_plan_offline

pytest_plugins = ["tests.agent_programs"]

STEP = {"action": "create", "path": "a.py"}


def make_markdown_plan(*paths, title="# Refunds"):
    steps = "".join(f"- Create `{path}`\n" for path in paths)
    return f"{title}\n\n## Phase 1: Add them\n\n{steps}\nRun: `make test`\n"


def make_json_plan(*steps):
    return json.dumps({"title": "T", "phases": [{"title": "P", "steps": steps}]}, indent=1)


def make_chat(*messages):
    return "".join(
        f"{('User', 'Claude')[index % 2]}:\n{text}\n\n" for index, text in enumerate(messages)
    )


def load_source(project, content=None, name="plan.md", **options):
    source = None if content is None else str(project.write_file(name, content))
    options = {"source": source, "use_model": False, "on_progress": print, **options}
    return load_plan(project.root, audit=lambda _: [], **options)


def list_step_paths(loaded):
    return [step.path for phase in loaded.plan.phases for step in phase.steps]


@pytest.mark.parametrize("content", [make_json_plan(STEP), make_markdown_plan("a.py")])
def test_a_plan_reads_the_same_however_it_is_saved_or_piped(project, content, monkeypatch):
    clean = load_source(project, content, "plan")
    assert list_step_paths(clean) == ["a.py"]
    assert load_plan_offline(project.root, clean.path, {}) == clean.plan
    saved = "\ufeff" + content.replace("\n", "\r\n")
    assert load_source(project, saved, "plan").plan == clean.plan
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.encode())))
    piped = load_source(project, source="-")
    assert (piped.plan, piped.path) == (clean.plan, None)


def test_directory_loads_as_one_plan(project):
    project.write_file("specs/01-a.md", make_markdown_plan("a.py"))
    project.write_file("specs/02-b.md", make_markdown_plan("b.py"))
    loaded = load_source(project, source=str(project.root / "specs"))
    assert list_step_paths(loaded) == ["a.py", "b.py"] and loaded.path == project.root / "specs"


def test_a_json_plan_loads_no_markdown_parser_or_sdk(project):
    project.write_file("plan.json", make_json_plan(STEP))
    script = (
        "import sys, pathlib; from scaffold.plan.loader import load_plan_offline; "
        "load_plan_offline(pathlib.Path(), pathlib.Path('plan.json'), {}); "
        "print({'mistletoe', 'anthropic'} & set(sys.modules))"
    )
    assert project.run_command(sys.executable, "-c", script).stdout == "set()\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "plan.md: The source is empty."),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary file"),
        (make_markdown_plan("a.py").encode("utf-16"), "UTF-16 text. Save it as UTF-8."),
        (make_markdown_plan("a.py").encode("utf-16-be"), "UTF-16"),
        ("# Plan\ncafé".encode("latin-1"), "plan.md:2: The file is not UTF-8"),
        ("# Plan\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", "plan.md:2: The plan has an unres"),
        ("We should be faster.\n", "No steps were found"),
        ('{\n "title": "T"\n]', "plan.md:3: Invalid JSON at column 1"),
        ('{"title": "T", "title": "U"}', 'has "title" twice'),
        ('{"phases": 3}', 'the top level needs "title"; phases is 3 but must be a list'),
        ('[{"title": "T"}]', "must be an object"),
        (make_json_plan(), "no steps"),
        (
            make_json_plan(STEP, {"action": "create"}),
            'phases[0].steps[1], a step to create needs a "path"',
        ),
        (
            make_json_plan(STEP | {"action": "add"}),
            "action is \"add\" but must be 'create', 'modify'",
        ),
        (make_json_plan(STEP | {"chnage": "x"}), 'no field "chnage" (did you mean "change"?)'),
    ],
)
def test_bad_input_gets_one_clear_error(project, content, message):
    with pytest.raises(ScaffoldError) as raised:
        load_source(project, content)
    assert message in str(raised.value) and raised.value.fix


def test_missing_oversized_or_conflicting_source_is_rejected(project, monkeypatch):
    monkeypatch.setattr("scaffold.plan.source_reader.MAX_TEXT_BYTES", 10)
    for options, message in [
        ({"source": str(project.root / "gone.md")}, "no such file"),
        ({"source": str(project.root / ".git/refs")}, "no markdown file"),
        ({"content": make_markdown_plan("a.py")}, "over the limit"),
        ({"source": "/dev/zero"}, "over the limit"),
        ({}, "No plan was named"),
        ({"content": "x", "last": True}, "Both a source and --last"),
    ]:
        with pytest.raises(ScaffoldError, match=message):
            load_source(project, **options)


def test_chat_yields_last_plan_with_source_line_numbers(project):
    text = make_chat(
        "Plan",
        make_markdown_plan("old.py"),
        "No",
        make_markdown_plan("new.py"),
        "Looks good, thanks!",
    )
    loaded = load_source(project, text, use_model=None)
    assert list_step_paths(loaded) == ["new.py"] and not loaded.gaps and loaded.path is None
    assert loaded.description.endswith("(pasted chat): the plan in message 4 of 5, read offline")
    assert "new.py" in text.split("\n")[loaded.plan.phases[0].steps[0].line - 1]


@pytest.mark.parametrize(
    "later_reply",
    [
        "Good idea.\n\n- Create `extra.py`",
        "## Phase 2: Redone\n\n- Create `x.py`\n- Create `y.py`",
        "Done. What changed:\n\n## Phase 1: Add them\n\n- Create `x.py`\n- Create `y.py`",
    ],
)
def test_later_request_is_reported_as_gap(project, later_reply):
    loaded = load_source(
        project, make_chat("Plan", make_markdown_plan("a.py", "b.py"), "Also log it", later_reply)
    )
    assert list_step_paths(loaded) == ["a.py", "b.py"]
    assert loaded.gaps == ["Said after the plan, and not applied: Also log it"]


def test_a_plan_in_a_markdown_fence_is_read(project):
    assert list_step_paths(
        load_source(project, make_chat("Plan", f"Here:\n````md\n{make_markdown_plan('a.py')}````"))
    ) == ["a.py"]


def test_corrected_plan_requires_offline_flag_without_model(project):
    project.write_file("scaffold.toml", '[model]\nbackend = "none"')
    with pytest.raises(ScaffoldError, match=r"changed by 1 later request.*Add --offline"):
        load_source(
            project, make_chat("Plan", make_markdown_plan("a.py"), "No, use b.py"), use_model=None
        )


def test_last_skips_chats_without_plan_and_names_selected_chat(codex, model, project, capsys):
    model.set_script(make_markdown_plan("a.py"), "It is noon.", "Running it.")
    for prompt in ("Plan refunds", "What time is it?", "Now run scaffold plan --last"):
        codex.run_headless(project.root, prompt)
    loaded = load_source(project, last=True)
    assert list_step_paths(loaded) == ["a.py"] and "(Codex transcript, 20" in loaded.description
    assert capsys.readouterr().out == "No plan in 1 newer chat.\n"
