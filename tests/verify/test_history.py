import os

import pytest

from scaffold.core.errors import ScaffoldError
from scaffold.progress.tree_digests import snapshot_uncommitted_files
from scaffold.verify.history.changes import compute_changes
from tests.support import Project

SEAL_PATH = ".scaffold/demo/seal.json"
PROGRESS_PATH = "plans/PROGRESS_demo.md"
FILE_BODY = "".join(f"line {number}\n" for number in range(20))


class HistoryScenario:
    """A planned build whose plan is to modify a.py and b.py."""

    def __init__(self, project):
        self.project = project
        for path in ("a.py", "b.py", "other.py", "test_old.py"):
            project.write_file(path, f"# {path}\n{FILE_BODY}")
        project.commit_all()

    def seal_plan(self, branch=None, commit=True):
        if branch:
            self.project.run_git("checkout", "-qb", branch)
        self.base = self.project.run_git("rev-parse", "HEAD")
        self.uncommitted = snapshot_uncommitted_files(self.project.root)
        self.project.write_file(SEAL_PATH, "{}")
        self.project.write_file(PROGRESS_PATH, "todo\n")
        if commit:
            self.project.commit_all("plan")
        return self

    def commit_step(self, path="a.py"):
        self.append_text(path, "built\n")
        self.append_text(PROGRESS_PATH, "done\n")
        self.project.commit_all()

    def append_text(self, path, text):
        self.project.write_file(path, self.project.read_file(path) + text)

    def commit_as_colleague(self, branch="main", start=None, path="other.py"):
        """On `branch`, commit the deletion of a test and an edit to the top of `path`."""
        current_branch = self.project.run_git("branch", "--show-current")
        self.project.run_git("checkout", "-q", *(("-b", branch, start) if start else (branch,)))
        self.project.run_git("rm", "-q", "test_old.py")
        self.project.write_file(path, "theirs\n" + self.project.read_file(path))
        self.project.commit_all()
        self.project.run_git("checkout", "-q", current_branch)

    def switch_to_clone(self, *options):
        target = self.project.root.parent / "clone"
        self.project.run_git("clone", "-q", *options, self.project.root.as_uri(), str(target))
        self.project = Project(target, git=False)

    def get_changes(self, renames=None):
        changes = compute_changes(
            self.project.root, self.base, self.uncommitted, renames or {},
            seal_path=SEAL_PATH, planned_paths={"a.py", "b.py"},
        )  # fmt: skip
        return {path: change for path, change in changes.items() if path != PROGRESS_PATH}

    def get_certainty_by_path(self):
        return {path: change.is_certain for path, change in self.get_changes().items()}


@pytest.fixture
def scenario(project):
    return HistoryScenario(project)


def test_committed_staged_and_untracked_work_all_count(scenario, project):
    scenario.seal_plan().commit_step()
    project.run_git("rm", "-q", "b.py")
    project.write_file("new file\n.py", "new")
    changes = scenario.get_changes()
    assert set(changes) == {"a.py", "b.py", "new file\n.py"}
    assert changes["a.py"].after == changes["a.py"].before + b"built\n"
    assert (changes["b.py"].after, changes["new file\n.py"].before) == (None, None)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_hidden_from_git_status_count(scenario, project, flag):
    scenario.seal_plan()
    project.run_git("update-index", flag, "test_old.py", "other.py", "b.py")
    project.write_file("test_old.py", "")
    (project.root / "other.py").unlink()
    assert scenario.get_certainty_by_path() == {"test_old.py": True, "other.py": True}


def test_files_outside_a_sparse_checkout_are_not_deleted(scenario, project):
    project.write_file("far/away.py", "x")
    project.commit_all()
    scenario.seal_plan()
    project.run_git("sparse-checkout", "set", "plans", ".scaffold")
    assert not (project.root / "far").exists()
    assert scenario.get_changes() == {}


