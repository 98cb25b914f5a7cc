"""What adapters share to make a function return a trivial value of its type at once.

The original body stays behind the inserted code, so that no import, parameter or variable becomes
unused and a strict compiler still accepts the file.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple


class Insertion(NamedTuple):
    offset: int  # In characters, from the start of the source.
    text: str


def find_trivial_value(values: Mapping[str, str], type_text: str, default: str) -> str:
    """Return the value whose pattern in `values` matches `type_text`, or `default`."""
    type_text = " ".join(type_text.split())
    matches = (value for pattern, value in values.items() if re.fullmatch(pattern, type_text))
    return next(matches, default)
