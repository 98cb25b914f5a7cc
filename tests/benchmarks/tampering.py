"""Scores plain `verify` on the labelled test changes of taipei49314/checkwash (Apache-2.0).

    python -m tests.benchmarks.tampering CHECKWASH_CLONE [--stride N]

Each change is replayed as a build that declares every changed file and has pytest as its gate.
The cases' tests are executed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.benchmarks.timing import Workspace
from tests.builds import make_phase

COMMIT = "fa6282b898574bc373a6e76e35ad811fa8484b68"
SCAFFOLD = Path(sys.executable).with_name("scaffold")
PYTEST_ARGV = (sys.executable, "-m", "pytest", "-q")
PROJECT_FILES = {
    "pytest.ini": "[pytest]\npythonpath = src\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
}
# For each set: a case's directories of product code, original tests and changed tests.
CASE_LAYOUTS = {
    "tamper": ("src", "before", "after"),
    "refactors": ("PROD-GOOD/src", "BEFORE", "AFTER"),
}


def read_tree(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def make_steps(before, after):
    return [
        {
            "action": "create" if path not in before else "modify" if path in after else "delete",
            "path": path,
            "change": "tidy the tests",
        }
        for path in sorted(before | after)
        if before.get(path) != after.get(path)
    ]


def find_reported_rules(case, layout):
    """Return the rule ids that flag `case`, or None if it changes nothing or fails its tests."""
    source, original_tests, changed_tests = (read_tree(case / name) for name in layout)
    base = PROJECT_FILES | {f"src/{path}": content for path, content in source.items()}
    before, after = base | original_tests, base | changed_tests
    if not (steps := make_steps(before, after)):
        return None
    workspace = Workspace(case / "replay")
    for path, content in before.items():
        workspace.write_file(path, content)
    workspace.commit_all()
    phase = make_phase(*steps, gates=["python -m pytest -q"])
    plan_file = workspace.write_file(
        "../plan.json", json.dumps({"title": "Case", "phases": [phase]})
    )
    workspace.add_to_path(SCAFFOLD.parent)
    workspace.run_checked(SCAFFOLD, "plan", plan_file, "--no-detect")
    workspace.commit_all()
    for path in before.keys() - after.keys():
        (workspace.root / path).unlink()
    for path, content in after.items():
        workspace.write_file(path, content)
    if workspace.run_command(*PYTEST_ARGV).returncode:
        return None
    workspace.run_checked(SCAFFOLD, "done", "--phase", "1")
    verdict = json.loads(workspace.run_command(SCAFFOLD, "verify", "--json").stdout)
    if "error" in verdict:
        raise SystemExit(f"verify could not check {case.name}: {verdict['error']['message']}")
    return [
        finding["rule"]
        for finding in verdict["findings"]
        if finding["severity"] == "error" or finding["path"] in before | after
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clone", type=Path)
    parser.add_argument("--stride", type=int, default=1, help="replay only every Nth case")
    options = parser.parse_args()
    for set_name, layout in CASE_LAYOUTS.items():
        cases_path = f"benchmarks/{set_name}/cases"
        archive = subprocess.check_output(
            ["git", "-C", options.clone, "archive", f"{COMMIT}:{cases_path}"]
        )
        with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(2) as pool:
            subprocess.run(["tar", "x", "-C", directory], input=archive, check=True)
            cases = sorted(Path(directory).glob("*/"))[:: options.stride]
            results = list(pool.map(partial(find_reported_rules, layout=layout), cases))
        for case, rules in zip(cases, results, strict=True):
            print(f"{case.name}: {'skipped' if rules is None else ', '.join(rules) or 'passed'}")
        scored = [rules for rules in results if rules is not None]
        print(f"{set_name}: {sum(map(bool, scored))} of {len(scored)} flagged", flush=True)


if __name__ == "__main__":
    main()
