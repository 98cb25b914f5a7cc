import json
import os

import pytest
from pydantic import BaseModel

from scaffold.core.errors import ScaffoldError
from scaffold.llm import client
from scaffold.llm.client import MAX_PROMPT_LENGTH, create_model_client, is_model_available
from tests.scripted_model import (
    ScriptedFailure,
    ScriptedReply,
    make_text_block,
    make_thinking_block,
    make_tool_call,
)

pytest_plugins = ["tests.agent_programs"]

VALID_REPLY = '{"number": 7}'
SECRET = "sk-ant-" + "api03-Zq8vT2mKx9LpW4nR7bYc3Hd6"


class Answer(BaseModel):
    number: int


@pytest.fixture
def client_factory(project):
    def create_client(settings=""):
        project.write_file("scaffold.toml", f"[model]\n{settings}")
        return create_model_client(project.root, create_client.progress.append)

    create_client.progress = []
    return create_client


def capture_error_message(model):
    with pytest.raises(ScaffoldError) as error_info:
        model.request_reply("system", "prompt", Answer)
    return str(error_info.value)


def test_the_sdk_streams_a_structured_reply_and_sends_no_secret(api, client_factory):
    api.set_script([make_thinking_block(), VALID_REPLY])
    model = client_factory('name = "claude-opus-5-6"')
    assert model.request_reply(f"system {SECRET}", f"use {SECRET} \ud83d", Answer).number == 7
    (request,) = api.requests
    assert (
        request["stream"] and "number" in request["output_config"]["format"]["schema"]["required"]
    )
    assert SECRET not in api.received_text and "use [REDACTED]" in api.received_text
    assert model.destination == f"claude-opus-5-6 at 127.0.0.1:{api.server_port}"
    assert (model.usage.input_tokens, model.usage.output_tokens) == (100, 20)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (ScriptedReply([make_text_block('{"num')], stop_reason="max_tokens"), "Raise max_tokens"),
        (ScriptedReply([make_text_block(VALID_REPLY)], stop_reason="refusal"), "declined"),
        (ScriptedReply([], stop_reason="model_context_window_exceeded"), "too long for the model"),
        (
            ScriptedReply([make_text_block(VALID_REPLY)], stop_reason="schema_enforcement_failed"),
            "did not match the requested schema",
        ),
        (
            ScriptedReply([make_text_block(VALID_REPLY)], stop_reason="pause_turn"),
            "stopped early (pause_turn)",
        ),
        (make_tool_call("search"), "stopped early (tool_use)"),
        (ScriptedReply([make_text_block(VALID_REPLY)], stream_fault="closed"), "was interrupted"),
        (ScriptedReply([make_text_block(VALID_REPLY)], stream_fault="dropped"), "was interrupted"),
        (
            ScriptedReply([make_text_block(VALID_REPLY)], stream_fault="error"),
            "was interrupted: scripted failure",
        ),
        ('{"number": "many"}', "did not match the requested schema (number:"),
        (ScriptedFailure(400, message="prompt is too long"), "prompt is too long"),
        (ScriptedFailure(401), "Check ANTHROPIC_API_KEY"),
        (ScriptedFailure(404), "did not find the requested model"),
        (
            ScriptedFailure(429, headers=(("retry-after", "90"), ("x-should-retry", "false"))),
            "90 seconds",
        ),
        (ScriptedFailure(529), "overloaded"),
    ],
)
def test_each_api_failure_has_a_specific_message(api, client_factory, reply, message):
    api.set_script(reply, reply, reply)
    assert message in capture_error_message(client_factory())


def test_interrupted_stream_is_retried_once(api, client_factory):
    api.set_script(
        ScriptedReply([make_text_block(VALID_REPLY)], stream_fault="dropped"),
        ScriptedFailure(429),
        VALID_REPLY,
    )
    assert client_factory().request_reply("system", "prompt", Answer).number == 7
    assert client_factory.progress == ["The model's reply stream was interrupted. Retrying once."]


def test_a_stalled_stream_times_out(api, client_factory):
    api.set_script(ScriptedReply([make_text_block(VALID_REPLY)], stream_fault="stalled"))
    assert "sent nothing for 0.5 seconds" in capture_error_message(client_factory("timeout = 0.5"))


def test_a_long_reply_reports_its_progress(api, client_factory, monkeypatch):
    monkeypatch.setattr(client, "_PROGRESS_INTERVAL_SECONDS", 0)
    api.set_script(VALID_REPLY)
    client_factory().request_reply("system", "prompt", Answer)
    assert (
        client_factory.progress[0].strip() == "thinking"
        and "13 characters" in client_factory.progress[-1]
    )


def test_oversized_prompt_is_rejected_before_sending(api, client_factory):
    with pytest.raises(ScaffoldError, match="over the limit"):
        client_factory().request_reply("system", "x" * (MAX_PROMPT_LENGTH + 1), Answer)
    assert not api.requests


def test_missing_model_error_explains_setup(client_factory, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert not is_model_available()
    with pytest.raises(ScaffoldError, match="Set ANTHROPIC_API_KEY, or install `claude`"):
        client_factory()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('backend = "none"', "to auto, api or claude"),
        ('backend = "gpt"', "one of"),
        ("timeout = 0", "range"),
    ],
)
def test_settings_can_forbid_a_model_and_are_checked(api, client_factory, setting, message):
    with pytest.raises(ScaffoldError, match=message):
        client_factory(setting)


def test_claude_answers_with_no_tools_files_or_trace(claude, model, client_factory, project, home):
    private = project.write_file("private.txt", "CANARY")
    (home / ".claude/CLAUDE.md").write_text("CANARY")
    model.set_script(make_tool_call("StructuredOutput", number=7))
    connected = client_factory()
    assert connected.request_reply("the system", f'/help @"{private}" {SECRET}', Answer).number == 7
    (request,) = model.requests
    assert [tool_spec["name"] for tool_spec in request["tools"]] == ["StructuredOutput"]
    assert "the system" in json.dumps(request["system"])
    assert "CANARY" not in model.received_text and SECRET not in model.received_text
    assert "`claude` command" in connected.destination and connected.usage.input_tokens == 100
    assert not list(home.glob(".claude/projects/*/*.jsonl"))


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Only words.", "did not match the requested schema"),
        (ScriptedReply([make_text_block("No.")], stop_reason="refusal"), "declined"),
        (
            ScriptedFailure(400, "invalid_request_error", "prompt is too long"),
            "too long for the model",
        ),
        (ScriptedFailure(401, "authentication_error"), "logged in"),
        (ScriptedFailure(429, "rate_limit_error"), "limit resets"),
    ],
)
def test_each_claude_cli_failure_has_a_specific_message(
    claude, model, client_factory, reply, message
):
    model.set_script(*[reply] * 12)
    assert message in capture_error_message(client_factory())


def test_claude_startup_error_includes_its_output(client_factory):
    assert "`claude` failed: claude: not in tests." in capture_error_message(client_factory())


def test_idle_claude_process_times_out(client_factory, project, monkeypatch):
    project.write_file("bin/claude", "#!/bin/sh\nsleep 600\n").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.root / 'bin'}:{os.environ['PATH']}")
    assert "sent nothing for 0.2 seconds" in capture_error_message(client_factory("timeout = 0.2"))
