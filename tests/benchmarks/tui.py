"""Measures `scaffold tui` from outside, on a 200x50 terminal. Linux only, since it reads /proc.

python -m tests.benchmarks.tui [STEPS...]
"""

import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import pexpect

from tests.builds import PlannedProject, make_phase
from tests.support import SCAFFOLD_EXECUTABLE

STEPS_PER_PHASE = 10
IGNORED_DIRECTORY_COUNT = 20_000
IDLE_SECONDS = 20
KEY_PRESS_COUNT = 60


class Terminal:
    def __init__(self, root):
        start_time = time.perf_counter()
        variables = {"HOME": str(root.parent), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        variables |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self.child = pexpect.spawn(
            SCAFFOLD_EXECUTABLE, ["tui"], cwd=root, env=variables, dimensions=(50, 200)
        )
        self.child.delaybeforesend = self.child.delayafterread = None
        self.wait_for("RESUME HERE")
        self.first_paint = time.perf_counter() - start_time, self.read_cpu_seconds()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.send("q")
        self.child.expect(pexpect.EOF)
        self.child.wait()

    def wait_for(self, text, on_read=lambda: None):
        output, deadline = b"", time.monotonic() + 60
        while text.encode() not in re.sub(rb"\x1b\[[0-9;]*m", b"", output):
            output = output[-200:] + self.child.read_nonblocking(1 << 16, timeout=60)
            on_read()
            assert time.monotonic() < deadline, f"{text!r} did not appear within 60 seconds"

    def drain_output(self, seconds):
        self.child.expect(pexpect.TIMEOUT, timeout=seconds, searchwindowsize=1)

    def time_action(self, action, text):
        start_time = time.perf_counter()
        action()
        self.wait_for(text)
        return time.perf_counter() - start_time

    def read_cpu_seconds(self):
        """Return the CPU time of all threads, with nanosecond resolution."""
        threads = Path(f"/proc/{self.child.pid}/task").glob("*/schedstat")
        return sum(int(stat_file.read_text().split()[0]) for stat_file in threads) / 1e9

    def read_rss_megabytes(self):
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def create_project(root, step_count):
    project = PlannedProject(root)
    project.write_file(".gitignore", "node_modules/\n")
    phases = [
        make_phase(
            *(f"create src/part{phase_index}/file{n}.py" for n in range(STEPS_PER_PHASE)),
            gates=[f"seq -f 'line %.0f of a long output' $(cat lines) # {phase_index}"],
            title=f"Part {phase_index}",
        )
        for phase_index in range(step_count // STEPS_PER_PHASE)
    ]
    project.create_build({"phases": phases})
    for number in range(IGNORED_DIRECTORY_COUNT):
        (root / f"node_modules/p{number // 10}/d{number}").mkdir(parents=True)
    return project


def iter_key_latencies(terminal):
    """Yield the time from each key press until the next selection's details are drawn."""
    phases = range(1, 2 + KEY_PRESS_COUNT // STEPS_PER_PHASE)
    headings = [
        heading
        for phase_index in phases
        for heading in (
            f"Phase {phase_index}: Part",
            *(f"{phase_index}.{n + 1} create" for n in range(STEPS_PER_PHASE)),
            "Exit: 0",
        )
    ]
    for heading in headings[2 : KEY_PRESS_COUNT + 2]:
        yield terminal.time_action(lambda: terminal.child.send("j"), heading)
        terminal.drain_output(0.05)


def iter_update_latencies(terminal, project):
    for step in range(2, 9):
        yield terminal.time_action(
            lambda n=step: project.set_status_by_hand(f"1.{n}"), f"Step 1.{step} ticked"
        )
        terminal.drain_output(0.3)


def measure_large_output(terminal, project, line_count):
    project.write_file("lines", str(line_count))
    terminal.drain_output(0.5)
    sizes, start_time = [], time.perf_counter()
    terminal.child.send("r")
    terminal.wait_for(f"line {line_count} of", lambda: sizes.append(terminal.read_rss_megabytes()))
    seconds = time.perf_counter() - start_time
    terminal.drain_output(1.5)
    print(f"  {line_count:,} lines of output: {seconds:.1f} s, at most {max(sizes):.0f} MB")


def format_percentiles(seconds):
    times = sorted(sample * 1000 for sample in seconds)
    return f"median {statistics.median(times):.0f} ms, 95% {times[len(times) * 95 // 100]:.0f} ms"


def measure_first_paint(project, *, cached):
    if not cached:
        shutil.rmtree(project.root / ".scaffold/.local/parsed", ignore_errors=True)
    with Terminal(project.root) as terminal:
        return terminal.first_paint


def measure_tui(project):
    for label, cached in (("no cache", False), ("cached", True)):
        paints = [measure_first_paint(project, cached=cached) for _ in range(3)]
        seconds, cpu = map(statistics.median, zip(*paints, strict=True))
        print(f"  first paint, {label}: {seconds:.2f} s ({cpu:.2f} s of CPU)")
    with Terminal(project.root) as terminal:
        terminal.drain_output(2)
        before, keys = terminal.read_cpu_seconds(), format_percentiles(iter_key_latencies(terminal))
        print(
            f"  a key: {keys} "
            f"({(terminal.read_cpu_seconds() - before) / KEY_PRESS_COUNT * 1000:.0f} ms of CPU)"
        )
        print(
            "  a row ticked elsewhere: "
            f"{format_percentiles(iter_update_latencies(terminal, project))}"
        )
        terminal.drain_output(1)
        before = terminal.read_cpu_seconds()
        terminal.drain_output(IDLE_SECONDS)
        cpu_fraction = (terminal.read_cpu_seconds() - before) / IDLE_SECONDS
        print(f"  idle: {cpu_fraction:.2%} of a core, {terminal.read_rss_megabytes():.0f} MB")
        for lines in (100_000, 1_000_000, 3_000_000):
            measure_large_output(terminal, project, lines)


if __name__ == "__main__":
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
    for size in map(int, sys.argv[1:] or (600, 6_000)):
        print(f"{size:,} steps, beside {IGNORED_DIRECTORY_COUNT:,} directories in node_modules")
        with tempfile.TemporaryDirectory() as directory:
            measure_tui(create_project(Path(directory) / "project", size))
