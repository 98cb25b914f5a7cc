"""Writing then reading gives the same plan, and an update changes only its own bytes."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from scaffold.documents.editor.patch import set_resume_pointer, set_step_statuses
from scaffold.documents.loader import make_build_location, parse_document_text
from scaffold.documents.models import RESUME_MARKER, StepStatus
from scaffold.documents.parse_cache import load_cached_document
from scaffold.markdown.lines import split_lines_with_endings
from scaffold.plan.models import Answer, Expect, Plan, PlanGate, PlanPhase, PlanStep, Server
from scaffold.planning.compose import compose_build

LOCATION = make_build_location(Path("/nowhere"), "plans", "demo", {})
MARKUP_FRAGMENTS = [
    *("```", "~~~", "`", "|", "\\", "*", "_", "<!--", "-->", "$5", "\\1", "請求書", "é", " ", "a"),
    *(
        "\n## Phase 9: No\n",
        "\n- [x] `b.py`\n",
        f"\n{RESUME_MARKER}\n",
        "\n===\n",
        "\n### Gate 7.7: No\n",
    ),
    "\n| Step | Action | File |\n|-|-|-|\n| 9.9 | delete | `no.py` |\n",
]
prose = st.lists(st.sampled_from(MARKUP_FRAGMENTS), max_size=6).map("".join)
line = prose.map(lambda text: " ".join(text.split())).filter(bool)
names = st.sampled_from(["__init__", "[slug]", "my page", "請求", "a|b", "a`b", "(app)", "x_y_z"])
paths = st.lists(names, min_size=1, max_size=3).map(lambda parts: "/".join(parts) + ".py")
steps = st.one_of(
    st.builds(
        PlanStep, action=st.sampled_from(["create", "modify", "delete"]), path=paths, change=prose
    ),
    st.builds(PlanStep, action=st.just("rename"), path=paths, source=paths),
    st.builds(PlanStep, action=st.just("task"), change=line.map("Run {}.".format)),
)
gates = st.builds(
    PlanGate,
    title=prose,
    description=prose,
    command=prose.map("echo {} end".format),
    expect=st.builds(
        Expect,
        exit=st.integers(0, 255),
        contains=st.lists(line, max_size=2),
        lacks=st.lists(line, max_size=2),
        output=st.sampled_from([None, ""]) | prose.map("a{}z".format),
        tests=st.none() | st.integers(1, 500),
    ),
    timeout=st.sampled_from([None, 0.5, 90, 7200]),
    directory=st.none() | names,
    answers=st.lists(st.builds(Answer, prompt=line, reply=st.just("") | line), max_size=2),
    serve=st.none() | st.builds(Server, command=line, until=line),
)
phases = st.builds(
    PlanPhase,
    title=prose,
    goal=prose,
    pattern=prose,
    details=prose,
    gotchas=st.lists(prose, max_size=2),
    steps=st.lists(steps, min_size=1, max_size=3),
    gates=st.lists(gates, max_size=2),
)


@st.composite
def plans(draw):
    drawn_phases = draw(st.lists(phases, min_size=1, max_size=4))
    for phase, phase_id in zip(drawn_phases, ["0", "2b", "2.1", "2.10"], strict=False):
        phase.id = phase_id
    final_gates = draw(st.lists(gates, max_size=1))
    return Plan(
        title=draw(prose),
        goal=draw(prose),
        context=draw(prose),
        phases=drawn_phases,
        final_gates=final_gates,
    )


@given(plans())
def test_rendered_documents_parse_back_to_plan(plan):
    build = compose_build(plan, LOCATION)

    expected_steps = [
        (phase.id, step.action, step.path or "", step.source or "")
        for phase in plan.phases
        for step in phase.steps
    ]
    for document in (build.spec, build.progress):
        assert [
            (step.phase, step.action, step.path, step.source) for step in document.steps
        ] == expected_steps
    for document in build.documents.values():
        assert not document.parse_errors
        assert [section.phase for section in document.phases] == [phase.id for phase in plan.phases]
    planned_gates = [*(gate for phase in plan.phases for gate in phase.gates), *plan.final_gates]
    for gate, parsed_gate in zip(planned_gates, build.gates, strict=True):
        assert not parsed_gate.parse_errors
        assert (parsed_gate.spec.command, parsed_gate.spec.exit) == (gate.command, gate.expect.exit)
        assert list(parsed_gate.spec.contains) == gate.expect.contains
        assert list(parsed_gate.spec.lacks) == gate.expect.lacks
        assert (parsed_gate.spec.output, parsed_gate.spec.min_tests) == (
            gate.expect.output,
            gate.expect.tests,
        )
        assert (parsed_gate.spec.timeout, parsed_gate.spec.directory) == (
            gate.timeout or 600,
            gate.directory or ".",
        )
        assert list(parsed_gate.spec.answers) == [
            (answer.prompt, answer.reply) for answer in gate.answers
        ]
        assert parsed_gate.spec.serve == (gate.serve and (gate.serve.command, gate.serve.until))
    assert len(build.progress.markers) == build.progress.text.count(RESUME_MARKER) == 1


@given(plans(), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]), st.data())
def test_status_update_changes_one_cell_and_matches_reparse(plan, newline, bom, data):
    text = bom + compose_build(plan, LOCATION).progress.text.replace("\n", newline).rstrip()
    before = parse_document_text("PROGRESS", "p.md", text)
    step = data.draw(st.sampled_from(before.steps))
    status = data.draw(st.sampled_from(list(StepStatus)[1:]))

    with_status = set_step_statuses(before, {step.id: status})
    with_pointer = set_resume_pointer(with_status, f"Phase {step.phase}, Step 1: {step.summary}")

    expected = split_lines_with_endings(text)
    expected[step.line - 1] = expected[step.line - 1].replace("[ ]", status, 1)
    assert with_status.text == "".join(expected)
    changed_lines = [
        line_number
        for line_number, pair in enumerate(
            zip(expected, split_lines_with_endings(with_pointer.text), strict=True), 1
        )
        if len(set(pair)) > 1
    ]
    assert changed_lines in ([], [before.markers[0].pointer_line])
    assert with_pointer == parse_document_text("PROGRESS", "p.md", with_pointer.text)


def test_parse_cache_holds_each_parsed_document(billing):
    for kind, document in billing.build.documents.items():
        parsed = parse_document_text(kind, document.path, document.text)
        assert load_cached_document(billing.root, kind, document.path) == parsed
