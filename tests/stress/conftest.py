import pytest

from scaffold.memory.initialize import init_memory
from tests.stress.support import run_forked

SUMMARY = """\
## Summary
Refunds work.

## Decisions
- Round down

## Discoveries
- The gateway is slow

## Extract Queue
- → lessons: Keep money in cents
- → threads: Disputes
"""


@pytest.fixture
def populated_project(billing, monkeypatch):
    """A build whose first phase is ready to record, with memory, a session and a vault."""
    monkeypatch.setenv("SCAFFOLD_NOW", "2027-06-09T09:30")
    monkeypatch.setenv("SCAFFOLD_SESSION", "one")
    init_memory(billing.root)
    billing.write_file("summary.md", SUMMARY)
    billing.write_file("vault/README.md", "Notes\n")
    plan = billing.read_file("plan.md")
    billing.write_file("revised.md", f"{plan}\n## Phase 4: Tax\n\n- Create `billing/tax.py`\n")
    run_forked(billing.root, "session", "new", "Refunds")
    billing.implement_phase(1)
    return billing
