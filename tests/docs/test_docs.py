"""The examples in the docs run, and the docs match the product."""

import json
import re
import shlex
import tomllib

import pytest

from gates.models import GateSpec
from gates.runner import run_gate_spec
from scaffold.agents.settings import RunSettings
from scaffold.documents.loader import parse_document_text
from scaffold.llm.client import ModelSettings
from scaffold.markdown.blocks import parse_blocks, walk_blocks
from scaffold.memory.layout import MemorySettings
from scaffold.plan.models import Plan
from scaffold.storage.config import CONFIG_FILE_NAME, load_settings
from scaffold.storage.project import BuildSettings
from tests.docs.reference import REFERENCE_PATH, generate_reference, iter_commands
from tests.support import REPOSITORY_ROOT

DOC_PAGES = [REPOSITORY_ROOT / "README.md", *sorted((REPOSITORY_ROOT / "docs").rglob("*.md"))]
DEFAULT_SETTINGS = {
    "build": BuildSettings(),
    "model": ModelSettings(),
    "run": RunSettings(),
    "memory": MemorySettings(),
}
parametrize_pages = pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.name)


def get_code_blocks(page, *languages):
    all_blocks = walk_blocks(parse_blocks(page.read_text()))
    return [
        block.text for block in all_blocks if block.kind == "fence" and block.label in languages
    ]


def iter_console_examples(page):
    """Yield `(command, expected_output)` for each command in the console blocks of `page`."""
    for text in get_code_blocks(page, "console"):
        for example in re.split(r"(?m)^\$ ", text)[1:]:
            command, _, expected_output = example.partition("\n")
            yield command, expected_output.strip()


def test_tutorial_commands_print_documented_output(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Edits may be less than a second apart.
    state_file = tmp_path / "state"
    state_file.write_text(f"cd {shlex.quote(str(REPOSITORY_ROOT))}\n")
    for command, expected_output in iter_console_examples(REPOSITORY_ROOT / "docs/tutorial.md"):
        save_state = f"(declare -p EXAMPLE; printf 'cd %q\\n' \"$PWD\") > {state_file}"
        script = f". {state_file}\n{command}\n{save_state}"
        result = run_gate_spec(
            GateSpec(f"bash -c {shlex.quote(script)}", output=expected_output), tmp_path
        )
        assert result.passed, (command, result)


def test_readme_excerpt_matches_demo_output(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (excerpt,) = get_code_blocks(REPOSITORY_ROOT / "README.md", "text")
    output = project.run_scaffold("demo").stdout
    output_lines = {line.strip() for line in output.splitlines()} | {"..."}
    for line in excerpt.splitlines():
        assert line.strip() in output_lines, f"{line!r} is not in:\n{output}"


def test_command_reference_is_up_to_date():
    assert REFERENCE_PATH.read_text() == generate_reference(), "run `make docs`"


def test_every_command_has_example_and_option_help():
    for argv, command in iter_commands():
        assert " ".join(argv) in command.epilog
        assert all(parameter.help for parameter in command.params if not parameter.hidden), argv


@parametrize_pages
def test_documented_commands_and_options_exist(page):
    commands = dict(iter_commands())
    for line in re.findall(
        r"(?m)(?:`|^\$ |^)(scaffold [a-z][^`\n|#&]*)(?:`|$|#)", _extract_command_text(page)
    ):
        argv = tuple(line.partition(" -- ")[0].split())
        command = commands.get(argv[:3]) or commands.get(argv[:2])
        assert command or any(command_argv[:2] == argv[:2] for command_argv in commands), line
        options = (
            {"--help", *(name for parameter in command.params for name in parameter.opts)}
            if command
            else ()
        )
        assert all(
            argument in options for argument in argv if re.fullmatch(r"--[a-z-]+", argument)
        ), line


@parametrize_pages
def test_relative_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target_path = page.parent / target if target else page
        assert target_path.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target_path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@parametrize_pages
def test_documented_settings_are_valid(page, tmp_path):
    for text in get_code_blocks(page, "toml"):
        (tmp_path / CONFIG_FILE_NAME).write_text(text)
        for table in tomllib.loads(text).keys() & DEFAULT_SETTINGS.keys():
            assert load_settings(tmp_path, table, DEFAULT_SETTINGS[table])


def test_example_gate_and_plan_parse():
    gates_page = REPOSITORY_ROOT / "docs/gates.md"
    (gate,) = parse_document_text(
        "CHECKLIST", "c.md", "## Phase 1\n" + get_code_blocks(gates_page, "markdown")[0]
    ).gates
    assert (gate.spec.contains, gate.spec.min_tests, gate.parse_errors) == (("OK",), 2, ())
    plan_text = get_code_blocks(REPOSITORY_ROOT / "docs/plans.md", "json")[0]
    assert Plan.model_validate(json.loads(plan_text)).phases[0].gates


def _extract_command_text(page):
    spans = re.findall(r"`scaffold [^`\n]*`", page.read_text())
    return "\n".join(
        (
            *spans,
            *get_code_blocks(page, "sh"),
            *(f"$ {command}" for command, _ in iter_console_examples(page)),
        )
    )
