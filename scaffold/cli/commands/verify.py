"""The `verify` and `close` commands."""

from typing import Annotated

import typer

from scaffold.cli.formats import (
    FormatOption,
    observe_gates_for_format,
    print_report,
    report_closed_builds_as_success,
    resolve_output_format,
)
from scaffold.cli.options import JobsOption, JsonOption, PlanOption, ReasonOption
from scaffold.cli.output import print_result
from scaffold.render.serializers.verify import serialize_close_result, serialize_verdict
from scaffold.verify.mutation.models import DEFAULT_BUDGET_SECONDS

app = typer.Typer()


@app.command("verify", rich_help_panel="Verify", epilog="Example: scaffold verify --strict")
def run_verify_command(
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on warnings and on a partial check.")
    ] = False,
    base_ref: Annotated[
        str | None,
        typer.Option(
            "--base", metavar="REF", help="The commit before the work, for files with no seal."
        ),
    ] = None,
    seal_ref: Annotated[
        str | None,
        typer.Option(
            "--seal-from", metavar="REF", help="Take the seal and approvals from a reviewed commit."
        ),
    ] = None,
    deep: Annotated[
        bool,
        typer.Option(
            "--deep", help="Stub each changed function in a copy, and check that a gate fails."
        ),
    ] = False,
    deep_budget_seconds: Annotated[
        int,
        typer.Option(
            "--deep-budget", metavar="SECONDS", min=1, help="Stop --deep after this long."
        ),
    ] = DEFAULT_BUDGET_SECONDS,
    jobs: JobsOption = 1,
    build_name: PlanOption = None,
    report_format: FormatOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check that a finished build is complete, rerunning every gate. Changes no code."""
    from scaffold.documents.loader import select_build_location
    from scaffold.render.verify import build_verify_report, format_verdict
    from scaffold.storage.project import find_project_root
    from scaffold.verify.reviewed_commit import select_reviewed_build
    from scaffold.verify.verifier import verify_build

    output_format, root = resolve_output_format(report_format, as_json), find_project_root()
    with report_closed_builds_as_success("verify", output_format):
        if seal_ref is None:
            location = select_build_location(root, build_name)
        else:
            location = select_reviewed_build(root, seal_ref, build_name)
        with observe_gates_for_format(output_format) as observer:
            result = verify_build(
                location,
                strict=strict,
                base_ref=base_ref,
                jobs=jobs,
                observer=observer,
                deep=deep,
                deep_budget_seconds=deep_budget_seconds,
                seal_ref=seal_ref,
            )
        print_report(
            result,
            output_format,
            format_verdict,
            serialize_verdict,
            build_verify_report,
            ok=result.ok,
        )


@app.command("close", rich_help_panel="Verify", epilog="Example: scaffold close")
def run_close_command(
    abandon: Annotated[bool, typer.Option("--abandon", help="Close without verifying.")] = False,
    reason: ReasonOption = "",
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Verify the build, then record it as closed."""
    from scaffold.cli.progress import show_gate_progress
    from scaffold.documents.loader import locate_current_build
    from scaffold.render.reports.models import redact_result
    from scaffold.render.verify import format_close_result
    from scaffold.verify.close import abandon_build, close_build

    location = locate_current_build(build_name)
    with show_gate_progress() as observer:
        result = abandon_build(location, reason) if abandon else close_build(location, observer)
    print_result(
        redact_result(result), format_close_result, serialize_close_result, as_json, ok=result.ok
    )
