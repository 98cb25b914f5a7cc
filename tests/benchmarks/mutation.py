"""Times `verify` and `verify --deep` on a 22-file commit of werkzeug, beside mutmut.

    python -m tests.benchmarks.mutation WERKZEUG_CLONE [--mutmut-timeout SECONDS] [--keep DIRECTORY]

The commit is replayed as a build whose one gate is werkzeug's test suite, in a virtual environment
with an editable install. mutmut is given the functions that `--deep` tried.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.timing import Workspace
from tests.builds import make_phase

COMMIT = "44be63c2"
MUTMUT_VERSION = "3.10.0"
PACKAGES = (
    "pytest",
    "pytest-timeout",
    "watchdog",
    "cryptography",
    "ephemeral-port-reserve",
    "cffi",
)
ACTIONS = {"A": "create", "M": "modify", "D": "delete"}
SCAFFOLD = Path(sys.executable).with_name("scaffold")
# mutmut copies the project, where the tests that start a server process cannot run.
MUTMUT_CONFIG = """
[tool.mutmut]
source_paths = ["src/werkzeug"]
only_mutate = {paths}
pytest_add_cli_args_test_selection = ["tests", "-m", "not dev_server"]
pytest_add_cli_args = ["-W", "ignore"]
"""


@contextmanager
def print_duration(label):
    def read_cpu_time():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_time, start_cpu_time = time.perf_counter(), read_cpu_time()
    yield
    wall, cpu = time.perf_counter() - start_time, read_cpu_time() - start_cpu_time
    print(f"{label}: {wall:.1f} s ({cpu:.1f} s of processor time)", flush=True)


def create_finished_build(directory, clone):
    workspace = Workspace(directory)
    workspace.run_git("fetch", "-q", str(clone), "+refs/*:refs/upstream/*")
    workspace.run_git("reset", "-q", "--hard", f"{COMMIT}^")
    workspace.write_file(".git/info/exclude", ".venv/\nmutants/\n")
    subprocess.run([sys.executable, "-m", "venv", workspace.root / ".venv"], check=True)
    install_command = [".venv/bin/pip", "install", "-qq", "-e", ".", f"mutmut=={MUTMUT_VERSION}"]
    subprocess.run([*install_command, *PACKAGES], cwd=workspace.root, check=True)
    diff = workspace.run_git("diff", "--no-renames", "--name-status", "HEAD", COMMIT)
    steps = [f"{ACTIONS[line[0]]} {line[2:]}" for line in diff.splitlines()]
    plan = {"title": "Replay", "phases": [make_phase(*steps, gates=[".venv/bin/pytest -q"])]}
    plan_file = workspace.write_file("../plan.json", json.dumps(plan))
    workspace.run_checked(SCAFFOLD, "plan", plan_file, "--no-detect")
    workspace.run_git("cherry-pick", "-n", "-m1", COMMIT)
    with print_duration("done, which runs the gate once"):
        workspace.run_checked(SCAFFOLD, "done", "--phase", "1")
    return workspace


def time_verify(workspace, *options):
    with print_duration(" ".join(("verify", *options))):
        output = workspace.run_command(SCAFFOLD, "verify", "--json", *options).stdout
    workspace.write_file("../verdict.json", output)
    return json.loads(output)


def format_mutant_pattern(result):
    module = result["path"].removeprefix("src/").removesuffix(".py").replace("/", ".")
    owner, _, name = result["function"].rpartition(".")
    return f"{module}.{f'xǁ{owner}ǁ' if owner else 'x_'}{name}__mutmut_*"


def time_mutmut(workspace, results, timeout):
    paths = sorted({result["path"] for result in results})
    workspace.append_text("pyproject.toml", MUTMUT_CONFIG.format(paths=json.dumps(paths)))
    command = [".venv/bin/mutmut", "run", *map(format_mutant_pattern, results)]
    with print_duration("mutmut"), open(workspace.root.parent / "mutmut.log", "w") as log:
        options = {"cwd": workspace.root, "env": workspace.environment, "start_new_session": True}
        process = subprocess.Popen(command, stdout=log, stderr=log, **options)
        try:
            process.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            print(f"mutmut was stopped after {timeout} s")
    prefixes = tuple(format_mutant_pattern(result).rstrip("*") for result in results)
    exit_codes = [
        exit_code
        for file in workspace.root.glob("mutants/src/**/*.py.meta")
        for name, exit_code in json.loads(file.read_text())["exit_code_by_key"].items()
        if name.startswith(prefixes)
    ]
    print(
        f"mutmut finished {len(exit_codes) - exit_codes.count(None)} of {len(exit_codes)} mutants"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--mutmut-timeout", type=int, default=1_800)
    parser.add_argument("--keep", type=Path, help="Leave the repository here, for profiling.")
    options = parser.parse_args()
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
    with tempfile.TemporaryDirectory() as directory:
        workspace = create_finished_build(options.keep or Path(directory), options.clone.resolve())
        time_verify(workspace)
        results = time_verify(workspace, "--deep")["undone"]
        counts = Counter(
            ("functions" if result["function"] else "files", result["outcome"])
            for result in results
        )
        print(*(f"{count} {' '.join(key)}" for key, count in counts.items()), sep=", ", flush=True)
        time_mutmut(
            workspace, [item for item in results if item["function"]], options.mutmut_timeout
        )


if __name__ == "__main__":
    main()
