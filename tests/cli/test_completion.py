"""Shell completion, and the table of command groups."""

import pytest
import typer.main

from scaffold.cli.app import COMMAND_GROUPS, create_app


def get_completions(project, monkeypatch, command_line):
    monkeypatch.setenv("_SCAFFOLD_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", command_line)
    monkeypatch.setenv("COMP_CWORD", str(command_line.count(" ")))
    return project.run_scaffold().stdout.split()


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("scaffold done 2", ["2.1", "2.2", "2.3"]),
        ("scaffold gate F", ["F.1"]),
        ("scaffold reopen --phase ", ["1", "2", "3"]),
        ("scaffold status --plan ", ["demo"]),
    ],
)
def test_completes_ids_and_build_names(billing, monkeypatch, command_line, expected):
    assert get_completions(billing, monkeypatch, command_line) == expected


def test_completes_nothing_without_build(project, monkeypatch):
    assert get_completions(project, monkeypatch, "scaffold done ") == []


def test_command_groups_match_registered_commands():
    for commands in COMMAND_GROUPS.values():
        assert set(typer.main.get_command(create_app(commands[0])).commands) == set(commands)
