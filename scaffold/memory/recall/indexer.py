"""Define the index schema and synchronize the index with the files on disk."""

import re
import sqlite3

from scaffold.core.errors import ScaffoldError
from scaffold.memory.recall.chunks import (
    COMMENT_LINE_PATTERN,
    Chunk,
    get_chunk_title,
    split_into_chunks,
)
from scaffold.memory.recall.dates import make_date_token
from scaffold.memory.recall.file_scan import UNSTABLE_STAMP, FileScan
from scaffold.memory.recall.tokenizer import FTS_TOKENIZER, count_words, prepare_search_text
from scaffold.storage.files import read_text_file

# A chunk id packs the file id and the chunk's index, so scoping a match needs no join.
CHUNK_INDEX_BITS = 24
_SCHEMA = (
    "CREATE TABLE files"
    " (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp INT, parts INT, words INT, problem TEXT)",
    "CREATE TABLE parts (id INTEGER PRIMARY KEY,"
    " line INT, text TEXT, date TEXT, superseded INT, is_entry INT, status TEXT)",
    f"CREATE VIRTUAL TABLE terms USING fts5(words, content='', tokenize='{FTS_TOKENIZER}')",
    "INSERT INTO terms (terms, rank) VALUES ('hashsize', 16000000)",
    "PRAGMA user_version = 1",
)


def sync_index(
    connection: sqlite3.Connection, scan: FileScan, *, is_full_scan: bool
) -> list[int] | None:
    """Update the index; return the ids of the scanned files, or None if it has no others.

    If `is_full_scan`, other files are removed. Writers are blocked until `connection` is closed.
    """
    connection.execute("BEGIN")
    if _has_schema(connection):
        if scan.directories and _is_index_current(connection, scan):
            return None
        current_ids, outdated_ids = _compare_stamps(connection, scan, is_full_scan)
        if not outdated_ids and len(current_ids) == len(scan.stamps):
            return list(current_ids.values())
    connection.execute("COMMIT")
    connection.execute("BEGIN IMMEDIATE")
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    file_ids = _update_index(connection, scan, is_full_scan)
    connection.execute("COMMIT")
    return None if is_full_scan else file_ids


def get_chunk_id_range(first_file_id: int, last_file_id: int) -> tuple[int, int]:
    return first_file_id << CHUNK_INDEX_BITS, ((last_file_id + 1) << CHUNK_INDEX_BITS) - 1


def parse_chunk_row(row: tuple[int, int, str, str | None, int, int, str | None]) -> Chunk:
    return Chunk(row[1], row[2], row[3], bool(row[4]), bool(row[5]), row[6])


def _has_schema(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0])


def _is_index_current(connection: sqlite3.Connection, scan: FileScan) -> bool:
    """Compare the file count and stamp sum, which avoids fetching a row per file."""
    stamps = scan.stamps.values()
    indexed_totals = connection.execute("SELECT count(*), sum(stamp) FROM files").fetchone()
    return indexed_totals == (len(stamps), sum(stamps)) and UNSTABLE_STAMP not in stamps


def _compare_stamps(
    connection: sqlite3.Connection, scan: FileScan, is_full_scan: bool
) -> tuple[dict[str, int], dict[str, int]]:
    """Return the ids by path of the unchanged files and of the outdated files."""
    select = "SELECT id, path, stamp FROM files"
    if is_full_scan or scan.directories:
        rows = connection.execute(select).fetchall()
    else:
        cursors = (connection.execute(f"{select} WHERE path = ?", (path,)) for path in scan.stamps)
        rows = [row for cursor in cursors for row in cursor]
    current_ids, outdated_ids, directories = {}, {}, tuple(scan.directories)
    for file_id, path, stamp in rows:
        if scan.stamps.get(path) == stamp != UNSTABLE_STAMP:
            current_ids[path] = file_id
        elif is_full_scan or path in scan.stamps or path.startswith(directories):
            outdated_ids[path] = file_id
    return current_ids, outdated_ids


def _update_index(connection: sqlite3.Connection, scan: FileScan, is_full_scan: bool) -> list[int]:
    for statement in () if _has_schema(connection) else _SCHEMA:
        connection.execute(statement)
    current_ids, outdated_ids = _compare_stamps(connection, scan, is_full_scan)
    for path, file_id in outdated_ids.items():
        _remove_file(connection, path, file_id)
    new_paths = sorted(scan.stamps.keys() - current_ids.keys())
    return [*current_ids.values(), *(_add_file(connection, scan, path) for path in new_paths)]


def _remove_file(connection: sqlite3.Connection, path: str, file_id: int) -> None:
    """Remove a file. A contentless FTS table needs the original text to delete a row."""
    id_range = get_chunk_id_range(file_id, file_id)
    for row in connection.execute(
        "SELECT * FROM parts WHERE id BETWEEN ? AND ?", id_range
    ).fetchall():
        delete_sql = "INSERT INTO terms (terms, rowid, words) VALUES ('delete', ?, ?)"
        connection.execute(delete_sql, (row[0], _build_index_text(path, parse_chunk_row(row))))
    connection.execute("DELETE FROM parts WHERE id BETWEEN ? AND ?", id_range)
    connection.execute("DELETE FROM files WHERE id = ?", (file_id,))


def _add_file(connection: sqlite3.Connection, scan: FileScan, path: str) -> int:
    chunks, stamp, error_message = _read_chunks(scan, path)
    word_count = sum(count_words(chunk.text) for chunk in chunks)
    row = (path, stamp, len(chunks), word_count, error_message)
    file_id = (
        connection.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid or 0
    )
    for chunk_id, chunk in enumerate(chunks, file_id << CHUNK_INDEX_BITS):
        connection.execute("INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)", (chunk_id, *chunk))
        insert_sql = "INSERT INTO terms (rowid, words) VALUES (?, ?)"
        connection.execute(insert_sql, (chunk_id, _build_index_text(path, chunk)))
    return file_id


def _read_chunks(scan: FileScan, path: str) -> tuple[list[Chunk], int, str | None]:
    """Return a file's chunks, stamp and error. After an OSError the stamp forces a retry."""
    try:
        return split_into_chunks(path, read_text_file(scan.root / path)), scan.stamps[path], None
    except ScaffoldError as error:
        return [], scan.stamps[path], f"{error.message} {error.fix}"
    except OSError as error:
        return [], UNSTABLE_STAMP, f"{error.strerror}."


def _build_index_text(path: str, chunk: Chunk) -> str:
    date_token = make_date_token(chunk.date) if chunk.date else ""
    text = (
        re.sub(f"(?m)^{COMMENT_LINE_PATTERN}", "", chunk.text)
        if "<!--" in chunk.text
        else chunk.text
    )
    return prepare_search_text(f"{text}\n{get_chunk_title(path, chunk)} {date_token}")
