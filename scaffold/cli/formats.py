"""The `--format` option of `audit` and `verify`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from scaffold.cli.output import print_result, print_stdout, treat_closed_builds_as_success
from scaffold.core.errors import NoOpenBuildError

if TYPE_CHECKING:
    from scaffold.progress.gate_runner import GateObserver
    from scaffold.render.reports.models import Report

ResultT = TypeVar("ResultT")


class OutputFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    JUNIT = "junit"
    GITHUB = "github"


FormatOption = Annotated[
    OutputFormat | None,
    typer.Option("--format", case_sensitive=False, help="How to print the report."),
]


def resolve_output_format(requested_format: OutputFormat | None, as_json: bool) -> OutputFormat:
    """Combine `--format` and `--json`. Raise `BadParameter` if they conflict."""
    if as_json and requested_format not in (None, OutputFormat.JSON):
        raise typer.BadParameter(f"Choose either --json or --format {requested_format}.")
    return requested_format or (OutputFormat.JSON if as_json else OutputFormat.TEXT)


def observe_gates_for_format(
    output_format: OutputFormat,
) -> AbstractContextManager["GateObserver | None"]:
    """Return a context manager that shows gate progress, except in the GitHub format.

    GitHub also parses workflow commands on stderr, so gate output must not be written there.
    """
    from scaffold.cli.progress import show_gate_progress

    return nullcontext() if output_format is OutputFormat.GITHUB else show_gate_progress()


def print_report(
    result: ResultT,
    output_format: OutputFormat,
    format_text: Callable[[ResultT], str],
    serialize: Callable[[ResultT], object],
    build_report: Callable[[ResultT], "Report"],
    *,
    ok: bool,
) -> None:
    """Print `result` in `output_format`, and exit with status 1 unless `ok`."""
    from scaffold.render.reports.models import redact_result

    if output_format is OutputFormat.JSON:
        print_result(redact_result(result), format_text, serialize, True, ok=ok)
    elif output_format is OutputFormat.TEXT:
        print_result(result, format_text, serialize, False, ok=ok)
    else:
        report_text = _get_report_formatter(output_format)(build_report(result))
        print_result(result, lambda _: report_text, serialize, False, ok=ok)


@contextmanager
def report_closed_builds_as_success(command: str, output_format: OutputFormat) -> Iterator[None]:
    """Catch the error raised when every build is closed, and print a passing report."""
    with treat_closed_builds_as_success(output_format is OutputFormat.JSON):
        try:
            yield
        except NoOpenBuildError as error:
            if output_format in (OutputFormat.TEXT, OutputFormat.JSON):
                raise
            from scaffold.render.reports.models import Report, sanitize_result

            report = sanitize_result(Report(command, True, error.message))
            print_stdout(_get_report_formatter(output_format)(report))


def _get_report_formatter(output_format: OutputFormat) -> Callable[["Report"], str]:
    from scaffold.render.reports.github import format_github_report
    from scaffold.render.reports.junit import format_junit_report
    from scaffold.render.reports.markdown import format_markdown_report
    from scaffold.storage.git import query_git
    from scaffold.storage.project import find_project_root

    if output_format is OutputFormat.GITHUB:
        path_prefix = query_git(find_project_root(), "rev-parse", "--show-prefix") or ""
        return lambda report: format_github_report(report, path_prefix)
    return format_junit_report if output_format is OutputFormat.JUNIT else format_markdown_report
