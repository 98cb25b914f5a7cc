"""Each audit rule passes on the billing build and reports one injected fault."""

import pytest

from scaffold.audit.auditor import audit_build
from scaffold.audit.autofix import fix_build
from scaffold.documents.models import RESUME_MARKER
from tests.builds import make_phase

TEST_COMMAND = "python3 -m unittest tests.test_money\n"
FAULTS_BY_RULE = {
    "plan-action-missing": lambda b: b.replace_in_file(
        "plan.md", "- Delete", "- Create `tax.py`\n- Delete"
    ),
    "row-missing": lambda b: b.remove_lines("PROGRESS", "report.py"),
    "row-unplanned": lambda b: b.remove_lines("BUILD", "report.py"),
    "row-mismatch": lambda b: b.edit_document("BUILD", "2.2 | modify", "2.2 | delete"),
    "unreadable-action": lambda b: b.edit_document("PROGRESS", "| delete |", "| zap |"),
    "missing-reason": lambda b: b.set_status_by_hand("2.2", "[!]"),
    "duplicate-id": lambda b: b.edit_document("PROGRESS", "| 2.2 |", "| 2.1 |"),
    "empty-phase": lambda b: b.edit_document(
        "PROGRESS", "## Decisions", "## Phase 4: None\n\n## Decisions"
    ),
    "grouped-row": lambda b: b.edit_document("PROGRESS", "`README.md`", "`README.md`, `NEWS.md`"),
    "outside-project": lambda b: b.edit_document("PROGRESS", "`README.md`", "`../README.md`"),
    "file-not-there": lambda b: b.edit_document("PROGRESS", "`README.md`", "`docs/README.md`"),
    "already-exists": lambda b: b.edit_document("PROGRESS", "modify | `README", "create | `README"),
    "phase-not-covered": lambda b: b.edit_document(
        "CHECKLIST", f"{TEST_COMMAND}```\n", f"{TEST_COMMAND}```\n- Covers: 1.1\n"
    ),
    "gate-unreadable": lambda b: b.edit_document(
        "CHECKLIST", "- Contains: `test", "- Contians: `test"
    ),
    "gate-no-command": lambda b: b.edit_document("CHECKLIST", TEST_COMMAND, ""),
    "gate-syntax": lambda b: b.edit_document("CHECKLIST", TEST_COMMAND, "if make; then\n"),
    "gate-cannot-fail": lambda b: b.edit_document("CHECKLIST", TEST_COMMAND, "echo OK\n"),
    "gate-finds-itself": lambda b: b.edit_document(
        "CHECKLIST", TEST_COMMAND, "! grep -rn legacy .\n"
    ),
    "gate-reference": lambda b: b.edit_document("CHECKLIST", "- Kind: e2e", "- Covers: phase 9"),
    "gate-secret": lambda b: b.edit_document(
        "CHECKLIST", TEST_COMMAND, f"KEY={'ghp_' + 'aZ3k9Qw7Lm2Xv5Rt8Yb1Nc4Hd6Jf0Gs9PeUi'} make\n"
    ),
    "no-e2e-gate": lambda b: b.edit_document("CHECKLIST", "- Kind: e2e", "- Kind: guard"),
    "outdated-copy": lambda b: b.edit_document("BUILD", "tests.test_money", "tests.test_other"),
    "lost-context": lambda b: b.edit_document(
        "BUILD", "cover rounding", "as discussed, cover rounding"
    ),
    "no-kickoff": lambda b: b.edit_document("PLAYBOOK", "## Phase 2", "## Later"),
    "marker-count": lambda b: b.edit_document("PROGRESS", f"`{RESUME_MARKER}`", ""),
    "marker-position": lambda b: b.edit_document("PROGRESS", "Phase 1, Step 1", "Phase 2, Step 1"),
    "unknown-status": lambda b: b.set_status_by_hand("2.2", "[?]"),
    "gate-changed": lambda b: b.edit_document("CHECKLIST", "- Contains: `OK`", ""),
    "gate-removed": lambda b: b.edit_document("CHECKLIST", "Gate 2.1", "Gate 2.7"),
    "row-changed": lambda b: b.edit_document("PROGRESS", "`README.md`", "`billing/customers.py`"),
    "row-removed": lambda b: b.remove_lines("PROGRESS", "README.md"),
    "row-dropped": lambda b: b.set_status_by_hand("3.4", "[-]"),
    "unreadable-file": lambda b: b.edit_document("BUILD", "## Phase 3", "```\n## Phase 3"),
}


