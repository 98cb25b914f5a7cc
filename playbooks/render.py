"""Render the bundled Jinja templates. A project can override each with a file of the same name."""

from collections.abc import Callable
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


class PlaybookError(Exception):
    """A template could not be loaded or rendered."""


class PlaybookRenderer:
    def __init__(self, override_directory: Path, **filters: Callable[..., object]) -> None:
        # Sandboxed, because overrides in a cloned project are untrusted.
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader([override_directory, TEMPLATE_DIRECTORY], encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._environment.filters.update(filters)

    def render_template(self, template_name: str, /, **values: object) -> str:
        try:
            return self._environment.get_template(template_name).render(values)
        except (TemplateError, UnicodeDecodeError) as error:
            raise PlaybookError(str(error)) from error
