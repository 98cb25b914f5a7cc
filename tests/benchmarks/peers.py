"""The benchmark build in each peer's format, with one method per supported operation."""

import json
import re
import shutil
from pathlib import Path

from tests.benchmarks.environments import get_install_directory
from tests.benchmarks.workload import STEPS_PER_PHASE, BenchmarkBuild


class PlanAuditor(BenchmarkBuild):
    """Sealed, but with no signing key, which would only slow it."""

    name = package = "plan-auditor"
    program = get_install_directory(package) / "bin/plan-auditor"

    def set_up(self):
        requirements = [{"id": f"R{n}", "description": f"Package {n} works"} for n in self.phases]
        steps = [
            {"id": n, "title": s.change, "covers": [f"R{s.phase}"], "verify": self._build_checks(s)}
            | {"depends_on": []}
            for n, s in enumerate(self.steps, 1)
        ]
        plan = {"task": "Bench", "created": "2027-01-01T00:00:00Z", "requirements": requirements}
        self.write_file(".plan-auditor/plan.json", json.dumps(plan | {"steps": steps}))
        accepted = [
            requirement | {"acceptance_checks": self._build_checks(steps[-1])}
            for requirement, steps in zip(requirements, self.phases.values(), strict=True)
        ]
        self.write_file("../request.json", json.dumps({"task": "Bench", "requirements": accepted}))
        self.run_checked(self.program, "request", "init", "--file", "../request.json")
        self.audit().measure_seconds()
        return self

    def _build_checks(self, step):
        run = {
            "type": "run",
            "argv": step.check.split(),
            "output_regex": re.escape(step.expected_output),
        }
        return [run]

    def _prepare_step_run(self, step_count):
        self.implement_steps(step_count)
        ids = range(self.recorded_count - step_count + 1, self.recorded_count + 1)
        expected_pattern = rf"\[OK \] step {ids[-1]}:"
        return self._prepare_script_call(
            "audit_check.py", "run", ".", *ids, expected_pattern=expected_pattern
        )

    def _prepare_script_call(self, name, *arguments, **options):
        """Call the script directly, because `plan-auditor run` starts a second Python process."""
        (script,) = get_install_directory(self.package).glob(f"lib/*/site-packages/scripts/{name}")
        return self.prepare_call(self.program.with_name("python"), script, *arguments, **options)

    def advance(self, number):
        self._prepare_step_run(number).measure_seconds()

    def status(self):
        pending_count = self.size - self.recorded_count
        return self.prepare_call(
            self.program, "task", "list", expected_pattern=rf'"pending": {pending_count}\b'
        )

    def stop(self):
        payload = json.dumps({"cwd": str(self.root)})
        return self._prepare_script_call(
            "stop_gate.py",
            stdin=payload,
            expected_status=2,
            expected_pattern="FAIL — completion block",
        )

    def record(self):
        return self._prepare_step_run(1)

    def audit(self):
        return self.prepare_call(
            self.program, "plan", "verify", expected_pattern=rf'"PASS".*"id": {self.size},'
        )

    def gates(self):
        self.recorded_count = 0
        return self._prepare_step_run(self.size)


class _NodePeer(BenchmarkBuild):
    def __init__(self, directory, size):
        super().__init__(directory, size)
        self.add_to_path(Path(shutil.which("node")).parent)
        self.home = get_install_directory(self.package) / "node_modules" / self.package


class Gsd(_NodePeer):
    """A step is a PLAN file, the unit that GSD counts, and is done once it has a SUMMARY."""

    name, package = "GSD", "get-shit-done-cc"

    def set_up(self):
        self.write_file(".planning/config.json", json.dumps({"hooks": {"community": True}}))
        roadmap = ["# Roadmap: Bench\n"]
        for number, steps in self.phases.items():
            roadmap.append(f"\n### Phase {number}: Package {number}\n\n")
            roadmap += [f"- [ ] {self._get_step_path(s, 'PLAN').name}: {s.change}\n" for s in steps]
        self.write_file(".planning/ROADMAP.md", "".join(roadmap))
        for step in self.steps:
            self.write_file(self._get_step_path(step, "PLAN"), self._format_plan(step))
        self.advance(0)
        return self

    def _get_step_path(self, step, kind):
        return Path(
            f".planning/phases/{step.phase:02}-package/{step.phase:02}-{step.position:02}-{kind}.md"
        )

    def _format_plan(self, step):
        return (
            f"---\nphase: {step.phase:02}-package\nplan: {step.position:02}\nwave: 1\n"
            f"files_modified: [{step.path}]\n---\n\n"
            f'<tasks>\n<task type="auto">\n<files>{step.path}</files>\n'
            f"<action>{step.change}</action>\n<verify>{step.check}</verify>\n</task>\n</tasks>\n"
        )

    def _write_summaries(self, step_count):
        for step in self.implement_steps(step_count):
            self.write_file(
                self._get_step_path(step, "SUMMARY"), f"# Summary\n\nCreated {step.path}.\n"
            )

    def advance(self, number):
        self._write_summaries(number)
        self._write_position()

    def edit_by_hand(self):
        self.append_text(".planning/STATE.md", "- A decision, typed by hand.\n")

    def _write_position(self):
        phase, position = self.current_step
        self.write_file(
            ".planning/STATE.md",
            f"# Project State\n\n## Current Position\n\n**Current Phase:** {phase}\n"
            f"**Current Plan:** {position}\n**Total Plans in Phase:** {STEPS_PER_PHASE}\n"
            "**Status:** Ready to execute\n**Last Activity:** 2027-01-01\n",
        )

    def _prepare_tools_call(self, *arguments, expected_pattern):
        """Call the script directly, because `gsd-sdk query` starts a second Node process."""
        script = self.home / "get-shit-done/bin/gsd-tools.cjs"
        return self.prepare_call("node", script, *arguments, expected_pattern=expected_pattern)

    def status(self):
        counts = rf'"total_plans": {self.size},\s+"total_summaries": {self.recorded_count},'
        return self._prepare_tools_call("progress", "json", expected_pattern=counts)

    def next(self):
        phase, position = self.current_step
        position_pattern = f'"current_phase": "{phase}".*"current_plan": "{position}"'
        return self._prepare_tools_call("state-snapshot", expected_pattern=position_pattern)

    def session_start(self):
        expected_pattern = rf"Current Phase:\*\* {self.current_step.phase}\b"
        return self.prepare_call(
            "bash",
            self.home / "hooks/gsd-session-state.sh",
            stdin="{}",
            expected_pattern=expected_pattern,
        )

    def record(self):
        self._write_position()
        self._write_summaries(1)
        return self._prepare_tools_call(
            "state", "advance-plan", expected_pattern='"advanced": true|"last_plan"'
        )

    def audit(self):
        return self._prepare_tools_call(
            "validate", "consistency", expected_pattern='"passed": true.*"warning_count": 0'
        )