def get_findings_by_rule(project):
    return {finding.rule: finding for finding in audit_build(project.build).findings}


def test_valid_build_reports_only_missing_typecheck(billing):
    assert list(get_findings_by_rule(billing)) == ["no-typecheck-gate"]
    assert list(get_findings_by_rule(billing.complete_phases())) == ["no-typecheck-gate"]


@pytest.mark.parametrize("rule", FAULTS_BY_RULE)
def test_each_rule_reports_path_and_fix(billing, rule):
    FAULTS_BY_RULE[rule](billing)
    finding = get_findings_by_rule(billing)[rule]
    assert finding.path.startswith("plans/")
    assert finding.fix.endswith((".", "?"))


def test_a_missing_file_suggests_the_nearest_real_one(planned):
    planned.write_file("src/billing/invoice.py", "")
    result = planned.create_build(
        {"phases": [make_phase("modify billing/invoice.py", gates=["make"])]}
    )
    assert not result.ok
    assert (
        get_findings_by_rule(planned)["file-not-there"].fix
        == "Did you mean `src/billing/invoice.py`?"
    )


def test_a_file_may_be_modified_once_created_but_not_once_removed(planned):
    steps = ("create a.py", "rename a.py b.py", "modify b.py", "modify a.py")
    planned.create_build({"phases": [make_phase(step, gates=["make"]) for step in steps]})
    (finding,) = [
        finding for finding in audit_build(planned.build).findings if finding.severity == "error"
    ]
    assert finding.message == "Step 4.1 is to modify `a.py`, but step 2.1 has removed it."


@pytest.mark.parametrize(
    "text", ["As discussed below, go.", "Print `as discussed`.", "```\n# as discussed\n```"]
)
def test_self_contained_wording_is_not_lost_context(billing, text):
    billing.edit_document("BUILD", "### Pattern", f"{text}\n\n### Pattern")
    assert "lost-context" not in get_findings_by_rule(billing)


@pytest.mark.parametrize(
    "rule", ["row-missing", "outdated-copy", "marker-count", "marker-position", "no-kickoff"]
)
def test_fix_makes_the_mechanical_repairs_and_keeps_a_backup(billing, rule):
    billing.complete_phases(1)
    if rule == "marker-position":
        billing.edit_document("PROGRESS", "Phase 2, Step 1", "Phase 3, Step 1")
    else:
        FAULTS_BY_RULE[rule](billing)
    broken = [document.text for document in billing.build.documents.values()]

    result = fix_build(billing.build)

    assert [finding.rule for finding in result.findings] == ["no-typecheck-gate"]
    assert "\n+" in result.repair_diff
    assert all(
        path.read_text() in broken for path in (billing.root / result.backup_directory).iterdir()
    )
    assert fix_build(billing.build).repair_diff == ""


def test_fix_regenerates_missing_playbook(billing):
    (billing.root / billing.get_document_path("PLAYBOOK")).unlink()
    assert fix_build(billing.build).ok
    assert "billing/report.py" in billing.build.playbook.find_section("2").passages[0]


def test_fix_leaves_empty_gate_and_grouped_path_unchanged(billing):
    billing.complete_phases(1)
    billing.edit_document("PROGRESS", "`README.md`", "`*.md`")
    billing.edit_document("CHECKLIST", "python3 -m billing\n", "")
    before = (
        billing.read_file(billing.get_document_path("PROGRESS")),
        billing.read_file(billing.get_document_path("CHECKLIST")),
    )

    assert {"grouped-row", "gate-no-command"} <= {
        finding.rule for finding in fix_build(billing.build).findings
    }
    assert (billing.build.progress.text, billing.build.checklist.text) == before


def test_a_phase_added_to_build_gets_its_rows_and_a_prompt(billing):
    added = "## Phase 2b: Tax\n\n- Create `billing/tax.py`: sales tax\n\n## Phase 3"
    billing.edit_document("BUILD", "## Phase 3", added)
    result = fix_build(billing.build)
    assert list(billing.build.phases) == ["1", "2", "2b", "3"]
    assert "billing/tax.py" in billing.build.playbook.find_section("2b").passages[0]
    assert [finding.rule for finding in result.findings if finding.severity == "error"] == [
        "phase-not-covered"
    ]


def test_reading_a_project_runs_none_of_its_gates(planned):
    planned.create_build({"phases": [make_phase("create a.py", gates=["touch ran; test -f a.py"])]})
    for command in (["audit"], ["audit", "--fix"], ["status"], ["next"], ["prompt"]):
        planned.run_scaffold(*command)
    assert not (planned.root / "ran").exists()
