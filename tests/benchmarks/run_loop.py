"""Measure the time that `scaffold run` adds to each phase.

    python -m tests.benchmarks.run_loop

The agent is a shell script that writes its files and ticks its steps directly, which the loop must
undo. A phase lasts from one announcement on stderr to the next, so the time includes that script
and one `grep` gate. Start-up is the time until the first announcement.
"""

import os
import statistics
import subprocess
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from tests.builds import PlannedProject, make_phase
from tests.support import SCAFFOLD_EXECUTABLE

SIZES = ((12, 3, 0), (20, 5, 2_000), (60, 10, 2_000))  # Phases, steps in each, other files.
MEASURED_PHASES = 12
AGENT_SCRIPT = r"""
for file in $(sed -n 's/^- [0-9.]* create `\(.*\)`$/\1/p'); do echo made >"$file"; done
sed "/ \`${file%%_*}_/s/\[ \]/[x]/" plans/PROGRESS_demo.md >../t && cp ../t plans/PROGRESS_demo.md
"""


def create_planned_project(directory, phase_count, step_count, other_file_count):
    project = PlannedProject(directory / "project")
    for number in range(other_file_count):
        project.write_file(f"src/{number // 50}/{number}.txt", f"{number}\n")
    phases = [
        make_phase(
            *(f"create p{p}_{s}.txt" for s in range(step_count)), gates=[f"grep -q made p{p}_0.txt"]
        )
        for p in range(phase_count)
    ]
    project.create_build({"phases": phases})
    project.commit_all()
    return project


def measure_run(size, *options):
    with tempfile.TemporaryDirectory() as directory:
        project = create_planned_project(Path(directory), *size)
        command = [
            SCAFFOLD_EXECUTABLE,
            "run",
            "--command",
            AGENT_SCRIPT,
            "--until",
            str(MEASURED_PHASES),
            *options,
        ]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=project.root, text=True, **pipes) as process:
            timestamps = [time.perf_counter() for line in process.stderr if ", attempt " in line]
    assert process.returncode == 0 and len(timestamps) == MEASURED_PHASES
    return timestamps[0] - started, statistics.median(b - a for a, b in pairwise(timestamps))


def main():
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {
            f"GIT_{role}_NAME": "Benchmark",
            f"GIT_{role}_EMAIL": "benchmark@example.com",
        }
    print("steps  other files  start-up  a phase  with --commit")
    for size in SIZES:
        startup_seconds, phase_seconds = measure_run(size)
        _, commit_phase_seconds = measure_run(size, "--commit")
        times = "".join(
            f"{seconds * 1000:7.0f} ms"
            for seconds in (startup_seconds, phase_seconds, commit_phase_seconds)
        )
        print(f"{size[0] * size[1]:5}  {size[2]:11}{times}")


if __name__ == "__main__":
    main()
