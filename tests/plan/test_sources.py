"""Getting a plan with no model."""

import io
import json
import sys

import pytest

from scaffold import files
from scaffold.errors import ScaffoldError
from scaffold.plan import sources

pytest_plugins = ["tests.agent_programs"]

STEP = {"action": "create", "path": "a.py"}


def markdown(*paths, title="# Refunds"):
    steps = "".join(f"- Create `{path}`\n" for path in paths)
    return f"{title}\n\n## Phase 1: Add them\n\n{steps}\nRun: `make test`\n"


def as_json(*steps):
    return json.dumps({"title": "T", "phases": [{"title": "P", "steps": steps}]}, indent=1)


def chat(*messages):
    return "".join(f"{('User', 'Claude')[n % 2]}:\n{text}\n\n" for n, text in enumerate(messages))


def load(project, content=None, name="plan.md", **options):
    source = None if content is None else str(project.write(name, content))
    options = {"source": source, "use_model": False, "on_progress": print, **options}
    return sources.load(project.root, audit=lambda _: [], **options)


def paths(sourced):
    return [step.path for phase in sourced.plan.phases for step in phase.steps]


@pytest.mark.parametrize("content", [as_json(STEP), markdown("a.py")])
def test_a_plan_reads_the_same_however_it_is_saved_or_piped(project, content, monkeypatch):
    clean = load(project, content, "plan")
    assert paths(clean) == ["a.py"]
    assert sources.read_offline(project.root, clean.path, {}) == clean.plan
    saved = "\ufeff" + content.replace("\n", "\r\n")
    assert load(project, saved, "plan").plan == clean.plan
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.encode())))
    piped = load(project, source="-")
    assert (piped.plan, piped.path) == (clean.plan, None)


def test_a_folder_is_one_plan(project):
    project.write("specs/01-a.md", markdown("a.py"))
    project.write("specs/02-b.md", markdown("b.py"))
    sourced = load(project, source=str(project.root / "specs"))
    assert paths(sourced) == ["a.py", "b.py"] and sourced.path == project.root / "specs"


def test_a_json_plan_loads_no_markdown_parser_or_sdk(project):
    project.write("plan.json", as_json(STEP))
    script = (
        "import sys, pathlib; from scaffold.plan import sources; "
        "sources.read_offline(pathlib.Path(), pathlib.Path('plan.json'), {}); "
        "print({'mistletoe', 'anthropic'} & set(sys.modules))"
    )
    assert project.run(sys.executable, "-c", script).stdout == "set()\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "plan.md: This is empty."),
        (b"\x89PNG\r\n\x1a\n\0\0", "binary file"),
        (markdown("a.py").encode("utf-16"), "UTF-16 text. Save it as UTF-8."),
        (markdown("a.py").encode("utf-16-be"), "UTF-16"),
        ("# Plan\ncafé".encode("latin-1"), "plan.md:2: This is not UTF-8"),
        ("# Plan\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n", "plan.md:2: This has an unres"),
        ("We should be faster.\n", "No steps were found"),
        ('{\n "title": "T"\n]', "plan.md:3: Invalid JSON at column 1"),
        ('{"title": "T", "title": "U"}', 'has "title" twice'),
        ('{"phases": 3}', 'the top level needs "title"; phases is 3 but must be a list'),
        ('[{"title": "T"}]', "must be an object"),
        (as_json(), "no steps"),
        (
            as_json(STEP, {"action": "create"}),
            'phases[0].steps[1], a step to create needs a "path"',
        ),
        (as_json(STEP | {"action": "add"}), "action is \"add\" but must be 'create', 'modify'"),
        (as_json(STEP | {"chnage": "x"}), 'no field "chnage" (did you mean "change"?)'),
    ],
)
def test_bad_input_gets_one_clear_error(project, content, message):
    with pytest.raises(ScaffoldError) as refused:
        load(project, content)
    assert message in str(refused.value) and refused.value.fix


def test_a_missing_oversized_or_doubled_source_is_refused(project, monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 10)
    for options, message in [
        ({"source": str(project.root / "gone.md")}, "no such file"),
        ({"source": str(project.root / ".git/refs")}, "no markdown file"),
        ({"content": markdown("a.py")}, "over the limit"),
        ({"source": "/dev/zero"}, "over the limit"),
        ({}, "No plan was named"),
        ({"content": "x", "last": True}, "Both a source and --last"),
    ]:
        with pytest.raises(ScaffoldError, match=message):
            load(project, **options)


def test_a_chat_gives_its_last_plan_with_the_files_own_lines(project):
    text = chat("Plan", markdown("old.py"), "No", markdown("new.py"), "Looks good, thanks!")
    sourced = load(project, text, use_model=None)
    assert paths(sourced) == ["new.py"] and not sourced.gaps and sourced.path is None
    assert sourced.description.endswith("(pasted chat): the plan in message 4 of 5, read offline")
    assert "new.py" in text.split("\n")[sourced.plan.phases[0].steps[0].line - 1]


@pytest.mark.parametrize(
    "afterwards",
    [
        "Good idea.\n\n- Create `extra.py`",
        "## Phase 2: Redone\n\n- Create `x.py`\n- Create `y.py`",
        "Done. What changed:\n\n## Phase 1: Add them\n\n- Create `x.py`\n- Create `y.py`",
    ],
)
def test_a_later_remark_is_not_the_plan_and_is_not_lost(project, afterwards):
    sourced = load(project, chat("Plan", markdown("a.py", "b.py"), "Also log it", afterwards))
    assert paths(sourced) == ["a.py", "b.py"]
    assert sourced.gaps == ["Said after the plan, and not applied: Also log it"]


def test_a_plan_in_a_markdown_fence_is_read(project):
    assert paths(load(project, chat("Plan", f"Here:\n````md\n{markdown('a.py')}````"))) == ["a.py"]


def test_a_corrected_plan_is_not_taken_unasked_when_there_is_no_model(project):
    project.write("scaffold.toml", '[model]\nbackend = "none"')
    with pytest.raises(ScaffoldError, match=r"changed by 1 later request.*Add --offline"):
        load(project, chat("Plan", markdown("a.py"), "No, use b.py"), use_model=None)


def test_last_passes_over_chats_with_no_plan_and_says_which_it_took(codex, model, project, capsys):
    model.script(markdown("a.py"), "It is noon.", "Running it.")
    for prompt in ("Plan refunds", "What time is it?", "Now run scaffold plan --last"):
        codex.run(project.root, prompt)
    sourced = load(project, last=True)
    assert paths(sourced) == ["a.py"] and "(Codex transcript, 20" in sourced.description
    assert capsys.readouterr().out == "No plan in 1 newer chat.\n"
