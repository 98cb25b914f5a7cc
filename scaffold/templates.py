"""Render the `playbooks` templates with a project's overrides and the markdown filters."""

from functools import cache
from pathlib import Path

from playbooks.render import PlaybookError, PlaybookRenderer
from scaffold.core.errors import ScaffoldError
from scaffold.markdown.inline import (
    collapse_whitespace,
    escape_table_cell,
    format_code_fence,
    format_code_span,
)
from scaffold.storage.project import get_template_override_directory


def render_template(root: Path, template_name: str, /, **values: object) -> str:
    """Render `template_name` with `values`, preferring the override in the project at `root`."""
    try:
        return _create_renderer(root).render_template(template_name, **values)
    except PlaybookError as error:
        raise ScaffoldError(
            f"The template cannot be rendered: {error}.",
            fix="Correct it, or remove it to use the built-in one.",
            path=get_template_override_directory(root) / template_name,
        ) from None


@cache
def _create_renderer(root: Path) -> PlaybookRenderer:
    return PlaybookRenderer(
        get_template_override_directory(root),
        code=format_code_span,
        cell=escape_table_cell,
        fence=format_code_fence,
        one_line=collapse_whitespace,
    )
