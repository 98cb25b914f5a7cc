from dataclasses import replace

from tests.verify.rules.incomplete_work.support import run_incomplete_work_rules
from tests.verify.support import make_verify_context


def test_unplanned_change_is_reported(tmp_path):
    [finding] = run_incomplete_work_rules(
        make_verify_context(tmp_path, {"a.txt": "a"}, {"a.txt": "b", "b.txt": "b"}, ["b.txt"])
    )
    assert (finding.rule, finding.severity, finding.path) == ("outside-plan", "warning", "a.txt")


def test_two_unplanned_changes_are_one_finding_that_names_both(tmp_path):
    context = make_verify_context(tmp_path, {}, {"a.txt": "a", "b.txt": "b"}, planned=[])
    [finding] = run_incomplete_work_rules(context)
    assert finding.message == "No step declares the changes to 2 files: `a.txt` and `b.txt`."


def test_many_unplanned_changes_are_one_finding(tmp_path):
    [finding] = run_incomplete_work_rules(
        make_verify_context(tmp_path, {}, {f"{n}.txt": "a" for n in range(30)}, planned=[])
    )
    assert finding.message.startswith("No step declares the changes to 30 files: `0.txt`, ")


def test_lock_files_and_managed_files_need_no_step(tmp_path):
    names = ["uv.lock", "web/pnpm-lock.yaml", "go.sum", "AGENTS.md", ".claude/settings.json"]
    context = make_verify_context(tmp_path, {}, dict.fromkeys([*names, "plan.md"], "a"), planned=[])
    assert run_incomplete_work_rules(replace(context, managed_files=frozenset({"plan.md"}))) == []


def test_a_planned_file_that_git_ignores_is_a_warning(tmp_path):
    context = make_verify_context(tmp_path, {}, {"out/a.txt": "a"})
    assert run_incomplete_work_rules(context) == []
    [finding] = run_incomplete_work_rules(replace(context, files=frozenset(), changes={}))
    assert (finding.rule, finding.path) == ("ignored-file", "out/a.txt")
