"""Check the memory example and the skills against the real commands."""

import re
import shlex

import pytest
import typer
import yaml

from playbooks.render import TEMPLATE_DIRECTORY
from scaffold.cli.app import create_app
from scaffold.memory.summary import parse_session_summary
from scaffold.templates import render_template
from tests.support import REPOSITORY_ROOT

SKILLS = "session go checkpoint reanimate flush reflect recall vault-log promote".split()  # noqa: SIM905


def test_week_example_digest_citations_resolve(project):
    result = project.run_command(
        "bash", REPOSITORY_ROOT / "examples/memory-week/week.sh", project.root / "week"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Due tomorrow: Reissue the rejected invoices" in result.stdout
    doc = project.read_file("week/shop/sessions/2027/06-June/14-Mon_partial-refunds.md")
    citations = re.findall(r"(?m)^- (\*\*Partly superseded:\*\* )?(.+) \(`(.+):(\d+)`", doc)
    for flag, text, path, line in citations:
        assert text in project.read_file(f"week/shop/{path}").splitlines()[int(line) - 1]
        assert bool(flag) == ("each" in text and "line" in text)
    for fact in ("integer cents", "idempotency key", "less than 50 cents", "Round tax once"):
        assert any(fact in text for _, text, _, _ in citations)


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_names_real_commands_and_options(name, tmp_path):
    text = (TEMPLATE_DIRECTORY / f"skills/memory/{name}.md").read_text()
    assert render_template(tmp_path, f"skills/memory/{name}.md") == text
    _, front_matter, body = text.split("---\n", 2)
    assert yaml.safe_load(front_matter)["name"] == f"scaffold-{name}"
    commands = re.findall(r"scaffold ([a-z][^`<\n]*)", body)
    assert commands
    for arguments in map(shlex.split, commands):
        command = typer.main.get_command(create_app())
        while arguments and hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in arguments if word.startswith("--")} <= options


@pytest.mark.parametrize("name", ["flush", "vault-log"])
def test_skill_example_has_only_known_sections(name):
    text = (TEMPLATE_DIRECTORY / f"skills/memory/{name}.md").read_text()
    example = re.search(r"(?s)<<'(\w+)'\n(.*?)\1", text)[2]
    parsed = parse_session_summary(example)
    assert parsed.decisions and not parsed.notes
