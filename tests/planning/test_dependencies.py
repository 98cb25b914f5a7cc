"""Dependencies between phases: in plans, in BUILD and the seal, and as commands follow them."""

import pytest

from scaffold.audit.auditor import audit_build
from scaffold.core.errors import ScaffoldError
from scaffold.documents.phase_graph import PhaseGraph
from scaffold.plan.llm_schema import DraftPlan
from scaffold.plan.markdown_parser.directory import parse_plan_directory
from scaffold.plan.markdown_parser.parser import parse_markdown_plan
from scaffold.progress.edit_steps import block_step
from scaffold.status.summary import summarize_status
from tests.builds import make_phase


def make_plan(*dependency_lists):
    return {
        "phases": [
            make_phase(f"create p{number}.txt", gates=[f"ls p{number}.txt"], title=f"Part {number}")
            | {"depends_on": depends_on}
            for number, depends_on in enumerate(dependency_lists, 1)
        ]
    }


def list_rules(project):
    findings = audit_build(project.build).findings
    return {finding.rule for finding in findings if finding.rule.startswith("dependency")}


def test_graph_gives_ready_phases_and_the_critical_path(planned):
    planned.create_build(make_plan(None, [], None, ["1", "Phase 03"]))
    graph = PhaseGraph(planned.build)

    assert graph.dependencies == {"1": [], "2": [], "3": ["2"], "4": ["1", "3"]}
    assert graph.list_ready_phases(set()) == ["1", "2"]
    assert graph.list_ready_phases({"2"}, running={"1"}) == ["3"]
    assert graph.find_waiting_phases({"1", "3"}) == {"4": {"2": ""}}
    assert "Critical path: phase 2 → 3 → 4" in planned.run_scaffold("audit").stdout


def test_phases_that_share_a_file_are_never_ready_together(planned):
    plan = make_plan([], [], [])
    plan["phases"][2]["steps"].append({"action": "modify", "path": "p1.txt"})
    planned.create_build(plan)

    output = planned.run_scaffold("status").stdout

    assert "Ready: phase 1 and 2." in output
    assert "Phase 3 waits for phase 1 (both change p1.txt)." in output


def test_ungated_phase_is_not_covered_by_an_independent_one(planned):
    plan = make_plan([], [], ["1"])
    plan["phases"][0]["gates"] = []
    planned.create_build(plan)
    graph = PhaseGraph(planned.build)

    covering_gates = planned.build.get_covering_gates(planned.build.phases["1"])
    assert [gate.id for gate in covering_gates] == ["3.1"]
    assert graph.list_ready_phases(set()) == ["1", "2"]


def test_marker_follows_a_forward_dependency(planned):
    planned.create_build(make_plan(["2"], []))

    assert planned.build.progress.markers[0].phase == "2"


def test_blocked_phase_holds_only_its_dependents(planned):
    planned.create_build(make_plan([], ["1"], []))

    block_step(planned.build, "1.1", "needs a key")

    assert planned.build.progress.markers[0].phase == "3"
    assert summarize_status(planned.build).readiness.ready == ["3"]
    assert audit_build(planned.build).ok


@pytest.mark.parametrize(
    ("dependency_lists", "message"),
    [((["2"], None), "cycle: phase 1 → 2 → 1"), (([], ["7"]), "Phase 2 depends on '7'")],
)
def test_plan_rejects_invalid_dependencies(planned, dependency_lists, message):
    with pytest.raises(ScaffoldError, match=message):
        planned.create_build(make_plan(*dependency_lists))


def test_dependencies_survive_renumbering_and_an_empty_phase(planned):
    plan = make_plan([], [], ["db"], None)
    for phase, label in zip(plan["phases"], ["db", "ui", "review", "api"], strict=True):
        phase["id"] = label
    plan["phases"][2] |= {"steps": [], "gates": []}

    planned.create_build(plan)

    assert planned.build.declared_dependencies == {"1": (), "2": (), "4": ("1",)}


@pytest.mark.parametrize(
    ("line", "rules"),
    [
        ("**Depends on:** 01 (the schema).", set()),
        ("Depends on: none", {"dependency-changed"}),
        ("Depends on: phase 9", {"dependency-changed", "dependency-unknown"}),
        ("Depends on: phase 3", {"dependency-changed", "dependency-cycle"}),
        ("Depends on: the schema", {"dependency-changed", "dependency-unreadable"}),
    ],
)
def test_audit_checks_an_edited_line(planned, line, rules):
    planned.create_build(make_plan(None, ["1"], None))

    planned.edit_document("BUILD", "Depends on: phase 1", line)

    assert list_rules(planned) == rules


def test_amend_maps_dependencies_to_the_ids_of_the_build(planned):
    planned.create_build(make_plan([], [], ["1"]))
    planned.edit_document("BUILD", "Depends on: phase 1", "Depends on: 1")
    plan = make_plan([], [], ["2", "3"])
    plan["phases"].insert(1, make_phase("create new.txt", gates=["ls new.txt"], title="Inserted"))

    planned.run_scaffold("amend", planned.prepare_plan_source(plan), "--yes")

    assert planned.build.declared_dependencies == {"1": (), "2": (), "3": ("1b", "2")}
    assert planned.build.spec.text.count("Depends on") == 3
    assert list_rules(planned) == set()


