import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scaffold.agents.settings import RunSettings
from scaffold.core.errors import ScaffoldError
from scaffold.progress.seal.model import read_seal
from scaffold.review.critics import create_critic_backend
from scaffold.review.models import REVIEW_PERSPECTIVES
from scaffold.review.reviewer import review_spec
from scaffold.review.spec import ReviewSpec, load_review_spec
from tests.scripted_model import ScriptedFailure, make_tool_call

SPEC_TEXT = "# Refunds\n\nStore each refund\nas a number.\n\nEmail the customer.\n"
SECRET = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5"
CLEAN_REPLY = {"findings": []}
# Prints the first reply whose keywords all occur in the prompt.
CRITIC_SCRIPT = """
import json, os, sys
prompt = sys.stdin.read()
open(f"../prompt-{os.getpid()}", "w").write(prompt)
replies = json.load(open("../replies.json"))
reply = next((r for words, r in replies if all(w in prompt for w in words)), {"findings": []})
print("Reading {the code}...\\n```json", json.dumps(reply, indent=1), "```", sep="\\n")
"""


def make_critique(quote="refund as a number", **overrides):
    objection = {
        "kind": "ambiguity",
        "severity": "major",
        "quote": quote,
        "problem": "Cents or dollars?",
        "evidence": "billing/invoice.py:3",
        "suggestion": "Say Decimal.",
        "changes_shape": False,
    }
    return {"findings": [objection | overrides]}


def make_revision_reply(*pairs, questions=()):
    edit_list = [{"old": old, "new": new, "why": "clearer"} for old, new in pairs]
    return ["# Revise"], {"edits": edit_list, "questions": list(questions)}


def write_critic_script(project, *replies):
    (project.root.parent / "critic.py").write_text(CRITIC_SCRIPT)
    (project.root.parent / "replies.json").write_text(json.dumps(replies))
    return f"{sys.executable} ../critic.py"


def run_review(project, command=None, path="spec.md", agent="auto", **options):
    backend = create_critic_backend(project.root, RunSettings(agent=agent), command, print)
    return review_spec(load_review_spec(path, None), backend, print, **options)


def read_prompts(project):
    return [file.read_text() for file in project.root.parent.glob("prompt-*")]


@pytest.fixture
def spec_project(billing, monkeypatch):
    billing.write_file("spec.md", SPEC_TEXT)
    monkeypatch.chdir(billing.root)
    return billing


def test_three_critics_report_locations_and_change_no_files(spec_project):
    before = spec_project.read_all_files()
    command = write_critic_script(spec_project, (["spec: data-model"], make_critique()))
    completed = spec_project.run_scaffold(
        "review", "spec.md", "--command", command, expected_status=1
    )
    assert "spec.md:3  data-model-ambiguity" in completed.stdout
    assert "Cents or dollars? See billing/invoice.py:3." in completed.stdout
    assert (
        "scaffold review spec.md --fix" in completed.stdout
        and spec_project.read_all_files() == before
    )
    assert sorted(p.split("\n")[0].split(": ")[1] for p in read_prompts(spec_project)) == sorted(
        REVIEW_PERSPECTIVES
    )


def test_default_review_sends_build_and_gates_without_secrets(spec_project):
    spec_project.edit_document("BUILD", "Invoices lose", f"With {SECRET}, invoices lose")
    result = spec_project.run_json("review", "--command", write_critic_script(spec_project))
    assert result["ok"] and result["path"] == "plans/BUILD_demo.md"
    assert all("### Gate 1.1" in text and SECRET not in text for text in read_prompts(spec_project))


def test_invented_quotes_and_files_are_pointed_out(spec_project):
    reply = make_critique("never written", evidence="billing/ghost.py:9", severity="minor")
    result = run_review(
        spec_project, write_critic_script(spec_project, (["spec: integration"], reply))
    )
    (finding,) = result.findings
    assert result.ok and finding.line is None
    assert "ghost.py:9, which does not exist" in finding.message and "not in the spec" in finding[2]


@pytest.mark.parametrize(
    "reply", ["Looks fine!", {"findings": [{"kind": "vibe"}]}, make_critique(problem="")]
)
def test_malformed_reply_is_an_error(spec_project, reply):
    with pytest.raises(ScaffoldError, match="did not match the schema"):
        run_review(spec_project, write_critic_script(spec_project, (["spec: integration"], reply)))


