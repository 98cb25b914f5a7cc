"""Time `run -j 4` beside ralph-tui with the same scripted agent, and the creation of a worktree."""

import json
import subprocess
import time
from functools import partial
from itertools import count

from tests.benchmarks.environments import SCAFFOLD, ensure_peer_installed, get_install_directory
from tests.benchmarks.timing import (
    Workspace,
    format_benchmark_table,
    measure_medians,
    require_condition,
)
from tests.builds import make_phase

WORKER_COUNT = "4"
ROUND_COUNT = 3
# For each workload: its best schedule in seconds, and each task's seconds and dependency.
WORKLOADS = {
    "12 independent, no sleep": (0, [(0, None)] * 12),
    "12 independent, 2 s each": (6, [(2, None)] * 12),
    "One of 6 s, beside a chain of three of 2 s": (6, [(6, None), (2, None), (2, 2), (2, 3)]),
    "12 independent: 4, 1, 1, 1 s, three times": (6, [(s, None) for s in (4, 1, 1, 1) * 3]),
}
# A task is titled `job-N-SECONDS`, which each tool puts in the heading of its prompt.
AGENT_SCRIPT = r"""#!/bin/sh
[ "$1" != --version ] || { echo 2.0.0; exit; }
job=$({ cat; echo "$@"; } | grep -oE '(Start Phase|Your Task).*job-[0-9]+-[0-9]+' | head -1)
job=${job##*job-}
sleep "${job#*-}"
echo done >"p${job%-*}.txt"
echo '{"type":"result","result":"<promise>COMPLETE</promise>"}'
"""
RALPH_CONFIG = """configVersion = "2.1"
agent = "claude"
command = "{agent}"
tracker = "json"
autoCommit = true
maxIterations = 50
iterationDelay = 0
"""


def compare_parallel_runs(directory, _sizes):
    directories = (directory / str(number) for number in count())
    preparers = {"scaffold": prepare_scaffold_run}
    if ensure_peer_installed("ralph-tui") and ensure_peer_installed("bun"):
        preparers["ralph-tui"] = prepare_ralph_run
    rows = []
    for name, (best_seconds, tasks) in WORKLOADS.items():
        trials = {
            tool: partial(prepare_trial, prepare, directories, tasks)
            for tool, prepare in preparers.items()
        }
        medians = measure_medians(trials, ROUND_COUNT)
        rows.append([name, f"{best_seconds} s", *(f"{value:.2f} s" for value in medians.values())])
    yield format_benchmark_table("Parallel phases", ["Tasks", "Best schedule", *preparers], rows)
    seconds = measure_worktree_creation(Workspace(next(directories)))
    yield f"A worktree of 5,000 files and 10,000 in node_modules is ready after {seconds:.2f} s.\n"


def prepare_trial(prepare, directories, tasks):
    workspace = Workspace(next(directories))
    agent = workspace.write_file("../agent.sh", AGENT_SCRIPT).resolve()
    agent.chmod(0o755)
    return prepare(workspace, agent, tasks)


def plan_tasks(workspace, tasks):
    phases = [
        make_phase(f"create p{n}.txt", gates=[f"grep -q done p{n}.txt"], title=f"job-{n}-{seconds}")
        | {"depends_on": [str(dependency)] if dependency else []}
        for n, (seconds, dependency) in enumerate(tasks, 1)
    ]
    workspace.write_file("../plan.json", json.dumps({"title": "Bench", "phases": phases}))
    workspace.run_checked(SCAFFOLD, "plan", "../plan.json", "--no-detect")
    workspace.commit_all()


def prepare_scaffold_run(workspace, agent, tasks):
    plan_tasks(workspace, tasks)
    arguments = ("run", "-j", WORKER_COUNT, "--commit", "--command", agent)
    return workspace.prepare_call(SCAFFOLD, *arguments, expected_pattern="Verified")


def prepare_ralph_run(workspace, agent, tasks):
    stories = [
        {
            "id": f"US-{n}",
            "title": f"job-{n}-{seconds}",
            "description": f"Write p{n}.txt",
            "acceptanceCriteria": [],
            "priority": 1,
            "passes": False,
            "dependsOn": [f"US-{dependency}"] if dependency else [],
        }
        for n, (seconds, dependency) in enumerate(tasks, 1)
    ]
    workspace.write_file("prd.json", json.dumps({"name": "Bench", "userStories": stories}))
    workspace.write_file(".gitignore", ".ralph-tui/\n")
    workspace.write_file(".ralph-tui/config.toml", RALPH_CONFIG.format(agent=agent))
    workspace.commit_all()
    bun = next(get_install_directory("bun").glob("node_modules/@oven/*/bin/bun"))
    program = get_install_directory("ralph-tui") / "node_modules/ralph-tui/dist/cli.js"
    options = f"--headless --no-setup --no-notify --parallel {WORKER_COUNT} --direct-merge"
    run_command = f"{bun} {program} run --prd prd.json {options} && ls p*.txt | wc -l"
    return workspace.prepare_call("sh", "-c", run_command, expected_pattern=rf"\b{len(tasks)}\n")


def measure_worktree_creation(workspace):
    """Return the seconds from the run's header to the first attempt."""
    workspace.write_file(".gitignore", "node_modules/\n")
    for number in range(5_000):
        workspace.write_file(f"src/{number // 50}/{number}.js", f"export default {number};\n" * 40)
    for number in range(10_000):
        workspace.write_file(f"node_modules/p{number // 20}/{number}.js", f"// {number}\n" * 300)
    workspace.commit_all()
    plan_tasks(workspace, [(0, None)])
    agent = "echo done >p1.txt"
    argv = [SCAFFOLD, "run", "-j", WORKER_COUNT, "--commit", "--command", agent]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=workspace.root, env=workspace.environment, **options) as run:
        lines = [(time.perf_counter(), line) for line in run.stderr]
    require_condition(run.returncode == 0, "The run failed", "".join(line for _, line in lines))
    return next(timestamp for timestamp, line in lines if "attempt 1" in line) - lines[0][0]
