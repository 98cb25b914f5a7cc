"""The `amend` command."""

from typing import Annotated

import typer

from scaffold.cli.options import (
    JsonOption,
    LastOption,
    NoDetectOption,
    OfflineOption,
    PlanOption,
    ReasonOption,
    SourceArgument,
    UseModelOption,
    YesOption,
    resolve_use_model,
)
from scaffold.cli.output import print_progress, print_result, require_confirmation
from scaffold.render.serializers.planning import serialize_amend_result

app = typer.Typer()


@app.command(
    "amend", rich_help_panel="Plan", epilog='Example: scaffold amend plan.md --reason "Add tax"'
)
def run_amend_command(
    source: SourceArgument = None,
    reason: ReasonOption = "",
    unattended: YesOption = False,
    use_latest: LastOption = False,
    offline: OfflineOption = False,
    use_model: UseModelOption = False,
    no_detect: NoDetectOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the difference.")] = False,
    build_name: PlanOption = None,
    as_json: JsonOption = False,
) -> None:
    """Merge a revised plan into a running build, preserving step ids, statuses and manual edits."""
    from scaffold.documents.loader import load_valid_build, locate_current_build, reload_build
    from scaffold.planning.amend.revision import (
        apply_revision,
        preview_revision,
        propose_revision,
        require_seal_to_amend,
    )
    from scaffold.planning.create import prepare_plan
    from scaffold.render.amend import format_amend_preview, format_amend_result

    build = load_valid_build(locate_current_build(build_name), use_cache=False)
    seal = require_seal_to_amend(build)
    draft = prepare_plan(
        build.root,
        source,
        last=use_latest,
        use_model=resolve_use_model(offline, use_model),
        detect=seal.detects_project_gates and not no_detect,
        on_progress=print_progress,
        baseline_files=seal.files,
    )
    proposal = propose_revision(reload_build(build), seal, draft, reason)
    result = preview_revision(proposal)
    if not dry_run:
        print_progress(format_amend_preview(result))
        needs_confirmation = proposal.needs_confirmation and not unattended
        if needs_confirmation:
            require_confirmation("Amend the build?")
        result = apply_revision(proposal, attended=needs_confirmation)
    print_result(
        result, format_amend_result, serialize_amend_result, as_json, ok=result.ok or dry_run
    )
