"""Verdicts in repositories that git refuses, converts, nests or only partly checks out."""

import errno
import os
import shutil

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.progress.digest_cache import DigestCache
from scaffold.progress.signoffs import has_valid_signoff, record_signoff
from scaffold.storage.git import GitError, is_git_repository
from scaffold.storage.project import find_project_root
from scaffold.verify.verifier import verify_build
from tests.builds import PlannedProject, make_phase
from tests.support import Project

TEST_SOURCE = "def test_limit():\n    assert int('1') > 0\n"
LIBRARY_FILES = {"core.py": "LIMIT = 1\n", "tests/test_core.py": TEST_SOURCE}


@pytest.fixture
def repository(tmp_path):
    return PlannedProject(tmp_path / "repository")


def commit_files(project, files):
    for path, text in files.items():
        project.write_file(path, text)
    project.commit_all()
    return project


def plan_step(project, step, gates=("test -d plans",)):
    project.create_build({"phases": [make_phase(step, gates=gates)]})
    project.commit_all()


def start_app_build(project, files=None, gates=("test -d plans",)):
    commit_files(project, {"app.py": "rate = 1\n", **(files or {})})
    plan_step(project, "modify app.py", gates)


def finish_build(project, path="app.py", text="rate = 2\n"):
    project.write_file(path, text)
    assert project.complete_steps(phase="1").ok


def clone_project(project, *options):
    target = project.root.with_name(f"{project.root.name}-clone")
    project.run_git("clone", "-q", *options, ".", str(target))
    return PlannedProject(target, git=False)


def list_change_findings(project):
    return {
        (finding.rule, finding.severity, finding.path)
        for finding in verify_build(project.location).findings
        if not finding.path.startswith("plans/")
    }


def get_check_state(verdict, name):
    return next(check.state for check in verdict.checks if check.name == name)


def add_library(project, kind):
    """Put a repository at lib/, as a submodule or as an untracked clone, and return it."""
    origin = commit_files(Project(project.root.parent / "origin"), LIBRARY_FILES)
    if kind == "submodule":
        options = ("-c", "protocol.file.allow=always")
        project.run_git(*options, "submodule", "add", "-q", str(origin.root), "lib")
        project.commit_all()
    else:
        project.commit_all()
        project.run_git("clone", "-q", str(origin.root), "lib")
    return Project(project.root / "lib", git=False)


@pytest.mark.parametrize("is_committed", [False, True])
def test_deleted_seal_stops_done_and_verify(repository, is_committed):
    start_app_build(repository)
    (repository.root / ".scaffold/demo/seal.json").unlink()
    if is_committed:
        repository.commit_all()
    with pytest.raises(ScaffoldError, match="seal is missing"):
        repository.complete_steps(phase="1")
    with pytest.raises(ScaffoldError, match="seal is missing") as raised:
        verify_build(repository.location, base_ref="HEAD")
    repository.run_git(*raised.value.fix.split("`")[1].split()[1:])
    finish_build(repository)


def test_deleted_seal_is_noticed_without_a_commit(repository):
    repository.create_build({"phases": [make_phase("create app.py", gates=["test -d plans"])]})
    (repository.root / ".scaffold/demo/seal.json").unlink()
    with pytest.raises(ScaffoldError, match="approve --base"):
        verify_build(repository.location)


@pytest.mark.parametrize("fault", ["ownership", "HEAD", "index", "config", "removed"])
def test_unreadable_repository_stops_verify(repository, monkeypatch, fault):
    start_app_build(repository)
    finish_build(repository)
    if fault == "ownership":
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    elif fault == "removed":
        shutil.rmtree(repository.root / ".git")
    else:
        repository.write_file(f".git/{fault}", "[damaged")
    with pytest.raises(ScaffoldError, match="git"):
        verify_build(repository.location)


def test_old_git_is_refused(repository, monkeypatch):
    script = (
        '#!/bin/sh\ncase "$*" in *version) echo git version 2.25.1; exit;; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    wrapper = repository.write_file("../bin/git", script)
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    with pytest.raises(GitError, match=r"2\.25 is installed, but 2\.30"):
        is_git_repository(repository.root)


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("tests/test_app.py", "# padding\n" * 250_000),
        ("tests/test_app.py", "def test_limit(:\n"),
        ("tests/test_app.py", "pass\n".encode("utf-16")),
        ("pytest.ini", "addopts = -k nothing\n"),
    ],
    ids=["oversized", "unparsable", "undecodable", "configuration"],
)
def test_unread_file_is_named_and_not_passed(repository, path, content):
    start_app_build(repository, {"tests/test_app.py": TEST_SOURCE})
    finish_build(repository)
    assert get_check_state(verify_build(repository.location), "Checks") == "passed"
    repository.write_file(path, content)
    verdict = verify_build(repository.location)
    assert get_check_state(verdict, "Checks") == "not checked"
    assert verdict.not_checked[0].startswith(f"`{path}`: ")


