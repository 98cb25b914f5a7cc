"""Formatting of the timestamps and durations that the TUI displays."""

import time


def format_time_of_day(timestamp: float | None = None) -> str:
    """Format `timestamp` (default: now) as HH:MM, or as MM-DD if it is not today."""
    local_time = time.localtime(timestamp)
    return time.strftime("%H:%M" if local_time[:3] == time.localtime()[:3] else "%m-%d", local_time)


def format_age(timestamp: float) -> str:
    seconds = time.time() - timestamp
    for unit_seconds, unit in ((86_400, "d"), (3_600, "h"), (60, "m")):
        if seconds >= unit_seconds:
            return f"{seconds // unit_seconds:.0f}{unit} ago"
    return "just now"


def format_elapsed_time(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 60 else f"{seconds // 60:.0f}m {int(seconds % 60)}s"