class OpenSpec(_NodePeer):
    """One change, with a task for each step and a requirement for each phase."""

    name, package = "OpenSpec", "@fission-ai/openspec"
    _CHANGE_DIRECTORY = "openspec/changes/bench"

    def set_up(self):
        self.write_file("openspec/config.yaml", "schema: spec-driven\n")
        rationale = (
            "Amounts are scaled by hand in many places, and each package should own its rule."
        )
        self.write_file(
            f"{self._CHANGE_DIRECTORY}/proposal.md",
            f"## Why\n\n{rationale}\n\n## What Changes\n\n- All\n",
        )
        self.write_file(f"{self._CHANGE_DIRECTORY}/design.md", "## Context\n\nOne module a case.\n")
        spec = ["## ADDED Requirements"]
        for number, steps in self.phases.items():
            spec.append(f"### Requirement: Package {number}\nThe package SHALL scale amounts.")
            spec += [
                f"#### Scenario: {s.id}\n"
                f"- **WHEN** `{s.check}` runs\n- **THEN** `{s.expected_output}`"
                for s in steps
            ]
        self.write_file(f"{self._CHANGE_DIRECTORY}/specs/scaling/spec.md", "\n\n".join(spec) + "\n")
        self.advance(0)
        return self

    def advance(self, number):
        self.implement_steps(number)
        lines = []
        for n, step in enumerate(self.steps):
            if step.position == 1:
                lines.append(f"\n## {step.phase}. Package {step.phase}\n\n")
            tick = "x" if n < self.recorded_count else " "
            lines.append(f"- [{tick}] {step.id} Create `{step.path}`: {step.change}\n")
        self.write_file(f"{self._CHANGE_DIRECTORY}/tasks.md", "".join(lines))

    def _prepare_cli_call(self, *arguments, expected_pattern):
        return self.prepare_call(
            "node", self.home / "bin/openspec.js", *arguments, expected_pattern=expected_pattern
        )

    def status(self):
        return self._prepare_cli_call(
            "list", expected_pattern=rf"\b{self.recorded_count}/{self.size} tasks"
        )

    def next(self):
        expected_pattern = rf"\[ \] {re.escape(self.current_step.id)} "
        return self._prepare_cli_call(
            "instructions", "apply", "--change", "bench", expected_pattern=expected_pattern
        )

    def audit(self):
        return self._prepare_cli_call(
            "validate", "bench", "--strict", expected_pattern="'bench' is valid"
        )


class Prysk(BenchmarkBuild):
    name = package = "prysk"

    def set_up(self):
        checks = "".join(f"  $ {step.check}\n  {step.expected_output}\n" for step in self.steps)
        self.write_file("gates.t", f'  $ cd "$TESTDIR"\n{checks}')
        return self

    def gates(self):
        program = get_install_directory(self.package) / "bin/prysk"
        return self.prepare_call(
            program, "--shell=bash", "gates.t", expected_pattern="Ran 1 tests, 0 skipped, 0 fail"
        )


class BashLoop(BenchmarkBuild):
    """The lower bound for one new shell per gate. It compares no output and records nothing."""

    def gates(self):
        # Without the `:`, bash would replace itself with the check and save a process.
        self.write_file("loop.sh", "".join(f"bash -c '{step.check}; :'\n" for step in self.steps))
        return self.prepare_call(
            "sh", "loop.sh", expected_pattern=rf"\A(\S+ ok\n){{{self.size}}}\Z"
        )
