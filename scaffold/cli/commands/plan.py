"""The `plan` and `schema` commands."""

from typing import Annotated

import typer

from scaffold.cli.options import (
    JsonOption,
    LastOption,
    NoDetectOption,
    OfflineOption,
    SourceArgument,
    UseModelOption,
    resolve_use_model,
)
from scaffold.cli.output import print_progress, print_result
from scaffold.render.serializers.planning import serialize_plan_result

app = typer.Typer()


@app.command("plan", rich_help_panel="Plan", epilog="Example: scaffold plan docs/plan.md")
def run_plan_command(
    source: SourceArgument = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The build's name; by default its title."),
    ] = None,
    use_latest: LastOption = False,
    offline: OfflineOption = False,
    use_model: UseModelOption = False,
    no_detect: NoDetectOption = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Write nothing. With --json, print the plan.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Turn a plan or a design chat into BUILD, PROGRESS, CHECKLIST and PLAYBOOK files."""
    from scaffold.planning.create import create_build, prepare_plan, require_new_build
    from scaffold.render.plan import format_plan_result
    from scaffold.storage.project import find_planning_root

    root = find_planning_root()
    if name and not dry_run:
        require_new_build(root, name)
    plan_draft = prepare_plan(
        root,
        source,
        last=use_latest,
        use_model=resolve_use_model(offline, use_model),
        detect=not no_detect,
        on_progress=print_progress,
    )
    if dry_run and as_json:
        print_result(plan_draft.plan.model_dump(exclude_none=True), str, dict, as_json)
        return
    result = create_build(root, plan_draft, name, dry_run=dry_run)
    print_result(
        result, format_plan_result, serialize_plan_result, as_json, ok=result.ok or dry_run
    )


@app.command("schema", rich_help_panel="Plan", epilog="Example: scaffold schema > plan.schema.json")
def run_schema_command(
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print the JSON Schema of a plan."""
    from scaffold.plan.models import Plan

    print_result(Plan.model_json_schema(), str, dict, as_json=True)