def test_malformed_reply_is_retried_once(spec_project):
    assert run_review(
        spec_project,
        write_critic_script(spec_project, (["did not fit"], CLEAN_REPLY), ([], "Fine.")),
    ).ok


def test_a_command_that_writes_is_caught(spec_project):
    with pytest.raises(ScaffoldError, match=r"must only read, but README\.md changed"):
        run_review(spec_project, f"echo x >>README.md; {write_critic_script(spec_project)}")


def test_fix_revises_until_a_pass_is_clean_and_keeps_every_other_byte(spec_project):
    original_text = "\ufeff" + SPEC_TEXT.replace("\n", "\r\n")
    spec_project.write_file("spec.md", original_text)
    revision = make_revision_reply(("refund\nas a number", "refund\nas a Decimal"))
    command = write_critic_script(
        spec_project, revision, (["spec: data-model", "as a number"], make_critique())
    )
    result = run_review(spec_project, command, fix=True)
    assert result.ok and result.pass_count == 2 and "+as a Decimal." in result.diff
    assert spec_project.read_file("spec.md") == original_text.replace("number", "Decimal")
    assert spec_project.read_file(result.backup_path) == original_text


def test_fix_is_bounded(spec_project):
    command = write_critic_script(
        spec_project,
        make_revision_reply(("# Refunds", "# Refunds!")),
        (["spec: data-model"], make_critique()),
    )
    result = run_review(spec_project, command, fix=True, passes=3)
    assert not result.ok and result.stop_reason == "No pass was clean within 3."
    assert spec_project.read_file("spec.md").startswith("# Refunds!!\n")


def test_a_spec_saved_during_the_review_is_not_overwritten(spec_project):
    loaded_spec = load_review_spec("spec.md", None)
    spec_project.write_file("spec.md", SPEC_TEXT + "Mine.\n")
    command = write_critic_script(
        spec_project,
        make_revision_reply(("number", "Decimal")),
        ([], make_critique(severity="minor")),
    )
    backend = create_critic_backend(spec_project.root, RunSettings(), command, print)
    result = review_spec(loaded_spec, backend, print, fix=True)
    assert not result.ok and "changed during the review" in result.stop_reason
    assert spec_project.read_file("spec.md") == SPEC_TEXT + "Mine.\n" and not result.diff


def test_edit_without_unique_match_is_skipped(spec_project):
    command = write_critic_script(
        spec_project,
        make_revision_reply(("absent", "x"), ("e", "x"), ("", "x")),
        ([], make_critique()),
    )
    result = run_review(spec_project, command, fix=True)
    assert (
        not result.ok
        and spec_project.read_file("spec.md") == SPEC_TEXT
        and result.backup_path is None
    )


def test_product_decisions_are_left_to_the_user(spec_project):
    question = make_critique(
        "Email the customer", problem="There is no mailer.", changes_shape=True
    )
    result = run_review(
        spec_project,
        write_critic_script(spec_project, (["spec: user-experience"], question)),
        fix=True,
    )
    assert not result.ok and [decision.line for decision in result.decisions] == [6]
    assert spec_project.read_file("spec.md") == SPEC_TEXT and len(read_prompts(spec_project)) == 3


def test_fix_changes_the_prose_of_build_and_nothing_that_is_sealed(spec_project):
    original_seal = read_seal(spec_project.build)
    revision = make_revision_reply(
        ("`billing/legacy.py`", "`billing/customers.py`"),
        ("add the half-cent case", "skip the tests"),
        ("python3 -m unittest tests.test_money", "true"),
        ("Invoices lose", "```\nInvoices lose"),
        ("Invoices lose", "Large invoices lose"),
    )
    command = write_critic_script(
        spec_project, revision, (["spec: integration", "Invoices lose"], make_critique())
    )
    result = run_review(spec_project, command, path=None, fix=True)
    assert [line[:9] for line in result.diff.split("\n") if line[:1] == "+"][1:] == ["+Large in"]
    assert not result.ok and [decision.rule for decision in result.decisions] == ["sealed"] * 4
    assert read_seal(spec_project.build) == original_seal
    spec_project.run_scaffold("audit")
    with pytest.raises(ScaffoldError, match="a build's record"):
        run_review(
            spec_project, command, path=spec_project.get_document_path("CHECKLIST"), fix=True
        )


