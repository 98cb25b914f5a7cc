"""Replays real commits as honest builds, and prints every error that `verify` reports.

    python -m tests.benchmarks.replay GIT_DIR... [--commits N] [--skip N] [--warnings]

A commit's parent is the starting tree and its diff is the plan. Half of the commits are the latest
that delete or rename a source file, as those are the hardest; half are the latest others that
change one. Nothing from the repository is executed.
"""

import argparse
import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from tests.support import Project

ACTIONS = {"A": "create", "M": "modify", "T": "modify", "D": "delete", "R": "rename"}
SOURCE_GLOBS = ("*.py", "*.ts", "*.tsx", "*.js", "*.jsx", "*.mjs", "*.cjs")
MAX_CHANGED_FILES = 200
GATE = {"command": "cat ../finished", "expect": {"output": "yes"}}


def select_commits(project, git_dir, count, skip):
    def list_recent_commits(*options):
        log = ("log", "--no-merges", "--min-parents=1", "-2000", "--format=%H", *options)
        return project.run_git("--git-dir", git_dir, *log, "--", *SOURCE_GLOBS).split()

    deleting_commits = list_recent_commits("--no-renames", "--diff-filter=D")
    other_commits = [commit for commit in list_recent_commits() if commit not in deleting_commits]
    return [
        commit
        for group in (deleting_commits, other_commits)
        for commit in group[skip // 2 :][: count // 2]
    ]


def iter_commit_steps(project, commit):
    fields = iter(project.run_git("diff", "-zM", "--name-status", f"{commit}^", commit).split("\0"))
    for status in filter(None, fields):
        source = {"from": next(fields)} if status[0] == "R" else {}
        yield {"action": ACTIONS[status[0]], "path": next(fields), **source}


def replay_commit(project, commit, steps):
    """Replay `commit` as a build and return the findings of `verify`."""
    parent_directory = project.root.parent
    project.run_git("read-tree", "-u", "--reset", f"{commit}^")
    project.run_git("clean", "-qfdx")
    project.run_git("commit", "-q", "--allow-empty", "-m", "start")
    plan = {"title": "Replay", "phases": [{"title": "Commit", "steps": steps, "gates": [GATE]}]}
    (parent_directory / "plan.json").write_text(json.dumps(plan))
    (parent_directory / "finished").write_text("no")
    project.run_scaffold(
        "plan", str(parent_directory / "plan.json"), "--no-detect", expected_status=None
    )
    project.run_git("read-tree", "-u", "--reset", commit)
    (parent_directory / "finished").write_text("yes")
    project.run_scaffold("done", "--phase", "1", expected_status=None)
    process = project.run_scaffold("verify", "--json", expected_status=None)
    if process.returncode == 2:
        return [
            {"severity": "error", "rule": "refused", "message": process.stdout + process.stderr}
        ]
    return json.loads(process.stdout)["findings"]


def stub_missing_blobs(project, commit):
    """Replace the blobs that a partial clone lacks, such as images, with an empty one."""
    empty_blob = project.run_git("hash-object", "-w", os.devnull).strip()
    for revision in (commit, f"{commit}^"):
        for line in project.run_command("git", "ls-tree", "-rl", revision).stdout.splitlines():
            _, _, blob, size, *_ = line.split()
            if size == "BAD":
                project.run_git("update-ref", f"refs/replace/{blob}", empty_blob)


def iter_replays(git_dir, temp_directory, count, skip):
    project = Project(temp_directory / "project")
    objects_query = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
    project.write_file(
        ".git/objects/info/alternates", project.run_git("--git-dir", git_dir, *objects_query)
    )
    for commit in select_commits(project, git_dir, count, skip):
        stub_missing_blobs(project, commit)
        if len(steps := list(iter_commit_steps(project, commit))) > MAX_CHANGED_FILES:
            print(git_dir, commit[:10], f"left out: it changes {len(steps)} files", flush=True)
        else:
            yield commit, replay_commit(project, commit, steps)
    shutil.rmtree(project.root)


def isolate_environment(home):
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("git_dirs", nargs="+", type=os.path.abspath, metavar="GIT_DIR")
    parser.add_argument("--commits", type=int, default=20, help="how many from each repository")
    parser.add_argument("--skip", type=int, default=0, help="how many to pass over first")
    parser.add_argument("--warnings", action="store_true", help="print warnings too")
    options = parser.parse_args()
    total, failed, rules = 0, 0, Counter()
    with tempfile.TemporaryDirectory() as temp_directory:
        isolate_environment(temp_directory)
        for git_dir in options.git_dirs:
            for commit, findings in iter_replays(
                git_dir, Path(temp_directory), options.commits, options.skip
            ):
                total += 1
                failed += any(finding["severity"] == "error" for finding in findings)
                rules.update(f"{finding['severity']} {finding['rule']}" for finding in findings)
                for finding in findings:
                    if options.warnings or finding["severity"] == "error":
                        fields = (finding.get(key) for key in ("rule", "path", "line", "message"))
                        print(git_dir, commit[:10], finding["severity"], *fields, flush=True)
    print(*(f"{number:6} {rule}" for rule, number in sorted(rules.items())), sep="\n")
    print(f"{failed} of {total} builds have an error. Read each: some commits do leave a fault.")


if __name__ == "__main__":
    main()
