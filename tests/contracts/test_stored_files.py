"""Files that a release stored open completely and keep their meaning.

`data/release_1` is a project as format version 1 wrote it. Never regenerate or edit it. A leading
dot in a path is stored as `dot_`, so that git and coding agents treat those files as plain data.
"""

import json
from pathlib import Path

import pytest

from gates.models import GateSpec
from scaffold.documents.loader import find_build_locations, load_valid_build, select_build_location
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.reflect.proposals import load_proposal_store, save_proposal_store
from scaffold.memory.sessions.ownership import load_claims, save_claim
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.run_history import update_run_history
from scaffold.progress.seal.diff import find_seal_violations
from scaffold.progress.seal.model import read_seal, serialize_seal
from scaffold.progress.signoffs import has_valid_signoff
from scaffold.progress.typecheck_baseline import read_typecheck_baselines

RELEASE_DIRECTORY = Path(__file__).parent / "data/release_1"
SEAL_PATH = ".scaffold/invoices/seal.json"
SESSION_PATH = "sessions/2027/01-January/04-Mon_invoice-totals.md"


@pytest.fixture
def released_project(project, monkeypatch):
    monkeypatch.setenv("SCAFFOLD_NOW", "2027-01-05T09:30")
    monkeypatch.setenv("SCAFFOLD_SESSION", "first")
    for path in filter(Path.is_file, RELEASE_DIRECTORY.rglob("*")):
        relative_path = str(path.relative_to(RELEASE_DIRECTORY))
        project.write_file(relative_path.replace("dot_", "."), path.read_bytes())
    project.write_file(".scaffold/.local/.gitignore", "*\n")
    return project


@pytest.fixture
def released_build(released_project):
    return load_valid_build(select_build_location(released_project.root, "invoices"))


def test_seal_is_serialized_to_the_stored_text(released_project, released_build):
    assert serialize_seal(read_seal(released_build)) == released_project.read_file(SEAL_PATH)


def test_seal_matches_the_documents(released_build):
    stored_seal = read_seal(released_build)
    assert (len(stored_seal.steps), len(stored_seal.gates)) == (5, 9)
    assert find_seal_violations(released_build, stored_seal) == []


def test_amendment_still_requires_confirmation(released_build):
    (amendment,) = read_seal(released_build).amendments
    assert amendment.reason == "The gate needs longer."
    assert amendment.needs_confirmation


@pytest.mark.parametrize("new_key", ["renamed", None])
def test_seal_with_an_unknown_or_missing_key_is_rejected(released_project, new_key):
    record = json.loads(released_project.read_file(SEAL_PATH))
    if new_key:
        record[new_key] = []
    else:
        del record["waived"]
    released_project.write_file(SEAL_PATH, json.dumps(record))
    expected = (
        "Field `renamed` is not a field of a seal" if new_key else "Field `waived` is missing"
    )
    assert expected in released_project.run_scaffold("verify", expected_status=2).stderr


def test_every_gate_field_is_parsed(released_build):
    gates = released_build.gates_by_id
    assert gates["1.1"].spec == GateSpec(
        "python3 totals.py",
        contains=("42",),
        lacks=("error",),
        matches=(r"^\d+$",),
        output="42",
        timeout=45,
    )
    assert gates["2.1"].spec == GateSpec("grep -r old.py .", exit=1, output="", directory="web")
    assert gates["2.2"].spec == GateSpec("python3 -m unittest", min_tests=2)
    assert gates["2.3"].spec == GateSpec("import new", pipe_to="python3 -")
    assert gates["2.4"].spec == GateSpec(
        "python3 ask.py", terminal=True, answers=(("Name?", "Ada"),)
    )
    assert gates["F.1"].spec == GateSpec("python3 client.py", serve=("python3 server.py", "ready"))
    assert (gates["1.2"].kind, gates["1.3"].until, gates["2.1"].covers) == ("manual", "2", ("2.1",))


def test_documents_keep_their_progress_and_pass_the_audit(released_project):
    output = released_project.run_scaffold("status").stdout
    assert "2 proven" in output
    assert "Resume at Phase 2, Step 1: rename `old.py` → `new.py`" in output
    assert "Totals stay in cents." in released_project.run_scaffold("next").stdout
    released_project.run_scaffold("audit")


def test_signoff_is_valid_until_a_covered_file_changes(released_project, released_build):
    gate = released_build.gates_by_id["1.2"]
    assert has_valid_signoff(released_build, gate, DigestCache(released_project.root))
    released_project.write_file("totals.py", "print(4300)\n")
    assert not has_valid_signoff(released_build, gate, DigestCache(released_project.root))


def test_typecheck_baseline_applies_to_its_gate(released_build):
    baseline = read_typecheck_baselines(released_build)["F.2"]
    assert baseline.diagnostics == [("tax.py", "Incompatible types [assignment]")]


def test_closed_build_stays_closed(released_project):
    locations = find_build_locations(released_project.root)
    assert {location.name for location in locations if location.is_closed} == {"refunds"}


def test_install_manifest_identifies_the_files_to_remove(released_project):
    released_project.run_scaffold("init", "--remove")
    assert not (released_project.root / ".claude").exists()
    assert not (released_project.root / ".mcp.json").exists()


def test_memory_files_are_read(released_project):
    assert "Invoice totals work, in integer cents." in released_project.run_scaffold("boot").stdout
    results = released_project.run_json("recall", "round tax")["results"]
    paths = {result["path"] for result in results}
    assert {"memory/decisions.md", "memory/daily-logs/2027-01-04.md"} <= paths


def test_local_records_are_saved_as_they_were_stored(released_project, released_build):
    names = ("builds/invoices/evidence.json", "proposals.json", "sessions.json")
    paths = [f".scaffold/.local/{name}" for name in names]
    expected = [
        released_project.read_file(path).replace('2027-01-04", "base', '2027-01-05", "base')
        for path in paths
    ]
    memory_layout = load_memory_layout(released_project.root)
    (claim,) = load_claims(memory_layout)
    assert claim.doc == SESSION_PATH
    save_claim(memory_layout, claim)  # This also updates the day of last use.
    save_proposal_store(memory_layout, load_proposal_store(memory_layout))
    with update_run_history(released_build) as history:
        assert history.get_last_run(released_build.gates_by_id["1.1"]).passed
    new_key = ', "flushed_messages": 0'
    assert [released_project.read_file(path).replace(new_key, "") for path in paths] == expected
