"""Time processes in interleaved rounds, and fail unless the output shows the work was done."""

import os
import re
import statistics
import subprocess
import time
from typing import NamedTuple

from tests.benchmarks.environments import SCAFFOLD_BIN
from tests.support import Project

_NO_TELEMETRY = {"DO_NOT_TRACK": "1", "OPENSPEC_TELEMETRY": "0", "OPENSPEC_NO_UPDATE_CHECK": "1"}


class TimedCall(NamedTuple):
    workspace: "Workspace"
    command: tuple
    expected_pattern: str  # A regular expression for its standard output and error.
    stdin: str = ""
    expected_status: int = 0

    def measure_seconds(self):
        start_time = time.perf_counter()
        process = self.workspace.run_command(*self.command, stdin=self.stdin)
        elapsed = time.perf_counter() - start_time
        output = process.stdout + process.stderr
        require_condition(
            process.returncode == self.expected_status,
            f"{self} exited {process.returncode}",
            output,
        )
        require_condition(
            re.search(self.expected_pattern, output, re.DOTALL),
            f"{self} output does not match {self.expected_pattern}",
            output,
        )
        return elapsed

    def __str__(self):
        return f"`{' '.join(map(str, self.command))[:200]}`"


class Workspace(Project):
    """A git repository whose commands run with an empty HOME and a clean environment."""

    def __init__(self, directory):
        (directory / "home").mkdir(parents=True)
        self.environment = _NO_TELEMETRY | {
            "HOME": str(directory / "home"),
            "TMPDIR": str(directory),
            "PATH": f"{SCAFFOLD_BIN}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            **{f"GIT_{role}_NAME": "Bench" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "bench@example.com" for role in ("AUTHOR", "COMMITTER")},
        }
        super().__init__(directory / "project")

    def run_command(self, *command, stdin=""):
        """Run `command` with no timeout: with one, `subprocess` polls and overstates the time."""
        options = {"cwd": self.root, "env": self.environment, "capture_output": True, "text": True}
        return subprocess.run(list(map(str, command)), input=stdin, **options)

    def prepare_call(self, *command, expected_pattern, **options):
        return TimedCall(self, command, expected_pattern, **options)

    def run_checked(self, *command, expected_pattern="", **options):
        self.prepare_call(*command, expected_pattern=expected_pattern, **options).measure_seconds()

    def append_text(self, path, text):
        self.write_file(path, self.read_file(path) + text)

    def add_to_path(self, directory):
        self.environment["PATH"] = f"{directory}{os.pathsep}{self.environment['PATH']}"


def require_condition(condition, message, output):
    if not condition:
        raise SystemExit(f"{message}:\n{output[:3000]}")


def measure_medians(trials, rounds):
    """Return each trial's median time. A trial does untimed setup and returns a TimedCall."""
    timings = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            timings[name].append(trial().measure_seconds())
    return {name: statistics.median(times) for name, times in timings.items()}


def format_duration(seconds):
    return f"{seconds * 1000:,.0f} ms"


def format_benchmark_table(title, headings, rows):
    lines = (headings, ["---"] * len(headings), *rows)
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def format_growth_table(title, unit, sizes, rows):
    """Format `rows`, which maps each operation to its seconds at the two `sizes`."""

    def format_row(name, small, large):
        superlinear_note = " (more than its input)" if large / small > sizes[1] / sizes[0] else ""
        return (
            name,
            format_duration(small),
            format_duration(large),
            f"{large / small:.1f}×{superlinear_note}",
        )

    headings = ("Operation", *(f"{size:,} {unit}" for size in sizes), "Growth")
    return format_benchmark_table(
        title, headings, [format_row(name, *times) for name, times in rows.items()]
    )