def test_selected_phase_is_the_default_on_its_branch(planned):
    planned.create_build(make_plan([], []))
    planned.commit_all()
    planned.run_git("checkout", "-q", "-b", "second")
    planned.write_file("p2.txt", "done")

    assert planned.run_json("next", "--phase", "2")["step"]["id"] == "2.1"
    planned.run_scaffold("done")
    planned.run_scaffold("note", "A decision")

    assert planned.get_statuses() == {"1.1": "[ ]", "2.1": "[x]"}
    assert planned.build.progress.notes[0].endswith("step 2.1: A decision")
    assert planned.build.progress.markers[0].phase == "1"
    assert "Phase 2 (selected here): finished" in planned.run_scaffold("next").stdout
    planned.run_git("checkout", "-q", "main")
    assert planned.run_json("next")["step"]["id"] == "1.1"


def test_environment_selects_a_phase(planned, monkeypatch):
    planned.create_build(make_plan(None, None))
    assert "Phase 1, Step 1" in planned.run_scaffold("next").stdout

    monkeypatch.setenv("SCAFFOLD_PHASE", "2")
    assert "this phase waits for phase 1" in planned.run_scaffold("next").stdout

    monkeypatch.setenv("SCAFFOLD_PHASE", "9")
    assert "SCAFFOLD_PHASE is '9'" in planned.run_scaffold("next", expected_status=2).stderr


def format_markdown_plan(last_phase_text="", closing_text=""):
    titles = ["Setup", "User Story 1 - Search", "User Story 2 - Export", "Polish"]
    sections = [
        f"## Phase {number}: {title}\n\n{last_phase_text * (number == 4)}\n\n"
        f"- Create `p{number}.py`\n"
        for number, title in enumerate(titles, 1)
    ]
    return "\n".join(("# Plan\n", *sections, closing_text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Goal**: Tidy up\n**Depends on**: Phase 01 (needs the schema)", ["1"]),
        ("**Depends on:** Phases 1 and 2", ["1", "2"]),
        ("Depends on: Phase 1 - Phase 3", ["1", "2", "3"]),
        ("Depends on:\n- Phase 1\n- US1\n\n### Work", ["1", "2"]),
        ("Depends on: Nothing (can start at once)", []),
        ("Depends on: Phase 1, the vendor's API", ["1", "3"]),
        ("Depends on: Phase 12", None),
        ("Depends on phases 1 and 2.", ["1", "2"]),
        ("Tidy up. This phase depends only on phase 1", ["1"]),
        ("Independent of phase 3, so the two can run in parallel.", ["1", "2"]),
        ("It does not depend on phase 2 or 3.", ["1"]),
        ("This is not independent of phase 3.", None),
        ("Independent of phase 3, except for the schema.", None),
        ("Depends on phase 1 for the schema, among others.", None),
        ("Dependencies: none", None),
        ("Dependencies: requests, click", None),
        ("The exporter depends on phase 1 of the moon.", None),
        ("```yaml\ndepends_on: [1]\n```", None),
    ],
)
def test_label_under_a_phase_heading(text, expected):
    assert parse_markdown_plan(format_markdown_plan(text), []).phases[3].depends_on == expected


def test_phase_after_two_parallel_phases_waits_for_both():
    text = format_markdown_plan().replace("Setup\n", "Setup\n\nCan run in parallel with phase 2.\n")

    phases = parse_markdown_plan(text, []).phases

    assert [phase.depends_on for phase in phases] == [None, [], ["1", "2"], None]


def test_gate_block_names_the_command_that_clears_it(planned):
    planned.create_build(make_plan(None))

    planned.run_scaffold("block", "--gate", "1.1", "--reason", "wrong file")

    assert "Next: scaffold approve" in planned.run_scaffold("next").stdout


def test_goal_that_resembles_the_line_does_not_break_the_audit(planned):
    planned.write_file("plan.md", format_markdown_plan("**Depends on**: Phase 12"))

    result = planned.create_build("plan.md")

    assert "Depends on: phase 12" in [item.text for item in result.unplaced]
    assert planned.build.declared_dependencies == {}


def test_closing_list_names_phases_by_title_story_and_group():
    closing_text = (
        "## Dependencies\n\n"
        "- **Setup (Phase 1)**: No dependencies\n"
        "- **User Stories (Phase 2+)**: All depend on Setup phase completion\n"
        "- **User Story 2 (P2)**: Can start after US1 - May reuse its index\n"
        "- **Polish (Final Phase)**: Depends on all desired user stories being complete\n"
    )

    plan = parse_markdown_plan(format_markdown_plan("", closing_text), [])

    assert [phase.depends_on for phase in plan.phases] == [[], ["1"], ["1", "2"], ["2", "3"]]


def test_front_matter_relates_the_files_of_a_directory(tmp_path):
    for number, references in enumerate(["[]", "[]", '["03-01"]', "[02, 03]"], 1):
        (tmp_path / f"03-0{number}-PLAN.md").write_text(
            f"---\ndepends_on: {references}\n---\n# Part\n\n"
            f"## Phase 1: A\n\n- Create `a{number}.py`\n"
            f"\n## Phase 2: B\n\n- Create `b{number}.py`\n"
        )

    phases = parse_plan_directory(tmp_path, []).phases

    assert [phase.depends_on for phase in phases[::2]] == [[], [], ["1", "2"], ["3", "4", "5", "6"]]
    assert [phase.depends_on for phase in phases[1::2]] == [None] * 4


def test_model_reply_states_dependencies():
    phases = [
        {"title": "A", "depends_on": labels} for labels in (["previous"], [], ["1", "previous"])
    ]

    plan = DraftPlan.model_validate({"title": "Demo", "phases": phases}).to_plan()

    assert [phase.depends_on for phase in plan.phases] == [None, [], ["1", "2"]]
