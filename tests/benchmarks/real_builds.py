"""Replays real plans against the commits that implemented them, and scores what scaffold reports.

    python -m tests.benchmarks.real_builds CASES.json CLONES_DIRECTORY [ID...]

CASES.json is a list such as `real_builds.json`, beside this file. A case names a `repo`
(`owner/name`), its `plan_path` at `plan_commit`, and the `base` and `head` commits of the work. Its
optional `labels` mark errors that are right: `{"rule": …, "path": …, "label": "true-defect"}`.
A clone is `CLONES_DIRECTORY/owner+name`, or the `repo` directory inside that.

Nothing from a plan or a repository is executed: `verify` runs only after every gate is replaced.
"""

import argparse
import json
import re
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.replay import isolate_environment, stub_missing_blobs
from tests.support import Project

BUILD_NAME = "replay"
INERT_GATE = {"command": "test -e .git"}
# Plans are not expected to name lock files or other planning documents.
UNSCORED_PATH = re.compile(
    r"^(\.planning|\.agent|thoughts)/|(^|/)(plans|specs)/.*\.md$|[.-]lock(\.\w+)?$|(^|/)go\.sum$"
)


class Score(NamedTuple):
    is_accepted: bool
    wrong_errors: list[str]
    lost_defect_count: int
    warning_count: int
    planned_paths: set[str]
    changed_paths: set[str]


def check_out_base(directory, clone, case):
    """Return a project at the case's base commit, with the plan committed and unticked."""
    project = Project(directory)
    objects_query = ("rev-parse", "--path-format=absolute", "--git-path", "objects")
    objects_directory = project.run_git("-C", str(clone), *objects_query)
    project.write_file(".git/objects/info/alternates", objects_directory)
    for commit in (case["base"], case["head"]):
        stub_missing_blobs(project, commit)
    project.run_git("read-tree", "-u", "--reset", case["base"])
    text = project.run_command("git", "show", f"{case['plan_commit']}:{case['plan_path']}").stdout
    project.write_file(case["plan_path"], re.sub(r"(?m)^(\s*[-*] \[)[xX]\]", r"\1 ]", text))
    project.commit_all("Add the plan")
    return project


def replace_gates(plan):
    """Return `plan` with one inert gate in each phase, and no command of its own."""
    phases = [phase | {"gates": [INERT_GATE]} for phase in plan["phases"]]
    return plan | {"phases": phases, "final_gates": []}


def verify_real_work(project, plan, case):
    """Plan the build with inert gates, apply the real commits, and return verify's findings."""
    source = project.root.with_name("plan.json")
    source.write_text(json.dumps(replace_gates(plan)))
    project.run_scaffold(
        "plan", str(source), "--name", BUILD_NAME, "--no-detect", expected_status=None
    )
    project.commit_all("Plan the build")
    build_paths = project.run_git("diff", "--name-only", "HEAD^", "HEAD").splitlines()
    project.run_git("read-tree", "-u", "--reset", case["head"])
    project.run_git("checkout", "HEAD", "--", *build_paths)
    (progress_path,) = (path for path in build_paths if f"PROGRESS_{BUILD_NAME}" in path)
    project.write_file(
        progress_path, re.sub(r"\| \[[ ~]\] \|", "| [x] |", project.read_file(progress_path))
    )
    project.run_scaffold("audit", "--fix", "--plan", BUILD_NAME, expected_status=None)
    project.commit_all("Do the work")
    (checklist_path,) = (path for path in build_paths if f"CHECKLIST_{BUILD_NAME}" in path)
    commands = re.findall(r"(?s)```bash\n(.*?)\n```", project.read_file(checklist_path))
    assert set(commands) == {INERT_GATE["command"]}, commands
    return project.run_json("verify", "--plan", BUILD_NAME, expected_status=None)["findings"]


def score_case(directory, clone, case):
    project = check_out_base(directory / "project", clone, case)
    diff = project.run_git("diff", "-z", "--no-renames", "--name-only", case["base"], case["head"])
    changed_paths = set(filter(None, diff.split("\0")))
    scored_paths = {path for path in changed_paths if not UNSCORED_PATH.search(path)} - {
        case["plan_path"]
    }
    arguments = ("plan", case["plan_path"], "--offline", "--dry-run", "--json")
    process = project.run_scaffold(*arguments, expected_status=None)
    if process.returncode == 2:
        return Score(False, ["the plan was refused"], 0, 0, set(), scored_paths)
    plan = json.loads(process.stdout)
    steps = [step for phase in plan["phases"] for step in phase["steps"]]
    named_paths = {step[key] for step in steps for key in ("path", "from") if step.get(key)}
    planned_paths = {
        path for path in named_paths if path in changed_paths or not UNSCORED_PATH.search(path)
    }
    findings = verify_real_work(project, plan, case)
    reported = {(item["rule"], item["path"]) for item in findings}
    errors = {(item["rule"], item["path"]) for item in findings if item["severity"] == "error"}
    labels = case.get("labels", [])
    defects = {(item["rule"], item["path"]) for item in labels if item["label"] == "true-defect"}
    return Score(
        is_accepted=process.returncode == 0,
        wrong_errors=[f"{rule} {path}" for rule, path in sorted(errors - defects)],
        lost_defect_count=len(defects - reported),
        warning_count=sum(item["severity"] == "warning" for item in findings),
        planned_paths=planned_paths,
        changed_paths=scored_paths | (planned_paths & changed_paths),
    )


def format_totals(scores):
    hit_count = sum(len(score.planned_paths & score.changed_paths) for score in scores)
    planned_count = sum(len(score.planned_paths) for score in scores)
    changed_count = sum(len(score.changed_paths) for score in scores)
    return "\n".join(
        (
            f"Builds: {len(scores)}",
            f"Plans accepted: {sum(score.is_accepted for score in scores)}",
            f"No error but true defects: {sum(not score.wrong_errors for score in scores)}",
            f"True defects lost: {sum(score.lost_defect_count for score in scores)}",
            f"Median warnings: {statistics.median(score.warning_count for score in scores):g}",
            f"Row precision: {hit_count / max(planned_count, 1):.2f}",
            f"Row recall: {hit_count / max(changed_count, 1):.2f}",
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", type=Path, metavar="CASES.json")
    parser.add_argument("clones_directory", type=Path, metavar="CLONES_DIRECTORY")
    parser.add_argument("ids", nargs="*", metavar="ID", help="replay only these cases")
    options = parser.parse_args()
    cases = {case["id"]: case for case in json.loads(options.cases.read_text())}
    if unknown_ids := set(options.ids) - cases.keys():
        parser.error(f"no such case: {', '.join(sorted(unknown_ids))}")
    scores = []
    for case in map(cases.get, options.ids or cases):
        clone = options.clones_directory.resolve() / case["repo"].replace("/", "+")
        clone = (
            clone if (clone / ".git").exists() or not (clone / "repo").is_dir() else clone / "repo"
        )
        with tempfile.TemporaryDirectory() as directory:
            isolate_environment(directory)
            scores.append(score_case(Path(directory), clone, case))
        print(f"{case['id']}: {'; '.join(scores[-1].wrong_errors) or 'no wrong error'}", flush=True)
    print(format_totals(scores))


if __name__ == "__main__":
    main()
