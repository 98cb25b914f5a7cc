"""Text output of `recall`."""

from scaffold.core.text import format_list, pluralize
from scaffold.memory.recall.models import Passage, RecallPage, SemanticIndexResult, SkippedPath
from scaffold.render import style
from scaffold.render.style import format_next_command, indent_lines

_MAX_SKIPPED_FILES = 5
_APPROXIMATE_LABEL = "Approximate: few words match, so these passages are the closest in meaning."


def format_recall_page(result: RecallPage) -> str:
    footer_lines = [
        *_format_warnings(result),
        _format_statistics(result),
        _format_next_action(result),
    ]
    labels = [style.yellow(_APPROXIMATE_LABEL)] if result.is_approximate else []
    return "\n\n".join([*labels, *map(format_passage, result.results), "\n".join(footer_lines)])


def format_passage(passage: Passage) -> str:
    heading = [style.bold(f"{passage.path}:{passage.line}")]
    if passage.date:
        heading.append(style.dim(passage.date))
    if passage.superseded:
        heading.append(style.yellow(passage.status or "superseded"))
    elif passage.status:
        heading.append(style.dim(passage.status))
    text = "\n".join(line.rstrip() for line in passage.text.split("\n") if line.strip())
    return f"{'  '.join(heading)}\n{indent_lines(text)}"


def format_semantic_index(result: SemanticIndexResult) -> str:
    summary = (
        f"Indexed {pluralize(result.span_count, 'passage')} ({result.embedded_count:,} new) "
        f"in {pluralize(result.file_count, 'file')} with {result.model_name}."
    )
    next_action = format_next_command("scaffold recall QUERY", "ask in your own words")
    return "\n".join([*map(style.yellow, _format_skipped(result.skipped)), summary, next_action])


def _format_skipped(skipped: list[SkippedPath]) -> list[str]:
    lines = [f"Skipped {path}: {reason}" for path, reason in skipped[:_MAX_SKIPPED_FILES]]
    if omitted_count := len(skipped[_MAX_SKIPPED_FILES:]):
        lines.append(f"Skipped {omitted_count:,} more; --json lists them.")
    return lines


def _format_warnings(result: RecallPage) -> list[str]:
    lines = _format_skipped(result.skipped)
    if result.semantic_warning:
        lines.append(result.semantic_warning)
    if result.results and result.unmatched_words:
        lines.append(f"Found nowhere: {format_list(result.unmatched_words)}.")
    return [style.yellow(line) for line in lines]


def _format_statistics(result: RecallPage) -> str:
    if not result.files_searched:
        return (
            "There is nothing to search: no session docs, memory files, builds or notes were found."
        )
    files_text = pluralize(result.files_searched, "file")
    if not result.results:
        return f"Nothing matches in {files_text}."
    passages_text = pluralize(len(result.results), "passage")
    words_text = pluralize(result.words_searched, "word")
    return style.dim(
        f"Condensed {words_text} in {files_text} to {result.words_shown:,} in {passages_text}."
    )


def _format_next_action(result: RecallPage) -> str:
    if not result.files_searched:
        return format_next_command(
            "scaffold recall QUERY --in DIR", "search any directory of markdown"
        )
    if not result.results:
        return format_next_command("scaffold recall QUERY", "try other words")
    return format_next_command("scaffold recall QUERY --in PATH", "more from one file or directory")
