"""Store the vectors of semantic recall.

They take minutes to compute, so they are keyed by the embedded text and kept apart from the keyword
index, which is discarded on every upgrade.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from scaffold.core.errors import ScaffoldError
from scaffold.storage.project import get_checkout_stamp, get_local_directory, prepare_local_path

_LOCK_TIMEOUT_SECONDS = 30
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, path TEXT, vector BLOB);
    CREATE TABLE IF NOT EXISTS model (id INTEGER PRIMARY KEY, directory TEXT);
"""


def has_vector_store(root: Path) -> bool:
    """Return whether `recall --index` has run in this checkout."""
    try:
        return (get_local_directory(root) / _get_store_name(root)).is_file()
    except OSError:
        return False


@contextmanager
def open_vector_store(root: Path) -> Iterator["VectorStore"]:
    """Open or create the store. Raise ScaffoldError if it is damaged or unwritable."""
    prepare_local_path(root, "recall")  # Creates the local directory, which the name depends on.
    path = prepare_local_path(root, _get_store_name(root))
    try:
        with closing(
            sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS, isolation_level=None)
        ) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
            yield VectorStore(connection)
    except sqlite3.DatabaseError as error:
        fix = f"Delete {path} and run `scaffold recall --index`."
        raise ScaffoldError(f"The semantic index is unusable: {error}.", fix=fix) from error


def _get_store_name(root: Path) -> str:
    """Include the checkout's stamp, so that a store that came with a clone is never opened."""
    return f"vectors-{get_checkout_stamp(root)}.sqlite"


class VectorStore:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def get_model_directory(self) -> Path:
        row = self._connection.execute("SELECT directory FROM model").fetchone()
        if not row:
            raise ScaffoldError(
                "The semantic index is empty.", fix="Run `scaffold recall --index`."
            )
        return Path(row[0])

    def set_model_directory(self, directory: Path) -> None:
        self._connection.execute("REPLACE INTO model VALUES (1, ?)", (str(directory),))

    def read_vectors(self) -> dict[bytes, bytes]:
        return dict(self._connection.execute("SELECT key, vector FROM vectors"))

    def add_vector(self, key: bytes, path: str, vector: bytes) -> None:
        """Commit one vector, so that an interrupted run resumes where it stopped."""
        self._connection.execute("REPLACE INTO vectors VALUES (?, ?, ?)", (key, path, vector))

    def remove_vectors(self, is_obsolete: Callable[[bytes, str], bool]) -> None:
        """Remove the vectors for whose key and file path `is_obsolete` returns True."""
        rows = self._connection.execute("SELECT key, path FROM vectors").fetchall()
        obsolete_keys = [(key,) for key, path in rows if is_obsolete(key, path)]
        self._connection.executemany("DELETE FROM vectors WHERE key = ?", obsolete_keys)
