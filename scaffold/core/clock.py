"""The local time, which `SCAFFOLD_NOW` can override."""

import os
from datetime import date, datetime

from scaffold.core.errors import ScaffoldError

_OVERRIDE_VARIABLE = "SCAFFOLD_NOW"


def get_local_time() -> datetime:
    """Return the local time, or `SCAFFOLD_NOW` if set (used to backdate work)."""
    override = os.environ.get(_OVERRIDE_VARIABLE)
    if not override:
        return datetime.now()
    try:
        return datetime.fromisoformat(override).astimezone().replace(tzinfo=None)
    except ValueError:
        fix = f"Set {_OVERRIDE_VARIABLE} to a time such as 2027-06-09T14:30, or unset it."
        raise ScaffoldError(
            f"{_OVERRIDE_VARIABLE} is {override!r}, which is not an ISO 8601 time.", fix=fix
        ) from None


def get_local_date() -> date:
    return get_local_time().date()