def test_converted_line_endings_are_no_change(scenario, project):
    scenario.seal_plan()
    scenario.switch_to_clone("-c", "core.autocrlf=true")
    assert "\r\n" in scenario.project.read_file("b.py")
    os.utime(scenario.project.root / "b.py", (1, 1))
    scenario.append_text("a.py", "built\r\n")
    (change,) = scenario.get_changes().values()
    assert change.after == change.before + b"built\n"


def test_a_mode_change_counts_only_where_git_tracks_modes(scenario, project):
    scenario.seal_plan()
    (project.root / "a.py").chmod(0o755)
    assert scenario.get_changes()["a.py"].before == scenario.get_changes()["a.py"].after
    project.run_git("config", "core.fileMode", "false")
    assert scenario.get_changes() == {}


def test_a_symlink_is_not_followed(scenario, project):
    scenario.seal_plan()
    (project.root / "link").symlink_to("nowhere")
    assert scenario.get_changes()["link"].after == b"nowhere"


def test_a_submodule_changes_when_its_commit_does(scenario, project):
    inner = Project(project.root / "vendor")
    project.commit_all()
    scenario.seal_plan()
    inner.write_file("scratch", "x")
    assert scenario.get_changes() == {}
    inner.commit_all()
    change = scenario.get_changes()["vendor"]
    assert None not in (change.before, change.after) and change.before != change.after


def test_large_and_binary_files_use_placeholders(scenario, project):
    project.write_file("data.csv", "x" * 3_000_000)
    project.write_file("image.png", b"\0" * 50_000)
    project.commit_all()
    scenario.seal_plan()
    scenario.append_text("data.csv", "y")
    scenario.append_text("image.png", "y")
    assert len(scenario.get_changes()) == 2
    for change in scenario.get_changes().values():
        assert change.before != change.after and len(change.before + change.after) < 200


def test_project_in_subdirectory_of_linked_worktree(scenario, project):
    project.write_file("app/a.py", "one")
    base = project.commit_all()
    project.run_git("worktree", "add", "-q", "../linked")
    linked = Project(project.root.parent / "linked", git=False)
    linked.write_file("a.py", "outside")
    linked.write_file("app/b.py", "two")
    linked.commit_all()
    linked.write_file("app/a.py", "three")
    changes = compute_changes(linked.root / "app", base, {}, {})
    assert {path: (change.before, change.after) for path, change in changes.items()} == {
        "a.py": (b"one", b"three"),
        "b.py": (None, b"two"),
    }


def test_a_repository_with_no_commit(tmp_path):
    project = Project(tmp_path / "new", git=False)
    project.run_git("init", "-q")
    project.write_file("mine.py", "mine")
    uncommitted = snapshot_uncommitted_files(project.root)
    project.write_file("a.py", "built")
    assert list(compute_changes(project.root, None, uncommitted, {})) == ["a.py"]
    project.commit_all()
    assert list(compute_changes(project.root, None, uncommitted, {})) == ["a.py"]


def test_nothing_is_written_under_git(scenario, project):
    def read_mtimes():
        return {path: path.stat().st_mtime_ns for path in (project.root / ".git").rglob("*")}

    os.utime(project.root / "b.py", (1, 1))
    scenario.append_text("other.py", "mine\n")
    before = read_mtimes()
    scenario.seal_plan(commit=False).append_text("a.py", "built\n")
    assert scenario.get_certainty_by_path() == {"a.py": True}
    assert read_mtimes() == before


def test_planned_and_unplanned_renames(scenario, project):
    scenario.seal_plan()
    project.run_git("mv", "other.py", "moved.py")
    project.run_git("rm", "-q", "a.py")
    project.write_file("c.py", "nothing alike")
    changes = scenario.get_changes({"between.py": "a.py", "c.py": "between.py"})
    assert {path: change.source for path, change in changes.items()} == {
        "c.py": "a.py",
        "moved.py": "other.py",
    }
    assert changes["c.py"].before.startswith(b"# a.py")


