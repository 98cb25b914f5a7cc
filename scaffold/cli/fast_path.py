"""Dispatch of frequent commands without typer, which takes longer to import than they run."""

from scaffold.cli.handlers import (
    handle_audit,
    handle_done,
    handle_gate,
    handle_hook,
    handle_next,
    handle_note,
    handle_status,
)


def dispatch_fast_path(argv: list[str]) -> bool:
    """Run `argv` if it is a common form of a frequent command.

    Return False if it is not, in which case typer must parse it.
    """
    as_json = "--json" in argv[1:]
    command_args = [argument for argument in argv if argument != "--json" or not as_json]
    options = [
        argument for argument in command_args if argument.startswith("-") and argument != "-"
    ]
    match command_args, options:
        case ["hook", *hook_args], _ if hook_args not in (["--help"], ["-h"]):
            handle_hook(hook_args)
        case ["status"], []:
            handle_status(as_json=as_json)
        case ["next"], []:
            handle_next(as_json=as_json)
        case ["status" | "next" as command, "--plan", build_name], ["--plan"]:
            (handle_status if command == "status" else handle_next)(build_name, as_json=as_json)
        case ["next", "--phase", phase], ["--phase"]:
            handle_next(phase=phase, as_json=as_json)
        case ["audit"], []:
            handle_audit(as_json=as_json)
        case ["done", *targets], []:
            handle_done(targets, as_json=as_json)
        case ["done", step, "--as", actual_path], ["--as"]:
            handle_done([step], actual_path=actual_path, as_json=as_json)
        case ["done", "--phase", phase], ["--phase"]:
            handle_done(phase=phase, as_json=as_json)
        case ["gate", *gate_ids], []:
            handle_gate(gate_ids, as_json=as_json)
        case ["gate", "--all"], _:
            handle_gate(all_gates=True, as_json=as_json)
        case ["note", text], []:
            handle_note(text, as_json=as_json)
        case ["tui"], [] if not as_json:
            from tui.launcher import launch_tui

            launch_tui()
        case ["recall" | "boot" | "session", *_], _:
            return _dispatch_memory_command(command_args, options, as_json)
        case _:
            return False
    return True


def _dispatch_memory_command(command_args: list[str], options: list[str], as_json: bool) -> bool:
    from pathlib import Path

    from scaffold.cli.memory_handlers import (
        handle_boot,
        handle_recall,
        handle_session_go,
        handle_session_say,
    )

    match command_args, options:
        case ["recall", query], []:
            handle_recall(query, as_json=as_json)
        case ["recall", query, "--in", directory], ["--in"]:
            handle_recall(query, within=[Path(directory)], as_json=as_json)
        case ["boot"], []:
            handle_boot(as_json=as_json)
        case ["session", "go"], []:
            handle_session_go(as_json=as_json)
        case ["session", "go" | "say" as subcommand, message], []:
            handler = handle_session_go if subcommand == "go" else handle_session_say
            handler(message, as_json=as_json)
        case _:
            return False
    return True
