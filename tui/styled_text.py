"""Styled text. Text from files and programs passes through here and is never parsed as markup."""

from textual.content import Content

from scaffold.documents.models import RESUME_MARKER
from scaffold.markdown.inline import iter_code_spans
from scaffold.render.style import finalize_text

SUCCESS_STYLE = "$text-success"
WARNING_STYLE = "$text-warning"
ERROR_STYLE = "$text-error"
INFO_STYLE = "$text-primary"
ACCENT_STYLE = "$text-accent"
CODE_STYLE = "$text-secondary"
DIM_STYLE = "$foreground 62%"
FAINT_STYLE = "$foreground 25%"

# `Content` wraps at word boundaries. A `str` is program output, and wraps at the pane's width.
DisplayLine = Content | str
BLANK_LINE = Content("")


def sanitize_text(text: str) -> str:
    """Escape control characters and expand tabs, so the terminal does not interpret `text`."""
    return finalize_text(text).expandtabs(4)


def style_text(text: str, text_style: str = "") -> Content:
    return (
        Content.styled(sanitize_text(text), text_style)
        if text_style
        else Content(sanitize_text(text))
    )


def style_inline_markdown(text: str, text_style: str = "") -> Content:
    """Style `text`, highlighting its code spans and removing their backticks."""
    parts, offset = [], 0
    for start, end, code in iter_code_spans(text):
        parts += [style_text(text[offset:start], text_style), style_text(code, CODE_STYLE)]
        offset = end
    return Content.assemble(*parts, style_text(text[offset:], text_style))


def mask_resume_marker(text: str) -> str:
    """Replace the resume marker in `text`, so that only the banner displays it."""
    return text.replace(RESUME_MARKER, "RESUME HERE")


def style_markdown_lines(markdown: str) -> list[Content]:
    """Style a `markdown` excerpt line by line: headings, list items and code fences."""
    lines, in_fence = [], False
    for line in mask_resume_marker(markdown).split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            in_fence = not in_fence
        elif in_fence:
            lines.append(style_text(f"  {line}", CODE_STYLE))
        elif line.startswith("#"):
            lines.append(style_inline_markdown(line.lstrip("# "), "bold"))
        else:
            lines.append(
                style_inline_markdown(f"• {line[2:]}" if line.startswith(("- ", "* ")) else line)
            )
    return lines


def format_key_hint(key: str, description: str) -> Content:
    return Content.assemble((key, f"bold {ACCENT_STYLE}"), " ", (description, DIM_STYLE))


def format_key_hints(*pairs: tuple[str, str]) -> Content:
    return Content("  ").join(format_key_hint(*pair) for pair in pairs)


def justify_line(left: Content, right: Content, width: int) -> Content:
    """Align `left` and `right` to the edges of `width` cells, truncating `left` if needed."""
    left_width = max(width - right.cell_length - bool(right), 1)
    return Content.assemble(
        left.truncate(left_width, ellipsis=True, pad=True), " " * bool(right), right
    )