@pytest.mark.parametrize("commit", [True, False])
def test_work_uncommitted_at_planning_is_not_the_builds(scenario, project, commit):
    scenario.append_text("a.py", "mine\n")
    project.write_file("notes.txt", "mine")
    (project.root / "test_old.py").unlink()
    scenario.seal_plan(commit=commit)
    assert scenario.get_changes() == {}
    scenario.append_text("a.py", "built\n")
    assert scenario.get_certainty_by_path() == {"a.py": True}
    assert scenario.get_changes()["a.py"].before.endswith(b"mine\n")


def test_uncommitted_work_missing_from_clone_is_uncertain(scenario, project):
    scenario.append_text("a.py", "mine\n")
    scenario.append_text("other.py", "mine\n")
    project.write_file("notes.txt", "mine")
    scenario.seal_plan(commit=False).append_text("a.py", "built\n")
    project.run_git("add", "a.py", SEAL_PATH)
    project.run_git("commit", "-qm", "work")
    scenario.switch_to_clone()
    assert scenario.get_certainty_by_path() == {"a.py": False}


def test_untracked_files_that_become_ignored_are_not_deleted(scenario, project):
    project.write_file("out/log", "one")
    scenario.seal_plan(commit=False)
    project.write_file("out/log", "two")
    project.write_file(".gitignore", "out\n")
    assert scenario.get_certainty_by_path() == {".gitignore": True}


@pytest.mark.parametrize("sealed_on_main", [True, False])
@pytest.mark.parametrize("update", [("merge", "--no-edit"), ("merge", "--no-commit"), ("rebase",)])
def test_upstream_changes_are_excluded(scenario, project, update, sealed_on_main):
    scenario.seal_plan(None if sealed_on_main else "build")
    project.run_git("checkout", "-qB", "build")
    scenario.commit_step()
    scenario.commit_as_colleague()
    project.run_git(*update, "main")
    assert scenario.get_certainty_by_path() == {"a.py": True}


@pytest.mark.parametrize("path", ["a.py", "b.py"])
def test_upstream_change_to_planned_file_is_excluded(scenario, project, path):
    scenario.seal_plan("build").commit_step()
    scenario.commit_as_colleague(path=path)
    project.run_git("merge", "--no-edit", "main")
    scenario.switch_to_clone("--single-branch")
    assert scenario.get_certainty_by_path() == {"a.py": True}
    change = scenario.get_changes()["a.py"]
    assert change.after == change.before + b"built\n"


def test_reverting_upstream_change_is_attributed_to_build(scenario, project):
    scenario.seal_plan("build").commit_step()
    scenario.commit_as_colleague()
    project.run_git("merge", "--no-edit", "main")
    project.run_git("checkout", scenario.base, "--", "other.py")
    assert scenario.get_certainty_by_path() == {"a.py": True, "other.py": True}


def test_earlier_work_on_the_branch_and_main_in_one_file(scenario, project):
    project.run_git("checkout", "-qb", "build")
    scenario.append_text("other.py", "earlier\n")
    project.commit_all()
    scenario.seal_plan().commit_step()
    scenario.commit_as_colleague()
    project.run_git("merge", "--no-edit", "main")
    assert scenario.get_certainty_by_path() == {"a.py": True}


@pytest.mark.parametrize("checkout", ["main", "--detach"])
def test_the_build_merged_into_main(scenario, project, checkout):
    scenario.seal_plan("build").commit_step()
    scenario.commit_as_colleague()
    project.run_git("checkout", "-q", "main")
    project.run_git("checkout", "-q", checkout)
    project.run_git("merge", "--no-edit", "build")
    assert scenario.get_certainty_by_path() == {"a.py": True}


