import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gates.models import GateOutcome, GateResult, GateSpec, Mismatch
from scaffold.core.findings import make_error
from scaffold.documents.models import Gate
from scaffold.progress.gate_runner import GateRun
from scaffold.progress.seal.model import Amendment
from scaffold.render.reports.github import format_github_report
from scaffold.render.reports.junit import format_junit_report
from scaffold.render.reports.markdown import format_markdown_report
from scaffold.render.style import finalize_text
from scaffold.render.verify import build_verify_report
from scaffold.verify.result import CheckSummary, Verdict
from tests.builds import PlannedProject, make_phase

TOKEN = "ghp_" + "a1B2c3D4" * 4
FORMATS = ("text", "json", "markdown", "junit", "github")
MARKUP_FRAGMENTS = (
    *("`", "``", "```", "\\", "\n", "\r", " ", "    ", "\x00", "\x1b[2J", "\uffff", "\udc80"),
    *("<b>", "<!--", "]]>", "&#64;x", "@all", "#1", "GH-1", "[a](b)", "**", "_", "~~", "|", "# "),
    *("www.a.b", "http://a", ":tada:", "::error::", "%0A", ",", "1.", "---", "\U0010ff00", "a"),
)
markup_texts = st.lists(st.sampled_from(MARKUP_FRAGMENTS) | st.text(max_size=3), max_size=8).map(
    "".join
)


def render_with_text(render, text):
    """Render a report with `text` in every field that a user or a gate controls."""
    gate = Gate("1.1", "1", text, GateSpec(text), line=3)
    result = GateResult(GateOutcome.FAILED, 0, 1, (Mismatch(text, text),), text, text, text)
    failed_verdict = Verdict(
        ok=False,
        verdict="not verified",
        name=text,
        title=text,
        checks=[CheckSummary("Gates", "failed", f"x{text}")],
        findings=[make_error("gate-not-passed", f"x{text}", f"x{text}", 3, fix=f"x{text}")],
        missing_requirements=[],
        amendments=[Amendment("2027-01-01", text, [text], True, False)],
        runs=[GateRun(gate, result)],
        expired_gate_ids=[],
        notes=[f"{text}x"],
    )
    return finalize_text(render(build_verify_report(failed_verdict)))


def parse_markdown_structure(document):
    """Return the token types of `document` and its text outside code."""
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(document)
    inline = [child for token in tokens for child in token.children or ()]
    token_types = [
        token.type for token in (*tokens, *inline) if token.type not in ("text", "code_inline")
    ]
    return token_types, " ".join(token.content for token in inline if token.type == "text")


@given(markup_texts)
@example("a`b`@all`c`")
@example("\\`@all`")
@example("1. a")
@example("")
@example("`\U0010ff00``\n# a")
def test_markdown_report_escapes_text(text):
    token_types, prose = parse_markdown_structure(render_with_text(format_markdown_report, text))
    assert (
        token_types
        == parse_markdown_structure(render_with_text(format_markdown_report, "plain"))[0]
    )
    assert not re.search(r"[@#<]|://|www\.|GH-\d|:\w+:", prose)


@given(markup_texts)
@example("\uffff\x00\udc80]]>")
def test_junit_report_escapes_text(text):
    def list_tags(document):
        return [element.tag for element in ElementTree.fromstring(document.encode()).iter()]

    assert list_tags(render_with_text(format_junit_report, text)) == list_tags(
        render_with_text(format_junit_report, "plain")
    )


@given(markup_texts)
@example("a\n::error::b,title=c%0A")
def test_github_annotations_escape_text(text):
    summary, finding = re.split(r"[\r\n]", render_with_text(format_github_report, text))
    assert summary.startswith("::error title=scaffold verify::Not verified")
    match = re.fullmatch(r"::error file=([^,:]*),line=3,title=gate-not-passed::.*", finding)
    assert unquote(match[1]) == finalize_text(f"x{text}")


@pytest.fixture
def failing_project(project):
    package = PlannedProject(project.root / "packages/a", git=False)
    gate = {"title": "It greets", "command": "cat a", "expect": {"output": "hello"}}
    package.create_build({"phases": [make_phase("create a", gates=[gate])]})
    package.write_file("a", f"goodbye {TOKEN}\n")
    return package


@pytest.mark.parametrize("report_format", FORMATS)
def test_a_failed_gate_is_shown_in_full_with_no_secret(failing_project, report_format):
    output = failing_project.run_scaffold(
        "verify", "--format", report_format, expected_status=1
    ).stdout
    assert "hello" in output and "goodbye [REDACTED]" in output and "1.1.log" in output
    assert "Hard-coded answers" in output
    assert TOKEN[:8] not in output


def test_annotations_name_files_from_the_top_of_the_repository(failing_project):
    process = failing_project.run_scaffold("verify", "--format", "github", expected_status=1)
    assert "::error file=packages/a/plans/CHECKLIST_demo.md,line=" in process.stdout
    assert process.stderr == ""


def test_audit_has_the_same_formats(billing):
    suites = ElementTree.fromstring(
        billing.run_scaffold("audit", "--run", "--format", "junit").stdout
    )
    assert (suites.get("tests"), suites.get("failures")) == ("3", "0")
    assert json.loads(billing.run_scaffold("audit", "--format", "json").stdout) == billing.run_json(
        "audit"
    )
    assert (
        "either"
        in billing.run_scaffold("audit", "--json", "--format", "junit", expected_status=2).stderr
    )
