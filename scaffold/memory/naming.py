"""Generate ids, slugs and unique file names."""

import hashlib
import os
import re
import unicodedata
from itertools import count
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.storage.files import create_file, lock_directory

_MAX_SLUG_BYTES = 80


def make_slug(name: str, field_name: str) -> str:
    characters = (
        character if unicodedata.category(character)[0] in "LMN" or character == "_" else " "
        for character in re.sub("['’]", "", unicodedata.normalize("NFC", name.lower()))
    )
    hyphenated = "-".join("".join(characters).split())
    if not hyphenated:
        raise ScaffoldError(
            f"The {field_name} {name!r} has no letter or digit.",
            fix=f"Use at least one in the {field_name}.",
        )
    return hyphenated.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").rstrip("-")


def make_short_id(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def create_numbered_file(directory: Path, stem: str, text: str) -> Path:
    """Write `text` to the first unused path of `stem.md`, `stem-2.md`, `stem-3.md` and so on."""
    directory.mkdir(parents=True, exist_ok=True)
    with lock_directory(directory):
        paths = (
            directory / f"{stem}{f'-{number}' if number > 1 else ''}.md" for number in count(1)
        )
        path = next(path for path in paths if not os.path.lexists(path))
        create_file(path, text)
    return path
