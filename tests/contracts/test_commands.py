"""The names of all commands, options and arguments."""

import typer.main

from scaffold.cli.app import create_app
from tests.contracts.snapshots import assert_matches_snapshot


def iter_signature_lines(command, prefix):
    """Yield one line for `command`, its arguments and each option, then for its subcommands."""
    yield prefix
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    for index, argument in enumerate(arguments, 1):
        assert argument.metavar, f"{prefix}: argument {argument.name} needs an explicit metavar"
        yield f"{prefix}: argument {index} {argument.metavar}"
    for option in command.params:
        if option not in arguments:
            names = ", ".join((*option.opts, *option.secondary_opts))
            yield f"{prefix}: {names} {option.metavar or ''}".rstrip()
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from iter_signature_lines(subcommand, f"{prefix} {name}")


def test_command_and_option_names_match_snapshot():
    root_command = typer.main.get_command(create_app())
    assert_matches_snapshot("commands", iter_signature_lines(root_command, "scaffold"))
