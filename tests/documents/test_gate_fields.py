"""The table of gate fields is complete, and every field survives writing and parsing."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

from gates.models import GateSpec
from scaffold.core.kinds import GateKind
from scaffold.documents.gate_fields import GATE_FIELDS, SPEC_FIELDS
from scaffold.documents.gate_format import format_gate_expectations, format_gate_settings
from scaffold.documents.loader import make_build_location, parse_document_text
from scaffold.documents.models import Gate
from scaffold.plan.models import Plan
from scaffold.planning.compose import compose_build
from scaffold.progress.seal.canonical_fields import canonicalize_gate

DEFAULT_GATE = Gate("1.1", "1", "Works", GateSpec("make"))
UNLABELLED_ATTRIBUTES = {
    *("id", "phase", "title", "spec", "command", "description", "line", "end", "parse_errors")
}
FRAGMENTS = ["`", "``", "|", "\\", "*", "_", "<!--", "$5", "請求", " with ", " until ", "nothing"]
parametrize_fields = pytest.mark.parametrize(
    "field", GATE_FIELDS, ids=lambda field: field.attribute
)


def generate_value(rng, attribute, example):
    """Return a random value of the same type and shape as `example`."""
    if attribute == "kind":
        return rng.choice(list(GateKind)).value
    if attribute in ("covers", "until") and isinstance(example, str):
        return rng.choice(["2b", "2.10", "phase 3" if attribute == "covers" else "3"])
    if attribute == "matches" and isinstance(example, str):
        return rng.choice([r"^\d+ passed$", "a|`b`", r"\*+ \\"])
    if attribute == "output":
        return ""  # Other output is a fence; test_round_trip.py covers it.
    if isinstance(example, tuple):
        return tuple(generate_value(rng, attribute, item) for item in example)
    if isinstance(example, str):
        return "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 4))).strip()
    if isinstance(example, bool):
        return rng.random() < 0.5
    return rng.randint(1, 255) if isinstance(example, int) else rng.randint(1, 10**6) / 8


def get_field_value(gate, field):
    return getattr(gate.spec if field in SPEC_FIELDS else gate, field.attribute)


def replace_field_value(gate, field, value):
    if field in SPEC_FIELDS:
        return gate._replace(spec=gate.spec._replace(**{field.attribute: value}))
    return gate._replace(**{field.attribute: value})


def parse_gate(field_lines):
    items = "".join(f"- {line}\n" for line in field_lines)
    text = f"# C\n\n## Phase 1\n\n### Gate 1.1: Works\n\n```bash\nmake\n```\n\n{items}"
    (gate,) = parse_document_text("CHECKLIST", "CHECKLIST_x.md", text).gates
    return gate._replace(line=0, end=0)


def test_table_lists_every_attribute_once():
    expected = {*GateSpec._fields, *Gate._fields} - UNLABELLED_ATTRIBUTES
    assert sorted(field.attribute for field in GATE_FIELDS) == sorted(expected)


def test_keys_and_labels_are_unique():
    labels = [label.lower() for field in GATE_FIELDS for label in field.labels]
    assert len(set(labels)) == len(labels)
    assert len({field.key for field in GATE_FIELDS}) == len(GATE_FIELDS)


@pytest.mark.parametrize("seed", range(5))
def test_formatted_fields_parse_back_to_same_gate(seed):
    rng = random.Random(seed)
    for _ in range(30):
        gate = DEFAULT_GATE
        for field in rng.sample(GATE_FIELDS, rng.randint(1, len(GATE_FIELDS))):
            example = field.parse_value(field.example)
            example = example * rng.randint(1, 3) if field.repeats else example
            gate = replace_field_value(gate, field, generate_value(rng, field.attribute, example))
        assert (
            parse_gate([*format_gate_expectations(gate.spec), *format_gate_settings(gate)]) == gate
        )


@parametrize_fields
def test_every_label_accepts_example_and_repeats_as_declared(field):
    expected = field.parse_value(field.example)
    for label in field.labels:
        gate = parse_gate([f"{label.upper()}: {field.example}"] * 2)
        assert not gate.parse_errors
        assert get_field_value(gate, field) == (expected * 2 if field.repeats else expected)


@parametrize_fields
def test_invalid_value_error_names_label_and_shows_example(field):
    label = field.labels[0]
    ((_, message),) = parse_gate([f"{label}: `a` or else `b`"]).parse_errors
    assert message == f"The `{label}:` line is invalid. Write - {label}: {field.example}."


@parametrize_fields
def test_plan_sets_field_and_seal_records_it(field):
    expect = {"exit": 1, "output": "ok", "tests": 2}
    plan_gate = {
        "command": "make",
        "expect": expect | {"contains": ["a"], "lacks": ["b"], "matches": ["c"]},
        "directory": "web",
        "timeout": 5,
        "with": "cat",
        "answers": [{"prompt": "Name?", "reply": "Ada"}],
        "serve": {"command": "npm start", "until": "ready"},
        "kind": "guard",
        "covers": ["1.1"],
        "until": "1",
    }
    phase = {"id": "1", "title": "P", "steps": [{"action": "create", "path": "a.py"}]}
    plan = Plan.model_validate({"title": "T", "phases": [phase | {"gates": [plan_gate]}]})
    (gate,) = compose_build(plan, make_build_location(Path("/nowhere"), "plans", "x", {})).gates
    assert get_field_value(gate, field) != get_field_value(DEFAULT_GATE, field)
    assert field.key in canonicalize_gate(gate)
    assert field.key not in canonicalize_gate(DEFAULT_GATE)


def test_table_does_not_import_markdown_parser():
    code = "import sys, scaffold.documents.gate_fields; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "scaffold.documents.gate_fields" in modules
    assert not {"mistletoe", "scaffold.markdown.blocks"} & set(modules)
