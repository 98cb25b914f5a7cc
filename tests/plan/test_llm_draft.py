"""Drafting a plan through the real SDK and the real `claude`, against a scripted model."""

import json

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import make_error
from scaffold.plan.llm_draft import MAX_REPAIR_ATTEMPTS
from scaffold.plan.loader import load_plan
from tests.scripted_model import ScriptedFailure, ScriptedReply, make_text_block, make_tool_call

pytest_plugins = ["tests.agent_programs"]

CHAT = "User: Add refunds, db at postgres://a:hunter2@db\nClaude: Floats?\nUser: No, decimals\n"
PLAN = "# Refunds\n\n## Phase 1: Add\n\n- Create `a.py`\n"
NO_GAPS = '{"gaps": []}'


def make_draft_json(path="refund.py"):
    step = {"action": "create", "path": path, "from": "", "change": "refunds", "optional": False}
    expect = {"exit": 0, "contains": ["OK"], "lacks": [], "output": ""}
    gate = {"title": "", "command": "make test", "kind": "check", "directory": "", "expect": expect}
    phase = {"title": "Add", "goal": "", "pattern": "", "gotchas": [], "details": ""}
    phases = [phase | {"depends_on": [], "steps": [step], "gates": [gate]}]
    other_fields = {"goal": "", "context": "", "decisions": [], "final_gates": []}
    return json.dumps(
        {"title": "Refunds", "non_goals": ["Floats"], "phases": phases, **other_fields}
    )


def audit_globs(plan):
    paths = [step.path for phase in plan.phases for step in phase.steps]
    return [
        make_error("glob", f"{path} is a glob.", "", fix="Name it.")
        for path in paths
        if "*" in path
    ]


def load_source(project, content=CHAT, **options):
    source = str(project.write_file("source.md", content))
    return load_plan(project.root, source, audit=audit_globs, on_progress=print, **options)


def get_first_step_path(loaded):
    return loaded.plan.phases[0].steps[0].path


def test_chat_is_drafted_and_separate_request_lists_gaps(api, project, capsys):
    project.write_file("package.json", '{"scripts": {"test": "vitest run"}}')
    project.write_file("src/a.test.ts", "")
    api.set_script(make_draft_json().replace('"create"', '"Create"'), '{"gaps": ["Use decimals."]}')
    loaded = load_source(project)
    gate = loaded.plan.phases[0].gates[0]
    assert (gate.kind, gate.directory, gate.expect.output) == (None, None, None)
    assert (get_first_step_path(loaded), loaded.plan.non_goals) == ("refund.py", ["Floats"])
    assert (loaded.gaps, loaded.input_tokens, loaded.path) == (["Use decimals."], 200, None)
    first, second = (
        [message["content"] for message in request["messages"]] for request in api.requests
    )
    assert "src/a.test.ts" in first[0] and "npm" in first[0] and "hunter2" not in api.received_text
    assert len(second) == 1 and "No, decimals" in second[0] and "refund.py" in second[0]
    progress = capsys.readouterr().out
    assert "secrets redacted" in progress and f"127.0.0.1:{api.server_port}" in progress
    assert "Used 200 input and 40 output tokens." in progress


def test_the_schema_has_no_optional_or_union_field(api, project):
    api.set_script(make_draft_json(), NO_GAPS)
    load_source(project)
    schema = api.requests[0]["output_config"]["format"]["schema"]
    for part in (schema, *schema["$defs"].values()):
        assert set(part["required"]) == set(part["properties"])
    assert "anyOf" not in json.dumps(schema)


def test_claude_drafts_when_there_is_no_key(claude, model, project):
    model.set_script(
        make_tool_call("StructuredOutput", **json.loads(make_draft_json())),
        make_tool_call("StructuredOutput", gaps=[]),
    )
    loaded = load_source(project)
    assert get_first_step_path(loaded) == "refund.py" and loaded.description.endswith(
        "`claude` command"
    )


def test_a_structured_plan_goes_to_a_model_only_on_request(api, project):
    api.set_script(make_draft_json(), NO_GAPS)
    assert get_first_step_path(load_source(project, PLAN)) == "a.py" and not api.requests
    assert get_first_step_path(load_source(project, PLAN, use_model=True)) == "refund.py"


@pytest.mark.parametrize(
    "content",
    [
        "We need refunds.",
        "User: How?\nClaude: You could:\n\n- Create `a.py`",
        "> Go\n⏺ Plan\n  - Create `a.py`",
        f"User: Go\nClaude:\n{PLAN}\nUser: Not a",
    ],
)
def test_ambiguous_source_is_sent_to_model(api, project, content):
    api.set_script(make_draft_json(), NO_GAPS)
    assert get_first_step_path(load_source(project, content)) == "refund.py"


def test_offline_sends_nothing(api, project):
    with pytest.raises(ScaffoldError, match="Leave out --offline"):
        load_source(project, use_model=False)
    assert not api.requests


def test_invalid_steps_and_audit_errors_trigger_repair(api, project):
    api.set_script(make_draft_json(""), make_draft_json("*.py"), make_draft_json(), NO_GAPS)
    assert get_first_step_path(load_source(project)) == "refund.py"
    prompts = [request["messages"][0]["content"] for request in api.requests]
    assert 'needs a "path"' in prompts[1] and "*.py is a glob. Name it." in prompts[2]


def test_repair_is_bounded_and_keeps_the_best_draft(api, project):
    api.set_script(make_draft_json("*.py"), *[make_draft_json("")] * MAX_REPAIR_ATTEMPTS, NO_GAPS)
    assert get_first_step_path(load_source(project)) == "*.py" and not api.steps


def test_an_unsafe_command_is_sent_back_and_never_becomes_a_gate(api, project):
    api.set_script(*[make_draft_json().replace("make test", "git push")] * 3, NO_GAPS)
    plan = load_source(project).plan
    assert "`git push` cannot be a gate" in api.received_text
    assert not plan.phases[0].gates and [item.text for item in plan.unplaced] == ["git push"]


def test_draft_is_kept_when_later_requests_fail(api, project):
    api.set_script(make_draft_json("*.py"), ScriptedFailure(400), ScriptedFailure(400))
    loaded = load_source(project)
    assert get_first_step_path(loaded) == "*.py" and loaded.description.endswith(
        "not checked for gaps"
    )


@pytest.mark.parametrize(
    ("reply", "message"),
    [(make_draft_json(""), "no valid plan"), ('{"title": "T", "phases": []}', "nothing to build")],
)
def test_unusable_reply_raises_and_reports_token_usage(api, project, capsys, reply, message):
    api.set_script(reply, reply, reply)
    with pytest.raises(ScaffoldError, match=message):
        load_source(project)
    assert "output tokens" in capsys.readouterr().out


def test_the_command_writes_a_drafted_plan_and_shows_its_gaps(api, project):
    api.set_script(make_draft_json(), '{"gaps": ["Use decimals."]}')
    result = project.run_scaffold("plan", "-", stdin=CHAT)
    assert "refund.py" in project.read_file("plans/PROGRESS_refunds.md")
    assert "Floats" in project.read_file("plans/BUILD_refunds.md")
    assert "Use decimals." in result.stdout and "secrets redacted" in result.stderr
    assert not any(b"hunter2" in content for content in project.read_all_files().values())


def test_command_writes_nothing_when_reply_is_truncated(api, project):
    api.set_script(
        ScriptedReply([make_text_block(make_draft_json()[:50])], stop_reason="max_tokens")
    )
    assert "truncated" in project.run_scaffold("plan", "-", stdin=CHAT, expected_status=2).stderr
    assert not project.read_all_files()
