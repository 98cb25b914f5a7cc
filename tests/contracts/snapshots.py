"""Comparison of a public interface with its committed snapshot.

After an intended change, run `pytest tests/contracts` with `UPDATE_SNAPSHOTS=1` and review the
diff. A removed line breaks programs that depend on it.
"""

import os
from pathlib import Path

SNAPSHOT_DIRECTORY = Path(__file__).with_name("snapshot_data")
# Read at import time, because the `home` fixture clears the environment.
_SHOULD_UPDATE = os.environ.get("UPDATE_SNAPSHOTS") == "1"


def assert_matches_snapshot(name, lines):
    """Assert that `lines`, sorted and deduplicated, equal the snapshot file `name`.txt."""
    path = SNAPSHOT_DIRECTORY / f"{name}.txt"
    actual = sorted(set(lines))
    if _SHOULD_UPDATE:
        path.write_text("".join(f"{line}\n" for line in actual))
    expected = path.read_text().splitlines()
    removed, added = sorted({*expected} - {*actual}), sorted({*actual} - {*expected})
    assert not (removed or added), (
        f"{path.name}: removed {removed}, added {added}. If intended, set UPDATE_SNAPSHOTS=1."
    )
