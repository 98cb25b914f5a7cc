"""A gate's secret appears in CHECKLIST and in no other committed file."""

import pytest

from tests.builds import make_phase

SECRET = "ghp_" + "aZ3k9Qw7Lm2Xv5Rt8Yb1Nc4Hd6Jf0Gs9PeUi"
ROTATED_SECRET = SECRET[:-4] + "7Tq2"


def build_plan_with_secret(secret, *extra_steps):
    gate = {"command": f"TOKEN={secret} cat a.py", "expect": {"lacks": [secret]}}
    return {"phases": [make_phase("create a.py", *extra_steps, gates=[gate])]}


def find_files_with_secret(project, secret):
    return [
        path for path, content in project.read_all_files().items() if secret[4:].encode() in content
    ]


@pytest.fixture
def project_with_secret(planned):
    planned.create_build(build_plan_with_secret(SECRET))
    planned.write_file("a.py", "x\n")
    return planned


def test_changed_secret_is_detected_but_not_recorded(project_with_secret):
    assert project_with_secret.complete_steps("1.1").ok
    assert find_files_with_secret(project_with_secret, SECRET) == ["plans/CHECKLIST_demo.md"]
    project_with_secret.edit_document("CHECKLIST", SECRET, ROTATED_SECRET)
    assert (
        "Gate 1.1 was changed"
        in project_with_secret.run_scaffold("audit", expected_status=1).stdout
    )
    project_with_secret.run_scaffold("approve", "--yes", "--reason", "Rotated")
    assert (
        find_files_with_secret(project_with_secret, SECRET),
        find_files_with_secret(project_with_secret, ROTATED_SECRET),
    ) == ([], ["plans/CHECKLIST_demo.md"])


def test_amend_does_not_restore_removed_secret(project_with_secret):
    project_with_secret.edit_document("CHECKLIST", SECRET, "$KEY")
    project_with_secret.run_scaffold(
        "amend",
        project_with_secret.prepare_plan_source(build_plan_with_secret(SECRET, "create b.py")),
        "--yes",
    )
    assert find_files_with_secret(project_with_secret, SECRET) == []
    assert len(project_with_secret.build.gates) == 1


def test_signoff_is_valid_with_redacted_claim(planned):
    planned.create_build({"phases": [make_phase("create a.py")]})
    planned.edit_document("CHECKLIST", "A person has tried", f"With {SECRET}, a person has tried")
    planned.run_scaffold("audit", "--fix")
    assert planned.run_in_terminal("signoff", "F.1", answer="y")[0] == 0
    planned.run_scaffold("gate", "F.1")
    assert find_files_with_secret(planned, SECRET) == ["plans/CHECKLIST_demo.md"]
