"""A committed record with a wrongly typed field is rejected with its path and the field's name."""

import json
import random
from functools import reduce
from operator import getitem

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.documents.gate_fields import GATE_FIELDS
from scaffold.documents.loader import load_valid_build, select_build_location
from scaffold.install.manifest import read_install_manifest
from scaffold.memory.layout import load_memory_layout
from scaffold.memory.reflect.proposals import load_proposal_store
from scaffold.memory.sessions.ownership import load_claims
from scaffold.plan.models import Plan
from scaffold.planning.amend.revision import _load_sealed_plan
from scaffold.progress.run_history import read_run_history
from scaffold.progress.seal.model import GATE_SCHEMA, read_seal
from scaffold.progress.signoffs import read_signoffs
from scaffold.progress.typecheck_baseline import read_typecheck_baselines
from tests.contracts.test_stored_files import released_project  # noqa: F401

SEAL_PATH = ".scaffold/invoices/seal.json"
RECORD_READERS = {
    SEAL_PATH: lambda build: _load_sealed_plan(build, read_seal(build), Plan(title="", phases=[])),
    ".scaffold/invoices/signoffs.json": read_signoffs,
    ".scaffold/invoices/known-red.json": read_typecheck_baselines,
    ".scaffold/refunds/closed.json": lambda build: select_build_location(build.root),
    ".scaffold/agents.json": lambda build: read_install_manifest(build.root),
}
LOCAL_RECORD_READERS = {
    "builds/invoices/evidence.json": lambda build: read_run_history(build).runs,
    "proposals.json": lambda build: load_proposal_store(load_memory_layout(build.root)).submitted,
    "sessions.json": lambda build: load_claims(load_memory_layout(build.root)),
}


@pytest.fixture
def stored_project(request):
    return request.getfixturevalue("released_project")


@pytest.fixture
def build(stored_project):
    return load_valid_build(select_build_location(stored_project.root, "invoices"))


def iter_locations(value, location=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if key != "value":  # The install manifest stores arbitrary JSON under this key.
                yield (*location, key)
                yield from iter_locations(value[key], (*location, key))


def iter_corruptions(text):
    """Yield the location of each field in `text`, and the text with that field's type changed."""
    generator = random.Random(1)
    for location in iter_locations(json.loads(text)):
        record = json.loads(text)
        parent = reduce(getitem, location[:-1], record)
        original = parent[location[-1]]
        valid_type = {float: int, type(None): str}.get(type(original), type(original))
        parent[location[-1]] = generator.choice(
            [value for value in ("text", 5, [5], {"key": 5}) if type(value) is not valid_type]
        )
        yield location, json.dumps(record)


@pytest.mark.parametrize("path", RECORD_READERS)
def test_every_wrongly_typed_field_is_named(stored_project, build, path):
    RECORD_READERS[path](build)
    for location, text in iter_corruptions(stored_project.read_file(path)):
        stored_project.write_file(path, text)
        with pytest.raises(ScaffoldError) as raised:
            RECORD_READERS[path](build)
            pytest.fail(f"{location} was accepted")
        assert raised.value.path == path
        field = raised.value.message.split("`")[1]
        assert all(str(key) in field for key in location), (location, field)


@pytest.mark.parametrize("name", LOCAL_RECORD_READERS)
def test_local_record_with_a_wrongly_typed_field_is_discarded(stored_project, build, name):
    path = f".scaffold/.local/{name}"
    assert LOCAL_RECORD_READERS[name](build)
    for location, text in iter_corruptions(stored_project.read_file(path)):
        if len(location) <= 3:  # The gate fields of a run are only compared for equality.
            stored_project.write_file(path, text)
            assert not LOCAL_RECORD_READERS[name](build), location


@pytest.mark.parametrize("command", ["status", "next", "audit", "verify"])
def test_wrongly_typed_seal_field_exits_with_status_2(stored_project, command):
    stored_project.replace_in_file(SEAL_PATH, '"source": null', '"source": 5')
    stderr = stored_project.run_scaffold(command, expected_status=2).stderr
    assert f"{SEAL_PATH}: Field `source` must be a string or null, not an integer." in stderr


def test_nested_field_is_named_by_its_full_path(stored_project, build):
    record = json.loads(stored_project.read_file(SEAL_PATH))
    record["gates"]["2.1"]["covers"] = [True]
    stored_project.write_file(SEAL_PATH, json.dumps(record))
    with pytest.raises(ScaffoldError) as raised:
        read_seal(build)
    assert raised.value.message == 'Field `gates["2.1"].covers[0]` must be a string, not a boolean.'


def test_gate_schema_covers_every_gate_field():
    expected_keys = {"phase", "command", "claim", *(field.key for field in GATE_FIELDS)}
    assert {key.removesuffix("?") for key in GATE_SCHEMA} == expected_keys
