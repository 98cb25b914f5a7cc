"""The text of `--help`."""

import re

from typer.testing import CliRunner

from scaffold.cli.app import create_app
from tests.docs.reference import iter_commands


def get_help(*arguments):
    return CliRunner().invoke(create_app(arguments[0]), [*arguments, "--help"]).output


def test_help_shows_no_python_type():
    for argv, _ in iter_commands():
        output = get_help(*argv[1:])
        assert "Usage:" in output
        assert not re.search(r"<(bool|str|int|float|list|path)", output), argv


def test_help_shows_placeholders_and_choices():
    output = get_help("verify")
    assert re.search(r"--base +REF ", output)
    assert re.search(r"--format +text\|", output)
    assert re.search(r"--strict +Fail ", output)
