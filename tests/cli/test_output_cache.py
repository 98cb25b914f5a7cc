"""The cached output of `status` and `next` is invalidated by every relevant change."""

import shutil
import time

import pytest

from scaffold.memory.initialize import init_memory
from scaffold.progress.gate_runner import run_selected_gates
from scaffold.storage.project import get_local_directory

INVALIDATING_CHANGES = {
    "a planned file": lambda b: b.write_file("billing/money.py", "X = 1\n"),
    "a planned file, at the same size": lambda b: b.replace_in_file(
        "README.md", "billing", "BILLING"
    ),
    "a tick": lambda b: b.set_status_by_hand("1.1"),
    "a gate": lambda b: b.edit_document("CHECKLIST", "`OK`", "`KO`"),
    "the seal": lambda b: b.replace_in_file(".scaffold/demo/seal.json", '"OK"', '"KO"'),
    "evidence": lambda b: run_selected_gates(b.build),
    "closing": lambda b: b.run_scaffold("close", "--abandon", "--reason", "Not needed."),
    "a second build": lambda b: shutil.copytree(b.root / "plans", b.root / "docs"),
    "settings": lambda b: b.write_file("scaffold.toml", "[wrong]\n"),
    "a lesson": lambda b: b.write_file("memory/lessons.md", "- [2027-01-01] money.py: no floats\n"),
}


@pytest.mark.parametrize("change", INVALIDATING_CHANGES)
def test_change_invalidates_cached_next_output(billing, change):
    init_memory(billing.root)
    billing.run_scaffold("next")  # The first search of memory writes its index.
    time.sleep(0.05)
    original_output = billing.run_scaffold("next").stdout
    assert any(get_local_directory(billing.root).glob("answers/next-text*"))
    assert billing.run_scaffold("next").stdout == original_output

    INVALIDATING_CHANGES[change](billing)

    assert billing.run_scaffold("next", expected_status=None).stdout != original_output


def test_edit_to_symlink_target_invalidates_cached_status(billing):
    progress_path = billing.root / billing.get_document_path("PROGRESS")
    progress_path.symlink_to(progress_path.rename(billing.root.parent / "kept.md"))
    time.sleep(0.05)
    original_output = billing.run_scaffold("status").stdout
    billing.set_status_by_hand("1.1", "[!]")
    assert billing.run_scaffold("status").stdout != original_output
