"""Query the full-text index for matching chunks."""

import math
import sqlite3
from collections.abc import Iterator

from scaffold.memory.recall.chunks import Chunk
from scaffold.memory.recall.file_scan import FileScan
from scaffold.memory.recall.indexer import (
    CHUNK_INDEX_BITS,
    get_chunk_id_range,
    parse_chunk_row,
    sync_index,
)
from scaffold.memory.recall.models import SkippedPath


def compute_idf(match_count: int, total_count: int) -> float:
    """Return BM25's inverse document frequency, in the variant that is always positive."""
    return math.log(1 + (total_count - match_count + 0.5) / (match_count + 0.5))


class SearchIndex:
    """A consistent view of the index, restricted to the scanned files."""

    def __init__(
        self, connection: sqlite3.Connection, scan: FileScan, *, is_full_scan: bool
    ) -> None:
        self._connection = connection
        self._file_scope, self._chunk_scope = self._build_scope_conditions(
            sync_index(connection, scan, is_full_scan=is_full_scan)
        )
        from_clause = f"FROM files WHERE {self._file_scope}"
        totals_sql = f"SELECT count(*) - count(problem), total(parts), total(words) {from_clause}"
        self.file_count, self.chunk_count, self.word_count = map(
            int, connection.execute(totals_sql).fetchone()
        )
        error_rows = connection.execute(
            f"SELECT path, problem {from_clause} AND problem IS NOT NULL"
        )
        self.skipped = sorted({*scan.skipped, *map(SkippedPath._make, error_rows)})

    def count_matches(self, expression: str) -> int:
        return int(self._select_matches("count(*)", expression).fetchone()[0])

    def find_chunk_ids(self, expression: str) -> list[int]:
        return [chunk_id for (chunk_id,) in self._select_matches("rowid", expression)]

    def iter_top_chunks(self, expression: str, max_count: int) -> Iterator[tuple[str, Chunk]]:
        """Yield up to `max_count` paths and chunks in BM25 order."""
        order = f"ORDER BY bm25(terms), rowid DESC LIMIT {max_count}"
        return (
            self.get_chunk(chunk_id)
            for (chunk_id,) in self._select_matches("rowid", expression, order).fetchall()
        )

    def get_chunk(self, chunk_id: int) -> tuple[str, Chunk]:
        """Return the file path and chunk for `chunk_id`."""
        sql = "SELECT parts.*, path FROM parts, files WHERE parts.id = ? AND files.id = ?"
        row = self._connection.execute(sql, (chunk_id, chunk_id >> CHUNK_INDEX_BITS)).fetchone()
        if row is None:
            raise sqlite3.DatabaseError(f"Chunk {chunk_id} is missing from the index.")
        return row[-1], parse_chunk_row(row)

    def list_chunks(self) -> list[tuple[str, Chunk]]:
        """Return every chunk with its file path."""
        sql = (
            f"SELECT parts.*, path FROM parts JOIN (SELECT id, path FROM files"
            f" WHERE {self._file_scope}) AS scoped ON scoped.id = parts.id >> {CHUNK_INDEX_BITS}"
        )
        return [(row[-1], parse_chunk_row(row)) for row in self._connection.execute(sql)]

    def _select_matches(self, columns: str, expression: str, order: str = "") -> sqlite3.Cursor:
        sql = f"SELECT {columns} FROM terms WHERE terms MATCH ? AND {self._chunk_scope} {order}"
        return self._connection.execute(sql, (expression,))

    def _build_scope_conditions(self, file_ids: list[int] | None) -> tuple[str, str]:
        """Return SQL conditions that restrict files and chunks to `file_ids`."""
        if file_ids is None:
            return "1", "1"
        first, last = min(file_ids), max(file_ids)
        span = "rowid BETWEEN {} AND {}".format(*get_chunk_id_range(first, last))
        if len(file_ids) == last - first + 1:
            return f"id BETWEEN {first} AND {last}", span
        self._connection.execute("CREATE TEMP TABLE scope (id INTEGER PRIMARY KEY)")
        self._connection.executemany("INSERT INTO scope VALUES (?)", zip(file_ids))
        return "id IN scope", f"{span} AND rowid >> {CHUNK_INDEX_BITS} IN scope"
