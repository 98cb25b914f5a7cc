import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scaffold.audit.auditor import audit_build
from scaffold.core.errors import ScaffoldError
from scaffold.planning.amend.revision import apply_revision, propose_revision, require_seal_to_amend
from scaffold.planning.create import prepare_plan
from scaffold.progress.edit_steps import add_note
from scaffold.verify.verifier import verify_build
from tests.builds import PlannedProject, make_phase

TAX_PHASE = """## Phase 3: Add tax

- Create `billing/tax.py`: sales tax

Run: `python3 -c "import billing.tax"`

## Phase 4: Remove"""


def propose_amendment(project, source="plan.md", reason=""):
    build = project.build
    seal = require_seal_to_amend(build)
    path = project.prepare_plan_source(source)
    draft = prepare_plan(
        project.root, path, use_model=False, detect=False, baseline_files=seal.files
    )
    return propose_revision(build, seal, draft, reason)


def amend_build(project, source="plan.md", reason="", attended=True):
    return apply_revision(propose_amendment(project, source, reason), attended=attended)


def read_document_texts(project):
    return {kind: document.text for kind, document in project.build.documents.items()}


def test_amend_adds_phase_drops_step_and_changes_gate(billing):
    billing.complete_phases(2)
    billing.replace_in_file("plan.md", "## Phase 3: Remove", TAX_PHASE)
    billing.replace_in_file("plan.md", "- Modify `README.md`: point to the new formatter\n", "")
    billing.replace_in_file("plan.md", "unittest tests.test_money", "unittest -v tests.test_money")

    result = amend_build(billing, reason="scope moved")

    build = billing.build
    assert (result.ok, result.reopened) == (True, ["1.1", "1.2"])
    for document in build.documents.values():
        assert [section.phase for section in document.phases] == ["1", "2", "2b", "3"]
    statuses = billing.get_statuses()
    assert [statuses[item_id] for item_id in ("1.1", "2.1", "2b.1", "3.1", "3.4")] == [
        "[~]",
        "[x]",
        "[ ]",
        "[ ]",
        "[-]",
    ]
    assert build.get_step("3.4").reason == "scope moved"
    assert [gate.id for gate in build.gates] == ["1.1", "2.1", "2b.1", "3.1", "F.1"]
    assert all(
        "unittest -v tests.test_money" in document.text
        for document in (build.spec, build.checklist, build.playbook)
    )
    assert "README.md" not in build.playbook.find_section("3").passages[0]

    billing.write_file("billing/tax.py", "RATE = 2\n")
    billing.implement_phase(3)
    billing.restore_file("README.md")
    assert all(billing.complete_steps(phase=item_id).ok for item_id in ("1", "2b", "3"))
    verdict = verify_build(billing.location)
    assert (verdict.ok, [amendment.reason for amendment in verdict.amendments]) == (
        True,
        ["scope moved"],
    )


def test_manual_edits_are_preserved(billing):
    billing.complete_phases(1)
    billing.edit_document("BUILD", "### Pattern", "Ask ops first.\n\n### Pattern")
    billing.edit_document("BUILD", "add the half-cent case", "add two cases")
    billing.edit_document("PROGRESS", "`billing/report.py` | |", "`billing/report.py` | mine |")
    billing.edit_document("PLAYBOOK", "Pattern: Keep", "Use tabs.\nPattern: Keep")
    billing.edit_document(
        "CHECKLIST", "## Phase 3", "### Gate 2.2: Mine\n\n```\ntest -f a\n```\n\n## Phase 3"
    )
    billing.add_step("billing/extra.py")
    for kind, text in read_document_texts(billing).items():
        billing.write_file(billing.get_document_path(kind), text.replace("\n", "\r\n"))
    billing.replace_in_file("plan.md", "as plain as those", "as short as those")
    billing.replace_in_file(
        "plan.md", "report.py`: use `format_money`", "report.py`: group by month"
    )
    billing.replace_in_file(
        "plan.md", "- Modify `tests/test_inv", "- Create `lib/b.py`\n- Modify `tests/test_inv"
    )

    assert amend_build(billing).ok

    after = read_document_texts(billing)
    for expected_text in (
        "Ask ops first.",
        "add two cases",
        "as short as",
        "group by month",
        "billing/extra.py",
    ):
        assert expected_text in after["BUILD"]
    assert "as plain as" not in after["BUILD"] + after["PLAYBOOK"]
    assert "Use tabs." in after["PLAYBOOK"]
    assert (billing.build.get_step("2.2").text, billing.build.get_gate("2.2").title) == (
        "mine",
        "Mine",
    )
    assert [step.path for step in billing.build.phases["2"][3:]] == ["billing/extra.py", "lib/b.py"]
    assert all(text.count("\n") == text.count("\r\n") for text in after.values())


def test_unchanged_plan_is_a_no_op_after_completion(billing):
    before = read_document_texts(billing.complete_phases())
    billing.write_file("plan.md", billing.read_file("plan.md") + "\n")
    assert "changes nothing" in billing.run_scaffold("amend", "plan.md").stdout
    assert read_document_texts(billing) == before


