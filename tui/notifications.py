"""Toast notifications, and the error boundary that turns exceptions into them."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from textual.dom import DOMNode

from scaffold.core.errors import ScaffoldError, convert_os_error
from tui.styled_text import sanitize_text


@contextmanager
def report_errors(node: DOMNode) -> Iterator[None]:
    """Show any exception from the block as a notification, and keep the app running."""
    try:
        yield
    except (ScaffoldError, OSError) as error:
        message = sanitize_text(str(convert_to_scaffold_error(error)))
        node.app.notify(message, severity="error", timeout=8, markup=False)
    except Exception:  # Show the traceback of an unexpected error without exiting the app.
        message = sanitize_text(traceback.format_exc(limit=-2))
        node.app.notify(
            message, title="A bug in scaffold", severity="error", timeout=60, markup=False
        )


def convert_to_scaffold_error(error: ScaffoldError | OSError) -> ScaffoldError:
    return convert_os_error(error) if isinstance(error, OSError) else error


def show_notification(node: DOMNode, message: str) -> None:
    node.app.notify(sanitize_text(message), markup=False, timeout=3)
