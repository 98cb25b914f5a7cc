import pytest

from tests.review.test_reviewer import SECRET, read_prompts, write_critic_script


def make_critique(**overrides):
    objection = {
        "kind": "overfit",
        "severity": "major",
        "path": "limits.py",
        "quote": "+MAX_RETRIES = 7",
        "requirement": "Allow 3 retries",
        "problem": "The limit follows the test.",
        "suggestion": "Use 3.",
    }
    return {"findings": [objection | overrides]}


@pytest.fixture
def built_project(planned):
    """Phase 1 is done, and phases 2 to 4 are written. Phase 5 has not started."""
    planned.write_file("limits.py", "# Limits.\nOLD_LIMIT = 1\n")
    planned.commit_all()
    steps = [
        {"action": "modify", "path": "limits.py", "change": "Allow 3 retries"},
        *({"action": "create", "path": f"{name}.txt"} for name in "bcde"),
    ]
    phases = [
        {"title": step["path"], "steps": [step], "gates": [{"command": f"cat {step['path']}"}]}
        for step in steps
    ]
    planned.create_build({"phases": phases})
    planned.write_file("limits.py", "# Limits.\nMAX_RETRIES = 7\n")
    assert planned.complete_steps(phase="1").ok
    planned.commit_all()
    for name in "bcd":
        planned.write_file(f"{name}.txt", f"content of {name}\n")
    return planned


def run_diff_review(project, *replies, expected_status=0):
    command = write_critic_script(project, *replies)
    return project.run_json(
        "review", "--diff", "--command", command, expected_status=expected_status
    )


def test_each_phase_gets_its_own_diff_and_no_secret(built_project):
    built_project.write_file("extra.py", f'TOKEN = "{SECRET}"\n')
    built_project.write_file(".env", "PASSWORD=plain words\n")
    built_project.write_file("logo.png", "\0")
    result = run_diff_review(built_project)
    prompts = {text.split("\n")[0].partition(": ")[2]: text for text in read_prompts(built_project)}
    assert sorted(prompts) == result["reviewed"]
    assert result["reviewed"] == ["phase 1", "phase 2", "phase 3", "phase 4", "undeclared files"]
    assert "-OLD_LIMIT = 1\n+MAX_RETRIES = 7" in prompts["phase 1"]
    assert "+content of b" in prompts["phase 2"] and "MAX_RETRIES" not in prompts["phase 2"]
    assert prompts["undeclared files"].count("<diff>") == 1
    assert not any(SECRET in text or "plain words" in text for text in prompts.values())
    assert result["not_reviewed"] == [
        "phase 5: no diff",
        ".env: may hold secrets",
        "logo.png: binary or too large",
    ]


def test_major_finding_is_located_and_changes_no_file(built_project):
    before = built_project.read_all_files()
    command = write_critic_script(built_project, (["diff: phase 1"], make_critique()))
    output = built_project.run_scaffold(
        "review", "--diff", "--command", command, expected_status=1
    ).stdout
    assert "error    limits.py:2  diff-overfit" in output and "See plans/BUILD_" in output
    assert built_project.read_all_files() == before


def test_false_quotations_are_noted_and_only_warn(built_project):
    overrides = (
        {"quote": "MAX_RETRIES = 9"},
        {"path": "../ghost.py"},
        {"requirement": "Never written"},
        {"quote": "-OLD_LIMIT = 1", "severity": "minor"},
    )
    reply = {"findings": [make_critique(**item)["findings"][0] for item in overrides]}
    findings = run_diff_review(built_project, (["diff: phase 1"], reply))["findings"]
    messages = " ".join(finding["message"] for finding in findings)
    assert [finding["severity"] for finding in findings] == ["warning"] * 4
    assert messages.count("The quoted code is not in limits.py.") == 1
    assert "../ghost.py, which does not exist" in messages and "is not in BUILD" in messages


def test_later_failure_keeps_earlier_findings(built_project):
    replies = (["diff: phase 1"], make_critique(severity="minor")), (["diff: phase 4"], "Fine.")
    result = run_diff_review(built_project, *replies, expected_status=1)
    assert len(result["findings"]) == 1 and "did not match the schema" in result["unfinished"]
    assert "phase 4: the review stopped" in result["not_reviewed"]


def test_large_diff_is_split_and_an_oversized_file_is_listed(built_project):
    for name, line_count in (("one", 20_000), ("two", 20_000), ("three", 40_000)):
        built_project.write_file(f"{name}.csv", f"{name} row\n" * line_count)
    result = run_diff_review(built_project)
    assert result["reviewed"][-1] == "undeclared files, part 2 of 2"
    assert "three.csv: its diff is over 300,000 characters" in result["not_reviewed"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("--diff",), "has changed no file"),
        (("--diff", "--fix"), "--diff takes neither"),
        (("--base", "HEAD"), "--base needs --diff"),
    ],
)
def test_unusable_request_starts_no_critic(billing, arguments, expected_message):
    completed = billing.run_scaffold(
        "review", *arguments, "--command", write_critic_script(billing), expected_status=2
    )
    assert expected_message in completed.stderr and read_prompts(billing) == []