def test_amend_requires_confirmation_after_work_starts(billing):
    billing.complete_phases().replace_in_file("plan.md", "Due: 2027-01-31", "...")
    before = billing.read_all_files()
    assert "+..." in billing.run_scaffold("amend", "plan.md", "--dry-run").stdout
    billing.run_scaffold("amend", "plan.md", expected_status=2)
    assert billing.run_in_terminal("amend", "plan.md", answer="n")[0] == 1
    assert billing.read_all_files() == before

    billing.run_scaffold("amend", "plan.md", "--yes")
    assert "unattended-change" in {
        finding.rule for finding in verify_build(billing.location).findings
    }
    assert billing.run_in_terminal("approve", answer="y")[0] == 0
    assert verify_build(billing.location).ok


def test_an_unattended_addition_needs_no_confirmation(billing):
    billing.complete_phases(1).replace_in_file("plan.md", "## Phase 3: Remove", TAX_PHASE)
    assert not amend_build(billing, attended=False).needs_confirmation


def test_an_amendment_does_not_hide_an_earlier_edit_to_a_gate(billing):
    billing.complete_phases(1).edit_document("CHECKLIST", "Due: 2027-01-31", "...")
    billing.replace_in_file("plan.md", "## Phase 3: Remove", TAX_PHASE)
    result = amend_build(billing, attended=False)
    assert result.needs_confirmation
    assert result.changes[0].startswith("Gate F.1 was changed")


def test_concurrent_build_change_aborts_amendment(billing):
    billing.replace_in_file("plan.md", "## Phase 3: Remove", TAX_PHASE)
    proposed = propose_amendment(billing)
    add_note(billing.build, "meanwhile")
    before = billing.read_all_files()
    with pytest.raises(ScaffoldError, match="changed while"):
        apply_revision(proposed, attended=True)
    assert billing.read_all_files() == before


def test_ids_are_not_reused_and_dropped_step_can_be_restored(planned):
    planned.create_build(
        {"phases": [make_phase("create a", "create b", gates=["make a", "test -f b"])]}
    )
    amend_build(planned, {"phases": [make_phase("create a", gates=["make a"])]})
    amend_build(
        planned,
        {"phases": [make_phase("create c", "create b", "create a", gates=["make a", "ls c"])]},
    )
    assert [(step.id, step.path, step.status) for step in planned.build.steps] == [
        ("1.1", "a", "[ ]"),
        ("1.2", "b", "[ ]"),
        ("1.3", "c", "[ ]"),
    ]
    assert [gate.id for gate in planned.build.gates] == ["1.1", "1.3"]


def test_changed_action_reopens_step(billing):
    billing.complete_phases().replace_in_file(
        "plan.md", "Modify `README.md`: point to the new formatter", "Delete `README.md`"
    )
    assert amend_build(billing).ok
    assert billing.build.get_step("3.4")[2:7] == ("delete", "README.md", "", "", "[ ]")


@st.composite
def generate_plans(draw):
    titles = draw(
        st.lists(
            st.sampled_from(["Model", "Views", "Tax", "Docs", "Export"]), min_size=1, unique=True
        )
    )
    phases = []
    for title in titles:
        numbers = draw(st.lists(st.integers(0, 3), min_size=1, unique=True))
        gates = [
            f"make {title}{number}" for number in draw(st.lists(st.integers(0, 2), unique=True))
        ]
        steps = (f"create {title}{number}" for number in numbers)
        gotchas = draw(st.lists(st.sampled_from(["Mind the gap.", "No floats."]), unique=True))
        phases.append({**make_phase(*steps, gates=gates, title=title), "gotchas": gotchas})
    return {
        "phases": phases,
        "non_goals": draw(st.lists(st.just("Speed"), max_size=1)),
        "final_gates": [{"command": "make all"}],
    }


@settings(max_examples=25)
@given(generate_plans(), generate_plans())
def test_any_revision_keeps_ids_passes_audit_and_is_idempotent(tmp_path_factory, first, second):
    project = PlannedProject(tmp_path_factory.mktemp("amend") / "project", git=False)
    project.create_build(first)
    ids = {row.id: row.path for row in project.build.steps}

    amend_build(project, second)

    build = project.build
    assert [
        finding
        for finding in audit_build(build).findings
        if finding.severity == "error" or finding.rule == "outdated-copy"
    ] == []
    assert ids.items() <= {row.id: row.path for row in build.steps}.items()
    assert set(build.steps_by_path) == {
        step["path"] for plan_phase in second["phases"] for step in plan_phase["steps"]
    }
    assert {gate.spec.command for gate in build.gates} == {
        "make all",
        *(gate["command"] for plan_phase in second["phases"] for gate in plan_phase["gates"]),
    }
    assert build.spec.text.count("No floats.") >= sum(
        "No floats." in plan_phase["gotchas"] for plan_phase in second["phases"]
    )
    assert ("Non-goals" in build.spec.text) == bool(second["non_goals"])
    assert propose_amendment(project, second).diff == ""


def test_adopted_files_keep_their_own_titles_and_prompts(billing):
    shutil.rmtree(billing.root / ".scaffold")
    billing.edit_document("CHECKLIST", "Gate 1.1: ", "Gate 1.1: Mine. ")
    billing.edit_document("PLAYBOOK", "Start Phase", "Do phase")
    billing.run_scaffold("approve", "--base", "HEAD", "--yes")
    billing.replace_in_file("plan.md", "- Delete", "- Create `billing/tax.py`: tax\n- Delete")

    assert amend_build(billing).ok

    build = billing.build
    assert build.get_gate("1.1").title.startswith("Mine.")
    assert "Start Phase" not in build.playbook.text
    assert build.playbook.text.count("create `billing/tax.py`") == 1
