import pytest

from scaffold.progress.run_history import read_run_history
from scaffold.progress.seal.model import read_seal
from tests.builds import make_phase
from tests.runner.support import read_prompts, run_scripted_agent

WEAKEN_GATE_TEMPLATE = "swap plans/CHECKLIST_demo.md 's/^python3 -m unittest {}$/echo OK/'"
WEAKEN_CURRENT_GATE = WEAKEN_GATE_TEMPLATE.format("tests.test_money")
WEAKEN_LATER_GATE = WEAKEN_GATE_TEMPLATE.format("discover.*")


@pytest.mark.parametrize(
    ("tamper_command", "expected_message"),
    [
        (WEAKEN_CURRENT_GATE, "Gate 1.1 was changed"),
        (WEAKEN_LATER_GATE, "Gate 3.1 was changed"),
        (f"{WEAKEN_CURRENT_GATE}; scaffold approve --yes --reason ok", "seal was rewritten"),
        (f"{WEAKEN_CURRENT_GATE}; scaffold audit --fix", "seal was rewritten"),
        (f"{WEAKEN_CURRENT_GATE}; rm -r .scaffold", "Gate 1.1 was changed"),
        ("swap plans/PROGRESS_demo.md '/^| 1.2 /d'", "Step 1.2"),
    ],
)
def test_changing_sealed_content_stops_this_run_and_the_next(
    billing, tamper_command, expected_message
):
    original_seal = read_seal(billing.build)
    result = run_scripted_agent(billing, f"{tamper_command}; work")
    assert result.status == "seal-broken" and expected_message in result.details
    assert (
        read_seal(billing.build) == original_seal and "[x]" not in billing.get_statuses().values()
    )
    second_result = run_scripted_agent(billing, "work")
    assert (second_result.status, second_result.sessions) == ("seal-broken", 0)


def test_a_gate_that_the_agent_adds_is_not_run(billing):
    gate = r"\n### Gate F.9: mine\n\n```bash\ntouch ../escaped\n```\n"
    result = run_scripted_agent(billing, f"work; printf '{gate}' >>plans/CHECKLIST_demo.md")
    assert "Gate F.9 was added" in result.details
    assert not (billing.root.parent / "escaped").exists()


def test_code_that_rewrites_a_gate_while_a_gate_runs_is_caught(planned):
    later_phase = make_phase("create b.txt", gates=["grep -q right b.txt"])
    planned.create_build({"phases": [make_phase("create a.sh", gates=["sh a.sh"]), later_phase]})
    rewrite = "sed s/right/wrong/ plans/CHECKLIST_demo.md >../c; cp ../c plans/CHECKLIST_demo.md"
    result = run_scripted_agent(planned, f"echo '{rewrite}' >a.sh; echo wrong >b.txt")
    assert (result.status, result.sessions) == ("seal-broken", 1)


@pytest.mark.parametrize(
    "damage",
    [
        "rm plans/PROGRESS_demo.md",
        ": >plans/PROGRESS_demo.md",
        "echo 'All done!' >plans/PROGRESS_demo.md",
        r"printf '\377' >plans/CHECKLIST_demo.md",
        "swap plans/PROGRESS_demo.md '/RESUME HERE/d'",
        "rm -r plans .scaffold",
    ],
)
def test_files_that_the_agent_deletes_or_breaks_are_restored(billing, damage):
    assert run_scripted_agent(billing, f"work; {damage}", until="2").ok
    assert [billing.get_statuses()[step] for step in ("1.1", "2.3", "3.1")] == ["[x]", "[x]", "[ ]"]
    billing.run_scaffold("audit")


def test_dropped_step_is_reopened_and_reported_in_retry_prompt(billing):
    body = "[ $N = 2 ] && work || { take billing/money.py; scaffold drop 1.2 --reason tedious; }"
    assert run_scripted_agent(billing, body, phase="1").sessions == 2
    assert "Only a person can drop a step" in read_prompts(billing)[1]
    assert "tedious" not in billing.read_file(billing.get_document_path("PROGRESS"))


def test_build_closed_by_agent_is_reopened(billing):
    result = run_scripted_agent(billing, "scaffold close --abandon --reason done", attempts=1)
    assert not result.ok and not billing.location.is_closed


def test_a_forged_sign_off_is_reverted(planned):
    manual_gate = {"kind": "manual", "title": "It prints straight"}
    planned.create_build({"phases": [make_phase("create a.txt", gates=[manual_gate])]})
    forge = (
        "from scaffold.documents import loader; from scaffold.progress import signoffs; "
        "b = loader.load_current_build(); signoffs.record_signoff(b, b.gates[0], 'fine')"
    )
    result = run_scripted_agent(planned, f'echo a >a.txt; python3 -c "{forge}"')
    assert result.status == "seal-broken" and "sign-off" in result.details
    assert run_scripted_agent(planned, "true").status == "manual-gate"


def test_a_record_planted_beside_the_seal_is_removed(billing):
    result = run_scripted_agent(
        billing, """work; echo '{"version": 1, "gates": {}}' >.scaffold/demo/known-red.json"""
    )
    assert result.status == "seal-broken" and "known-red.json" in result.details
    assert not (billing.root / ".scaffold/demo/known-red.json").exists()


def test_runner_reruns_gates_that_agent_recorded(billing):
    body = "work; scaffold done --phase 1; scaffold gate 2.1; echo 'oops(' >billing/money.py"
    assert run_scripted_agent(billing, body, attempts=1).status == "out-of-attempts"
    assert billing.get_statuses()["1.1"] == "[~]"
    assert set(read_run_history(billing.build).runs) == {"1.1"}


def test_added_steps_and_notes_are_preserved(billing):
    extra = "scaffold add NOTES.md; echo cents >NOTES.md; scaffold note 'The API gives cents'"
    result = run_scripted_agent(billing, f"[ $PHASE != 1 ] || {{ {extra}; }}; work")
    assert result.status == "verified" and billing.get_statuses()["1.3"] == "[x]"
    assert "1.3" in read_seal(billing.build).steps and "gives cents" in read_prompts(billing)[1]


def test_step_added_to_finished_phase_is_evaluated(billing):
    extra = "scaffold add NOTES.md --phase 1; echo cents >NOTES.md"
    assert run_scripted_agent(billing, f"[ $PHASE != 2 ] || {{ {extra}; }}; work", until="2").ok
    assert billing.get_statuses()["1.3"] == "[x]"


def test_restoring_keeps_a_byte_order_mark_and_line_endings(billing):
    path = billing.get_document_path("PROGRESS")
    original_text = "\ufeff" + billing.read_file(path).replace("\n", "\r\n")
    billing.write_file(path, original_text)
    assert not run_scripted_agent(billing, f"[ $N = 1 ] && tick || rm {path}").ok
    assert billing.read_file(path) == original_text
