"""Text output of `memory init` and `flush`."""

from collections.abc import Sequence

from scaffold.core.text import format_list, truncate_text
from scaffold.markdown.inline import collapse_whitespace
from scaffold.memory.entry_changes import AppliedChange
from scaffold.memory.flush import FlushResult
from scaffold.memory.health import HealthWarning
from scaffold.memory.initialize import MemoryInitResult
from scaffold.render import style
from scaffold.render.style import format_next_command, join_paragraphs

_MAX_PREVIEW_LENGTH = 110
_MAX_PROPOSALS = 8
_NO_SUMMARY_NOTICE = (
    "There was no summary and no model to write one. Only the changed files were logged, and "
    "corrections picked out by their wording."
)


def format_memory_init(result: MemoryInitResult) -> str:
    lines = [
        f"Memory is in {'the project root' if result.directory == '.' else f'{result.directory}/'}."
    ]
    for verb, paths in (
        ("Created", result.created_paths),
        ("Kept as they were:", result.existing_paths),
    ):
        names = [path.rpartition("/")[2] for path in paths]
        lines += [f"{verb} {format_list(names, 10)}."] * bool(names)
    lines.append(f"Agents are pointed to its rules from {format_list(result.instruction_files)}.")
    return "\n".join([*lines, format_next_command("scaffold init", "installs the memory skills")])


def format_flush_result(result: FlushResult) -> str:
    log_line = (
        f"{'Already logged' if result.is_rerun else 'Logged'} at {result.log_path}:{result.line}"
    )
    closed_line = (
        f"\nClosed {result.doc_path}"
        if result.doc_path and result.summary_author != "nobody"
        else ""
    )
    author_notices = {"model": "\nA model wrote the summary.", "nobody": f"\n{_NO_SUMMARY_NOTICE}"}
    return join_paragraphs(
        log_line + closed_line + author_notices.get(result.summary_author, ""),
        format_memory_changes(result.applied_changes),
        _format_unfiled_items(result),
        _format_correction_candidates(result),
        _format_proposals(result),
        _format_thread_health(result.health_warnings),
        result.closing_steps and f"{style.bold('Closing steps')}\n{result.closing_steps}",
        _format_next_action(result),
    )


def format_memory_changes(changes: Sequence[AppliedChange]) -> str:
    locations = [f"{change.path}:{change.line}" for change in changes]
    width = max(map(len, locations), default=0)
    return "\n".join(
        "  "
        f"{(style.dim if change.outcome == 'unchanged' else style.green)(change.outcome.ljust(9))}"
        f"  {location.ljust(width)}  {format_entry_preview(change.text)}"
        for change, location in zip(changes, locations, strict=True)
    )


def format_entry_preview(text: str) -> str:
    """Return `text` as one truncated line, without its nested list items."""
    return truncate_text(collapse_whitespace(text.split("\n- ")[0]), _MAX_PREVIEW_LENGTH)


def _format_unfiled_items(result: FlushResult) -> str:
    return "\n".join(
        f"{style.red('error:')} {unfiled.reason}\n  Kept in {result.log_path}: "
        f"{format_entry_preview(unfiled.item)}"
        for unfiled in result.unfiled_items
    )


def _format_correction_candidates(result: FlushResult) -> str:
    lines = [
        f"  {format_entry_preview(candidate.text)} {style.dim(f'(line {candidate.line})')}"
        for candidate in result.correction_candidates
    ]
    hint = style.dim(" (to keep one, state it as a rule under ## Corrections and flush again)")
    return (
        "\n".join([style.bold("Possible corrections, not filed") + hint, *lines]) if lines else ""
    )


def _format_proposals(result: FlushResult) -> str:
    lines = [
        f"  {proposal.id}  → {proposal.destination}: {format_entry_preview(proposal.text)}"
        for proposal in result.build_proposals[-_MAX_PROPOSALS:]
    ]
    if omitted_count := len(result.build_proposals) - len(lines):
        lines.append(f"  and {omitted_count} more")
    hint = style.dim(" (scaffold reflect approve ID keeps one)")
    return "\n".join([style.bold("Offered by the build") + hint, *lines]) if lines else ""


def _format_thread_health(warnings: list[HealthWarning]) -> str:
    lines = list(map(_format_health_warning, warnings))
    return "\n".join([style.bold("Thread health"), *lines]) if lines else "Threads are healthy."


def _format_health_warning(warning: HealthWarning) -> str:
    message = f"  {style.yellow(warning.message.capitalize())}"
    if not warning.line:
        return message
    location = style.dim(f"({warning.path}:{warning.line})")
    return f"{message}: {format_entry_preview(warning.text)} {location}"


def _format_next_action(result: FlushResult) -> str:
    if result.unfiled_items:
        return format_next_command("scaffold reflect", "or correct the item, and flush again")
    if result.summary_author == "nobody":
        return format_next_command("scaffold flush FILE", "with a summary")
    return format_next_command("scaffold boot", "in the next session")
