"""Run the CI workflow and the pre-commit hook exactly as documented."""

import re
import shlex
import shutil

import pytest
import yaml

from tests.support import REPOSITORY_ROOT

ACTIONLINT = shutil.which("actionlint")
WORKFLOW, HOOK_SETTINGS = re.findall(
    r"(?s)```yaml\n(.*?)```", (REPOSITORY_ROOT / "docs/ci.md").read_text()
)


@pytest.mark.skipif(not ACTIONLINT, reason="needs actionlint")
def test_actionlint_accepts_the_workflow(project):
    process = project.run_command(ACTIONLINT, "-", stdin=WORKFLOW)
    assert process.returncode == 0, process.stdout


def test_workflow_verifies_pull_request(billing):
    command = yaml.safe_load(WORKFLOW)["jobs"]["verify"]["steps"][-1]["run"]
    billing.run_git("switch", "-qc", "build/money")
    billing.complete_phases().commit_all()
    billing.run_git("switch", "-q", "main")
    billing.write_file("NOTES", "Main has moved on.\n")
    billing.commit_all()
    billing.run_git("clone", "-q", ".", "../ci")
    billing.run_git("-C", "../ci", "switch", "-q", "--detach")
    assert billing.run_command("bash", "-c", f"BASE=main; {command}", cwd="../ci").returncode == 1
    billing.run_git("-C", "../ci", "merge", "-q", "--no-edit", "origin/build/money")
    process = billing.run_command("bash", "-c", f"BASE=main; {command}", cwd="../ci")
    assert process.returncode == 0, process.stdout
    assert "NOTES" not in process.stdout


def test_the_hook_audits_a_commit_that_touches_the_four_files(billing):
    (hook,) = yaml.safe_load((REPOSITORY_ROOT / ".pre-commit-hooks.yaml").read_text())
    assert yaml.safe_load(HOOK_SETTINGS)["repos"][0]["hooks"] == [{"id": hook["id"]}]
    assert all(re.search(hook["files"], path) for path in billing.location.paths.values())
    assert billing.run_command(*shlex.split(hook["entry"])).returncode == 0
    billing.remove_lines("PROGRESS", "billing/legacy.py")
    assert billing.run_command(*shlex.split(hook["entry"])).returncode == 1