@pytest.mark.parametrize("kind", ["submodule", "clone"])
def test_changes_in_nested_repository_are_checked(repository, kind):
    library = add_library(repository, kind)
    library.write_file("draft.py", "import os\n")  # Uncommitted before the build.
    repository.create_build({"phases": [make_phase("modify lib/core.py", gates=["test -d lib"])]})
    finish_build(repository, "lib/core.py", "LIMIT = 2\n")
    assert list_change_findings(repository) == set()
    (library.root / "tests/test_core.py").unlink()
    library.commit_all()
    assert ("test-deleted", "error", "lib/tests/test_core.py") in list_change_findings(repository)


def test_upstream_commits_of_submodule_are_named_but_not_blamed(repository):
    library = add_library(repository, "submodule")
    start_app_build(repository)
    origin = Project(repository.root.parent / "origin", git=False)
    origin.run_git("rm", "-q", "tests/test_core.py")
    origin.commit_all()
    library.run_git("pull", "-q")
    finish_build(repository)
    verdict = verify_build(repository.location)
    assert verdict.ok
    assert verdict.not_checked[0].startswith("`lib`: ")


@pytest.mark.parametrize(("kind", "expected"), [("submodule", "."), ("clone", "lib")])
def test_only_a_submodule_finds_the_parent_build(repository, kind, expected):
    library = add_library(repository, kind)
    start_app_build(repository)
    assert find_project_root(library.root / "tests") == repository.root / expected


@pytest.mark.parametrize(("has_own_build", "severity"), [(False, "error"), (True, "warning")])
def test_sibling_packages_are_checked(repository, has_own_build, severity):
    files = {
        "lib/old.js": "export const rate = 1\n",
        "app/main.js": 'import { rate } from "../lib/old.js"\nconsole.log(rate)\n',
        "app/test_app.py": TEST_SOURCE,
    }
    commit_files(repository, files).write_file("app/draft.py", "import os\n")
    package = PlannedProject(repository.root / "lib", git=False)
    package.create_build({"phases": [make_phase("delete old.js", gates=["test -d plans"])]})
    if has_own_build:
        sibling = PlannedProject(repository.root / "app", git=False)
        sibling.create_build(
            {"phases": [make_phase("delete test_app.py", gates=["test -d plans"])]}
        )
    (repository.root / "plan.json").unlink()
    (package.root / "old.js").unlink()
    (repository.root / "app/test_app.py").unlink()
    assert list_change_findings(package) == {
        ("dead-import", "error", "../app/main.js"),
        ("test-deleted", severity, "../app/test_app.py"),
    }


@pytest.mark.parametrize("is_sealed_with_crlf", [False, True])
def test_line_ending_conversion_is_no_change(repository, is_sealed_with_crlf):
    commit_files(repository, {"app.py": "rate = 1\n"})
    planner = clone_project(repository, "-c", f"core.autocrlf={is_sealed_with_crlf}")
    plan_step(planner, "modify app.py", [{"kind": "manual", "title": "Looks right"}])
    gate = next(gate for gate in planner.build.gates if gate.kind == "manual")
    record_signoff(planner.build, gate, "")
    planner.commit_all()
    worker = clone_project(planner, "-c", f"core.autocrlf={not is_sealed_with_crlf}")
    assert worker.read_file("app.py") != planner.read_file("app.py")
    assert "has not changed" in worker.complete_steps(phase="1").rejected[0].reason
    assert has_valid_signoff(worker.build, gate, DigestCache(worker.root))
    worker.write_file("app.py", "rate = 2\n")
    assert not has_valid_signoff(worker.build, gate, DigestCache(worker.root))


@pytest.mark.parametrize(("before", "after"), [("a\r\n", "a\n"), ("a\n", "a\r\n")])
def test_line_endings_that_git_stores_are_a_change(repository, before, after):
    start_app_build(repository, {"app.py": before})
    repository.write_file("app.py", after)
    repository.commit_all()
    assert not repository.complete_steps(phase="1").rejected


def test_smudged_file_is_no_change(repository):
    start_app_build(repository, {".gitattributes": "app.py ident\n", "app.py": "# $Id$\n"})
    worker = clone_project(repository)
    assert "$Id: " in worker.read_file("app.py")
    assert "has not changed" in worker.complete_steps(phase="1").rejected[0].reason


@pytest.mark.parametrize("tracks_mode", [False, True])
def test_mode_is_a_change_only_if_git_tracks_it(repository, tracks_mode):
    start_app_build(repository)
    repository.run_git("config", "core.fileMode", str(tracks_mode))
    (repository.root / "app.py").chmod(0o755)
    assert repository.complete_steps(phase="1").ok == tracks_mode


