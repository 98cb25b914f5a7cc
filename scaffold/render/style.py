"""Text styles and layout helpers for the renderers, which return text and never print.

Styled text contains private-use characters, which `finalize_text` converts to ANSI codes or
removes. Any control character at that point is from untrusted input, and is escaped.
"""

from collections.abc import Callable

_SGR_CODES = ("0", "1", "2", "31", "32", "33", "36")
_STYLE_MARKERS = [chr(0x10FF00 + position) for position in range(len(_SGR_CODES))]
_ANSI_BY_MARKER = {
    ord(mark): f"\x1b[{code}m" for mark, code in zip(_STYLE_MARKERS, _SGR_CODES, strict=True)
}
_CONTROL_ESCAPES = {
    code: f"\\x{code:02x}" for code in (*range(9), *range(11, 32), *range(127, 160))
}


def _make_style(sgr_code: str) -> Callable[[object], str]:
    marker = _STYLE_MARKERS[_SGR_CODES.index(sgr_code)]
    return lambda text: f"{marker}{text}{_STYLE_MARKERS[0]}"


bold = _make_style("1")
dim = _make_style("2")
red = _make_style("31")
green = _make_style("32")
yellow = _make_style("33")
cyan = _make_style("36")


def finalize_text(text: str, *, use_color: bool = False) -> str:
    """Escape control characters; convert style markers to ANSI if `use_color`, else drop them."""
    marker_table = _ANSI_BY_MARKER if use_color else dict.fromkeys(_ANSI_BY_MARKER)
    translated = text.replace("\r\n", "\n").translate(_CONTROL_ESCAPES | marker_table)
    return translated.encode(errors="backslashreplace").decode()


def format_next_command(command: str, hint: str = "") -> str:
    """Format the `Next:` line that ends every command's output."""
    return f"Next: {cyan(command)}" + (f"  {dim(f'({hint})')}" if hint else "")


def indent_lines(text: str, prefix: str = "    ") -> str:
    return "\n".join(prefix + line if line else line for line in text.split("\n"))


def join_paragraphs(*parts: str | None) -> str:
    """Join the non-empty `parts` with blank lines."""
    return "\n\n".join(filter(None, parts))