def test_a_side_branch_that_follows_the_plan_is_the_builds(scenario, project):
    scenario.seal_plan().commit_step()
    scenario.commit_as_colleague("side", start="HEAD~1", path="b.py")
    project.run_git("merge", "--no-edit", "side")
    assert scenario.get_certainty_by_path() == {"a.py": True, "b.py": True, "test_old.py": True}


def test_merged_branch_without_planned_work_is_uncertain(scenario, project):
    scenario.seal_plan().commit_step()
    scenario.commit_as_colleague("side", start="HEAD~1")
    project.run_git("merge", "--no-edit", "side")
    assert scenario.get_certainty_by_path() == {
        "a.py": True,
        "other.py": False,
        "test_old.py": False,
    }


def test_work_begun_on_main_stays_the_builds_after_branching(scenario, project):
    scenario.seal_plan()
    project.run_git("rm", "-q", "test_old.py")
    scenario.commit_step()
    project.run_git("checkout", "-qb", "build")
    scenario.commit_step("b.py")
    assert scenario.get_certainty_by_path() == {"a.py": True, "b.py": True, "test_old.py": True}


def test_commit_by_other_author_is_uncertain(scenario, project):
    scenario.seal_plan().commit_step()
    project.run_git("rm", "-q", "test_old.py")
    project.run_git("commit", "-qm", "tidy", "--author", "Other <other@example.com>")
    assert scenario.get_certainty_by_path() == {"a.py": True, "test_old.py": False}


def test_work_committed_before_the_seal_is_the_builds(scenario, project):
    scenario.seal_plan(commit=False).append_text("a.py", "built\n")
    project.run_git("rm", "-q", "test_old.py")
    project.run_git("commit", "-qam", "work")
    project.commit_all("the seal, late")
    assert scenario.get_certainty_by_path() == {"a.py": True, "test_old.py": True}


def test_progress_of_another_build_is_excluded(scenario, project):
    scenario.seal_plan()
    project.run_git("branch", "build")
    project.write_file("plans/PROGRESS_other.md", "done")
    scenario.commit_as_colleague()
    project.run_git("checkout", "-q", "build")
    scenario.commit_step()
    project.run_git("merge", "--no-edit", "main")
    assert scenario.get_certainty_by_path() == {"a.py": True}


def test_commits_before_squash_are_uncertain_once_its_branch_is_deleted(scenario, project):
    scenario.seal_plan("build").commit_step()
    scenario.commit_as_colleague()
    project.run_git("checkout", "-q", "main")
    project.run_git("merge", "--squash", "build")
    project.commit_all()
    assert scenario.get_certainty_by_path() == {"a.py": True}
    project.run_git("branch", "-D", "build")
    assert scenario.get_certainty_by_path() == {
        "a.py": True,
        "other.py": False,
        "test_old.py": False,
    }


def test_rebase_that_rewrites_base_commit(scenario, project):
    project.run_git("checkout", "-qb", "build")
    project.write_file("earlier.py", "earlier")
    project.commit_all()
    scenario.seal_plan().commit_step()
    scenario.commit_as_colleague()
    project.run_git("rebase", "main")
    assert scenario.get_certainty_by_path() == {"a.py": True}
    scenario.switch_to_clone()
    assert scenario.get_certainty_by_path() == {"a.py": True}


def test_missing_base_commit_without_fallback_raises(scenario):
    scenario.seal_plan(commit=False).base = "1" * 40
    with pytest.raises(ScaffoldError, match=r"111111111111.*--base"):
        scenario.get_changes()


def test_a_shallow_clone_is_refused_until_it_reaches_the_base(scenario):
    scenario.seal_plan().commit_step()
    scenario.switch_to_clone("--depth", "1")
    with pytest.raises(ScaffoldError, match="git fetch --unshallow"):
        scenario.get_changes()
    scenario.project.run_git("fetch", "-q", "--depth", "3")
    assert scenario.get_certainty_by_path() == {"a.py": True}