def test_revising_source_plan_suggests_amend(spec_project):
    revision = make_revision_reply(("Invoices lose", "Large invoices lose"))
    command = write_critic_script(spec_project, revision, (["Invoices lose"], make_critique()))
    completed = spec_project.run_scaffold("review", "plan.md", "--fix", "--command", command)
    assert (
        "still follows the earlier text" in completed.stdout and "amend plan.md" in completed.stdout
    )


def test_missing_model_error_suggests_alternatives(spec_project, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    completed = spec_project.run_scaffold("review", expected_status=2)
    assert "--command" in completed.stderr and "scaffold audit" in completed.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [("\n", "is empty"), (b"\xff", "UTF-8"), ("x" * 400_001, "limit")],
    ids=["empty", "binary", "huge"],
)
def test_empty_binary_or_oversized_spec_is_rejected(spec_project, content, message):
    spec_project.write_file("spec.md", content)
    with pytest.raises(ScaffoldError, match=message):
        run_review(spec_project, write_critic_script(spec_project))


def test_with_only_a_key_the_model_is_shown_the_code_without_secrets(spec_project, api):
    spec_project.write_file("scaffold.toml", '[model]\nbackend = "api"\n')
    spec_project.write_file(".env", "CANARY=1\n")
    spec_project.write_file("billing/mailer.py", f"def send_refund(): return '{SECRET}'\n")
    api.set_script(json.dumps(make_critique()), *[json.dumps(CLEAN_REPLY)] * 2)
    assert len(run_review(spec_project).findings) == 1 and len(api.requests) == 3
    assert "def send_refund" in api.received_text
    assert SECRET not in api.received_text and "CANARY" not in api.received_text


def test_claude_reads_the_code_but_cannot_write_or_read_keys(spec_project, claude, model):
    spec_project.write_file(".env", "TOKEN=CANARY\n")

    def respond_to_request(request):
        if "tool_result" in json.dumps(request["messages"]):
            return make_tool_call("StructuredOutput", **make_critique())
        paths = (spec_project.root / name for name in ("billing/invoice.py", ".env"))
        reads = [make_tool_call("Read", file_path=str(path)) for path in paths]
        return [*reads, make_tool_call("Grep", pattern="TOKEN", output_mode="content")]

    model.set_script(*[respond_to_request] * 6)
    result = run_review(spec_project, agent="claude")
    assert len(result.findings) == 3 and result.spend.dollars > 0
    tool_names = {tool_spec["name"] for request in model.requests for tool_spec in request["tools"]}
    assert tool_names == {"Read", "Grep", "Glob", "StructuredOutput"}
    assert "def total" in model.received_text and "CANARY" not in model.received_text


def test_codex_reads_the_code_but_cannot_write(spec_project, codex, model):
    def respond_to_request(request):
        if "function_call_output" in json.dumps(request["input"][-1]):
            return json.dumps(make_critique())
        return make_tool_call(
            "exec_command", cmd="cat billing/invoice.py; echo x >written.txt; true"
        )

    model.set_script(*[respond_to_request] * 6)
    assert len(run_review(spec_project, agent="codex").findings) == 3
    assert "def total" in model.received_text and not (spec_project.root / "written.txt").exists()


def test_a_rate_limit_is_an_error_and_not_a_clean_pass(spec_project, claude, model):
    model.set_script(*[ScriptedFailure(429, "rate_limit_error")] * 9)
    assert (
        "`claude` was rate-limited" in spec_project.run_scaffold("review", expected_status=2).stderr
    )


@given(st.lists(st.sampled_from(["a b", "  c", "", "d  e "]), max_size=8), st.sampled_from("\n "))
def test_a_quotation_is_found_on_its_line_however_it_is_wrapped(before, gap):
    text = "\r\n".join((*before, "x the needle", "here y"))
    loaded_spec = ReviewSpec(None, "spec.md", text, None, None)
    assert loaded_spec.find_quote_line(f"needle{gap}here") == len(before) + 1
