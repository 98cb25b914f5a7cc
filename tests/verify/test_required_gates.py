import pytest

from scaffold.plan.normalize import normalize_plan
from scaffold.verify.managed_files import is_workflow_file
from scaffold.verify.verifier import verify_build
from tests.builds import make_phase
from tests.plan.markdown_parser.support import list_gates, parse_plan, parse_single_phase
from tests.plan.test_project_gates import make_package_json, write_files
from tests.planning.test_amend import amend_build

REASONS = {"e2e": "It is a library.", "typecheck": "It is shell."}
SETTINGS = '[not_applicable]\ne2e = "It is a library."\ntypecheck = "It is shell."\n'


def complete_build(planned, **plan_fields):
    planned.create_build({"phases": [make_phase("create a", gates=["test -f a"])], **plan_fields})
    planned.write_file("a", "1")
    planned.complete_steps()
    return verify_build(planned.location)


def normalize_phase(root, body):
    plan = normalize_plan(parse_single_phase(f"- Create `a.ts`\n\n{body}"), root)
    return [(gate.command, gate.kind) for gate in list_gates(plan)]


def test_missing_gate_kinds_are_reported_only_in_the_verdict(planned):
    verdict = complete_build(planned)
    assert verdict.missing_requirements == ["no end-to-end gate", "no typecheck gate"]
    assert verdict.findings == []
    assert any('`e2e = "REASON"` under `[not_applicable]`' in note for note in verdict.notes)


def test_reasons_in_the_plan_give_a_full_verdict_that_shows_them(planned):
    verdict = complete_build(planned, not_applicable=REASONS)
    assert verdict.verdict == "verified"
    assert "No end-to-end gate applies: It is a library." in verdict.notes
    assert planned.run_json("audit")["findings"] == []


def test_reasons_in_settings_apply_to_a_new_build(planned):
    planned.write_file("scaffold.toml", SETTINGS)
    assert complete_build(planned).verdict == "verified"


@pytest.mark.parametrize(
    ("attended", "expected_rules"), [(True, []), (False, ["unattended-change"])]
)
def test_reason_added_by_amend_is_sealed_and_shown(planned, attended, expected_rules):
    complete_build(planned)
    plan = {"phases": [make_phase("create a", gates=["test -f a"])], "not_applicable": REASONS}
    amend_build(planned, plan, "None to run", attended)
    verdict = verify_build(planned.location)
    assert verdict.missing_requirements == []
    assert "No end-to-end gate applies: It is a library." in verdict.notes
    assert [finding.rule for finding in verdict.findings] == expected_rules


def test_reason_added_after_the_work_needs_a_person(planned):
    complete_build(planned)
    planned.write_file("scaffold.toml", SETTINGS)
    assert verify_build(planned.location).verdict == "verified in part"
    planned.run_json("approve", "--yes", "--reason", "None to run")
    verdict = verify_build(planned.location)
    assert verdict.missing_requirements == []
    assert [finding.rule for finding in verdict.findings] == ["unattended-change"]


@pytest.mark.parametrize(
    ("text", "expected_reasons"),
    [
        ("No end-to-end test: it is a library.", {"e2e": "it is a library"}),
        ("- **Typecheck:** none, because it is shell.", {"typecheck": "it is shell"}),
        ("## E2E tests\n\nN/A (it has no UI)", {"e2e": "it has no UI"}),
        ("No end-to-end tests.", {}),
        ("No typecheck errors: run it twice.", {}),
        ("## Problem\n\nNo e2e tests: regressions go unnoticed.", {}),
    ],
)
def test_markdown_statement_needs_a_reason(text, expected_reasons):
    plan = parse_plan(f"# Shop\n\n{text}\n\n## Phase 1: Work\n\n- Create `a.py`\n")
    assert plan.not_applicable == expected_reasons


@pytest.mark.parametrize(
    ("body", "expected_kind"),
    [
        ("Run `pytest tests/integration`", "e2e"),
        ("Run `npx playwright test`", "e2e"),
        ("### Smoke test\n\n`python3 -m shop --version`", "e2e"),
        ("### Smoke test\n\n`grep -q shop a.ts`", None),
        ("Run `pytest -m 'not integration' --ignore=tests/e2e`", None),
        ("Run `ruff check tests/integration`", None),
        ("Run `npx tsc --noEmit`", "typecheck"),
    ],
)
def test_kind_of_a_phase_gate_is_inferred(tmp_path, body, expected_kind):
    assert [kind for _, kind in normalize_phase(tmp_path, body)] == [expected_kind]


def test_workflow_files_exclude_source_and_user_docs():
    assert all(map(is_workflow_file, [".planning/STATE.md", "docs/plans/a.md", "specs/01-a/b.md"]))
    assert not any(map(is_workflow_file, ["src/plans/a.py", "docs/floorplan.md", "thoughts/a.js"]))


@pytest.mark.parametrize(
    ("files", "expected_command"),
    [
        ({"package.json": make_package_json(e2e="playwright test")}, "npm run e2e"),
        ({"package.json": make_package_json(e2e="cypress open")}, None),
        ({"Makefile": "smoke:\n\t./smoke.sh\n"}, "make smoke"),
        ({"pytest.ini": "", "tests/e2e/test_a.py": ""}, "python3 -m pytest tests/e2e"),
    ],
)
def test_end_to_end_command_is_detected(tmp_path, files, expected_command):
    gates = normalize_phase(write_files(tmp_path, files), "")
    assert {kind: command for command, kind in gates}.get("e2e") == expected_command


def test_detected_gate_is_not_added_if_the_plan_runs_it(tmp_path):
    scripts = make_package_json(test="jest", typecheck="tsc", e2e="playwright test")
    write_files(tmp_path, {"package.json": scripts})
    body = "```bash\nnpm run test --silent\nnpm run typecheck\nnpm run test:smoke\n```"
    assert len(normalize_phase(tmp_path, body)) == 3
    assert len(normalize_phase(tmp_path, "Run `npm test -- a.test.ts`")) == 4
