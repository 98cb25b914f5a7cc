"""The `audit` command."""

from typing import Annotated

import typer

from scaffold.cli.formats import (
    FormatOption,
    observe_gates_for_format,
    print_report,
    report_closed_builds_as_success,
    resolve_output_format,
)
from scaffold.cli.options import JobsOption, JsonOption, PlanOption
from scaffold.render.serializers.planning import serialize_audit, serialize_preflight

app = typer.Typer()


@app.command("audit", rich_help_panel="Plan", epilog="Example: scaffold audit --run")
def run_audit_command(
    fix: Annotated[
        bool, typer.Option("--fix", help="Apply automatic fixes and show the diff.")
    ] = False,
    with_preflight: Annotated[
        bool, typer.Option("--run", help="Also run the gates. Do this before the work.")
    ] = False,
    jobs: JobsOption = 1,
    build_name: PlanOption = None,
    report_format: FormatOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cross-check the plan and the four files."""
    from scaffold.audit.auditor import audit_build
    from scaffold.audit.autofix import fix_build
    from scaffold.audit.preflight import run_preflight
    from scaffold.documents.loader import locate_current_build, read_build
    from scaffold.render.audit import format_audit
    from scaffold.render.preflight import build_audit_report, format_preflight

    output_format = resolve_output_format(report_format, as_json)
    with report_closed_builds_as_success("audit", output_format):
        location = locate_current_build(build_name)
        result = (fix_build if fix else audit_build)(read_build(location))
        if not with_preflight:
            print_report(
                result,
                output_format,
                format_audit,
                serialize_audit,
                build_audit_report,
                ok=result.ok,
            )
            return
        with observe_gates_for_format(output_format) as observer:
            preflight_result = run_preflight(
                read_build(location, use_cache=False), result, jobs=jobs, observer=observer
            )
        print_report(
            preflight_result,
            output_format,
            format_preflight,
            serialize_preflight,
            build_audit_report,
            ok=preflight_result.ok,
        )