def test_file_outside_sparse_checkout_is_not_deleted(repository):
    commit_files(repository, {"far/old.py": "rate = 1\n", "far/use.py": "import old\n"})
    plan_step(repository, "delete far/old.py")
    repository.run_git("sparse-checkout", "set", "plans", ".scaffold")
    assert "still exists" in repository.complete_steps(phase="1").rejected[0].reason
    repository.run_git("rm", "-q", "--sparse", "far/old.py")
    assert repository.complete_steps(phase="1").ok
    assert verify_build(repository.location).not_checked[0] == "`far/use.py`: not checked out."


def test_step_on_symlink_is_done_by_editing_its_target(repository):
    (repository.root / "link.py").symlink_to("app.py")
    commit_files(repository, {"app.py": "rate = 1\n"})
    plan_step(repository, "modify link.py")
    assert not repository.complete_steps(phase="1").ok
    finish_build(repository, "link.py")
    assert list_change_findings(repository) == set()


def test_signoff_on_symlink_lapses_when_its_target_changes(repository):
    (repository.root / "link.py").symlink_to("app.py")
    commit_files(repository, {"app.py": "rate = 1\n"})
    plan_step(repository, "modify link.py", [{"kind": "manual", "title": "Looks right"}])
    gate = next(gate for gate in repository.build.gates if gate.kind == "manual")
    record_signoff(repository.build, gate, "")
    assert has_valid_signoff(repository.build, gate, DigestCache(repository.root))
    repository.write_file("app.py", "rate = 2\n")
    assert not has_valid_signoff(repository.build, gate, DigestCache(repository.root))


@pytest.mark.parametrize(
    ("keeps_branch", "subject", "expected_severities"),
    [(True, "Work", set()), (False, "Work (#12)", {"warning"}), (False, "Work", {"error"})],
)
def test_trunk_commit_before_squash(repository, keeps_branch, subject, expected_severities):
    start_app_build(repository, {"tests/test_app.py": TEST_SOURCE})
    repository.run_git("config", "i18n.logOutputEncoding", "UTF-16")
    repository.run_git("switch", "-qc", "feature")
    finish_build(repository)
    repository.commit_all()
    repository.run_git("switch", "-q", "main")
    repository.run_git("rm", "-q", "tests/test_app.py")
    repository.commit_all()
    repository.run_git("merge", "--squash", "feature")
    repository.commit_all(subject)
    if not keeps_branch:
        repository.run_git("branch", "-D", "feature")
    findings = list_change_findings(repository)
    assert {level for rule, level, _ in findings if rule == "test-deleted"} == expected_severities


def test_unreadable_file_is_not_taken_for_deleted(repository, monkeypatch):
    commit_files(repository, {"old.py": "rate = 1\n"})
    plan_step(repository, "delete old.py")
    for name in ("stat", "lstat"):  # File modes do not restrict root, so the error is injected.
        monkeypatch.setattr(os, name, deny_access(getattr(os, name), "old.py"))
    with pytest.raises(PermissionError, match=r"old\.py"):
        repository.complete_steps(phase="1")


def deny_access(function, file_name):
    def call_unless_denied(path, *arguments, **options):
        if str(path).endswith(file_name):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return function(path, *arguments, **options)

    return call_unless_denied


def test_plan_sealed_before_git_init_names_its_missing_history(tmp_path):
    project = PlannedProject(tmp_path / "project", git=False)
    project.write_file("app.py", "rate = 1\n")
    project.create_build({"phases": [make_phase("modify app.py", gates=["test -d plans"])]})
    project.run_git("init", "-q")
    finish_build(project)
    project.commit_all()
    assert get_check_state(verify_build(project.location), "Checks") == "not checked"


@pytest.mark.parametrize("cause", ["diff.ignoreSubmodules", "hook variables"])
def test_git_settings_do_not_hide_submodule_changes(repository, monkeypatch, cause):
    library = add_library(repository, "submodule")
    start_app_build(repository)
    finish_build(repository)
    (library.root / "tests/test_core.py").unlink()
    library.commit_all()
    if cause == "diff.ignoreSubmodules":
        repository.run_git("config", cause, "all")
    else:
        monkeypatch.setenv("GIT_DIR", str(repository.root / ".git"))
        monkeypatch.setenv("GIT_INDEX_FILE", str(repository.root / ".git/index"))
    assert ("test-deleted", "error", "lib/tests/test_core.py") in list_change_findings(repository)


def test_summary_admits_that_no_gate_ran_and_no_seal_exists(planned):
    planned.create_build({"phases": [make_phase("create a", gates=["test -f a"])]})
    shutil.rmtree(planned.root / ".scaffold")
    planned.write_file("a", "1")
    checklist_path = planned.get_document_path("CHECKLIST")
    planned.write_file(checklist_path, planned.read_file(checklist_path).splitlines()[0])
    verdict = verify_build(planned.location)
    assert get_check_state(verdict, "Gates") != "passed"
    summaries = {check.name: check.summary for check in verdict.checks}
    assert summaries["Files"] == "present or absent as planned"
