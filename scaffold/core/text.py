"""Format counts, lists and truncated text for messages."""

from collections.abc import Sequence


def pluralize(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, with a plural `s` unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], max_count: int = 6) -> str:
    """Return `a, b and c`, or `a, b and 9 more` if there are over `max_count` items."""
    visible_items = (
        [*items[: max_count - 1], f"{len(items) - max_count + 1} more"]
        if len(items) > max_count
        else items
    )
    return (
        f"{', '.join(visible_items[:-1])} and {visible_items[-1]}"
        if len(visible_items) > 1
        else "".join(visible_items)
    )


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1].rstrip()}…"
