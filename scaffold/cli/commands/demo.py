"""The `demo` command."""

from typing import TYPE_CHECKING

import typer

from scaffold.cli.options import JsonOption
from scaffold.cli.output import print_result, print_stdout
from scaffold.render import style
from scaffold.render.serializers.planning import serialize_plan_result
from scaffold.render.serializers.progress import serialize_completion
from scaffold.render.serializers.status import serialize_next_step
from scaffold.render.serializers.verify import serialize_verdict
from scaffold.render.style import format_next_command, indent_lines

if TYPE_CHECKING:
    from scaffold.demo.scenario import DemoScene

app = typer.Typer()


@app.command("demo", rich_help_panel="Set-up", epilog="Example: scaffold demo")
def run_demo_command(as_json: JsonOption = False) -> None:
    """Plan, build and verify an example in a temporary directory, catching a false "complete"."""
    from scaffold.demo.scenario import (
        create_demo_repository,
        has_expected_verdicts,
        iter_demo_scenes,
    )

    root = create_demo_repository()
    scenes = []
    for number, scene in enumerate(iter_demo_scenes(root), 1):
        scenes.append(scene)
        if not as_json:
            print_stdout(_format_scene(number, scene))
    ok = has_expected_verdicts(scenes)
    footer = f"All of that really ran, in {root}\n" + format_next_command(
        f"cd {root} && scaffold tui", "to explore; the four files are in plans/"
    )
    payload = {"ok": ok, "folder": str(root), "scenes": list(map(_serialize_scene, scenes))}
    print_result(payload, lambda _: footer, dict, as_json, ok=ok)


def _serialize_scene(scene: "DemoScene") -> dict[str, object]:
    from scaffold.planning.create import PlanResult
    from scaffold.progress.complete import CompletionResult
    from scaffold.status.next_step import NextStep

    match scene.result:
        case PlanResult():
            result = serialize_plan_result(scene.result)
        case NextStep():
            result = serialize_next_step(scene.result)
        case CompletionResult():
            result = serialize_completion(scene.result)
        case _:
            result = serialize_verdict(scene.result)
    return {"narration": scene.narration, "command": scene.command, "result": result}


def _format_scene(number: int, scene: "DemoScene") -> str:
    from scaffold.planning.create import PlanResult
    from scaffold.progress.complete import CompletionResult
    from scaffold.render.next_step import format_next_step
    from scaffold.render.plan import format_plan_result
    from scaffold.render.progress import format_completion_result
    from scaffold.render.verify import format_verdict
    from scaffold.status.next_step import NextStep

    match scene.result:
        case PlanResult():
            text = format_plan_result(scene.result)
        case NextStep():
            text = format_next_step(scene.result)
        case CompletionResult():
            text = format_completion_result(scene.result)
        case _:
            text = format_verdict(scene.result)
    transcript = f"{style.cyan(f'$ scaffold {scene.command}')}\n{text}"
    return f"{style.bold(f'{number}. {scene.narration}')}\n\n{indent_lines(transcript, '   ')}\n"
