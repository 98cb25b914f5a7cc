"""The build that every tool is benchmarked on, and its scaffold implementation."""

import json
import re
from itertools import count, groupby
from typing import NamedTuple

from tests.benchmarks.environments import SCAFFOLD
from tests.benchmarks.timing import Workspace

STEPS_PER_PHASE = 10
PROGRESS_PATH = "plans/PROGRESS_bench.md"


class BenchmarkStep(NamedTuple):
    phase: int
    position: int

    @property
    def id(self):
        return f"{self.phase}.{self.position}"

    @property
    def path(self):
        return f"package{self.phase}/module{self.position}.py"

    @property
    def change(self):
        return f"scale amounts for case {self.id}"

    @property
    def check(self):
        return f"sh check.sh {self.id}"

    @property
    def expected_output(self):
        return f"{self.id} ok"


class BenchmarkBuild(Workspace):
    """Phases of ten steps. A step creates a file, and has one check of its own."""

    def __init__(self, directory, size):
        super().__init__(directory)
        self.steps = [
            BenchmarkStep(n // STEPS_PER_PHASE + 1, n % STEPS_PER_PHASE + 1) for n in range(size)
        ]
        self.phases = {n: list(steps) for n, steps in groupby(self.steps, lambda s: s.phase)}
        self.size, self.recorded_count = size, 0
        self.write_file("check.sh", 'echo "$1 ok"\n')
        self.commit_all()

    @property
    def current_step(self):
        return self.steps[self.recorded_count]

    def implement_steps(self, step_count):
        """Write the files of the next `step_count` steps and return those steps."""
        steps = self.steps[self.recorded_count : self.recorded_count + step_count]
        for step in steps:
            scale = "def scale_{0}(amount):\n    return amount * {0} + {1}\n"
            self.write_file(
                step.path, "\n\n".join(scale.format(n, self.recorded_count) for n in range(15))
            )
            self.recorded_count += 1
        return steps


class ScaffoldBuild(BenchmarkBuild):
    def __init__(self, directory, size):
        super().__init__(directory, size)
        self.serial = count(1)
        self.write_file("../plan.json", self.format_json_plan())
        self.write_file("../plan.md", self.format_markdown_plan())

    def format_json_plan(self):
        def build_phase(number, steps):
            files = [{"action": "create", "path": s.path, "change": s.change} for s in steps]
            gates = [
                {"command": s.check, "expect": {"output": s.expected_output}, "covers": [s.id]}
                for s in steps
            ]
            return {"title": f"Package {number}", "steps": files, "gates": gates}

        phases = [build_phase(*item) for item in self.phases.items()]
        return json.dumps({"title": "Bench", "phases": phases})

    def format_markdown_plan(self):
        parts = ["# Bench"]
        for number, steps in self.phases.items():
            parts.append(f"## Phase {number}: Package {number}")
            parts.append("\n".join(f"- Create `{s.path}`: {s.change}" for s in steps))
            parts += [f"Run: `{s.check}`\nExpected: `{s.expected_output}`" for s in steps]
        return "\n\n".join(parts) + "\n"

    def declare_dependencies(self):
        """Make every later phase of the JSON plan depend only on the first."""
        plan = json.loads(self.format_json_plan())
        for phase in plan["phases"][1:]:
            phase["depends_on"] = ["1"]
        self.write_file("../plan.json", json.dumps(plan))
        return self

    def prepare_command(self, *arguments, expected_pattern, **options):
        return self.prepare_call(SCAFFOLD, *arguments, expected_pattern=expected_pattern, **options)

    def plan(self, source="../plan.json"):
        options = ("--name", "bench", "--no-detect", "--offline")
        return self.prepare_command("plan", source, *options, expected_pattern=f"{self.size} steps")

    def set_up(self):
        self.run_checked(SCAFFOLD, "init", "--agent", "claude")
        self.commit_all()
        self.plan().measure_seconds()
        self.commit_all()
        self.session_start().measure_seconds()
        return self

    def advance(self, number):
        self.run_checked(SCAFFOLD, "done", *(step.id for step in self.implement_steps(number)))
        self.commit_all()
        return self

    def touch_step_file(self):
        (self.root / self.steps[0].path).touch()

    def edit_by_hand(self):
        self.append_text(PROGRESS_PATH, f"- Decision {next(self.serial)}, typed by hand.\n")

    def prepare_hook(self, event, expected_pattern, session="bench"):
        payload = json.dumps({"session_id": session, "cwd": str(self.root)})
        return self.prepare_command("hook", event, stdin=payload, expected_pattern=expected_pattern)

    def status(self, *options):
        return self.prepare_command(
            "status", *options, expected_pattern=rf"\b{self.recorded_count}(/| of ){self.size}\b"
        )

    def next(self):
        return self.prepare_command("next", expected_pattern=re.escape(self.current_step.path))

    def session_start(self):
        self.session = f"session-{next(self.serial)}"
        return self.prepare_hook("session-start", re.escape(self.current_step.path), self.session)

    def stop(self):
        return self.prepare_hook("stop", r"\A\Z", self.session)

    def require_working_hooks(self):
        """Check with `doctor` that no hook failed, because a failing hook prints nothing."""
        self.run_checked(
            SCAFFOLD, "doctor", "--json", expected_pattern=r'\A(?!.*hook-failed).*"stop"'
        )

    def record(self):
        (step,) = self.implement_steps(1)
        return self.prepare_command(
            "done", step.path, expected_pattern=rf"Proven: {re.escape(step.id)}\b"
        )

    def audit(self):
        return self.prepare_command("audit", expected_pattern="Audit passed")

    def gates(self):
        return self.prepare_command(
            "gate", "--all", expected_pattern=f"{self.size} of {self.size} gates passed"
        )
