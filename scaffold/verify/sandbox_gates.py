"""Run CHECKLIST's gates in a sandbox, and tell which gates suit that."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gates.models import GateResult
from gates.output import OutputBuffer
from scaffold.core.kinds import GateKind
from scaffold.documents.build import Build
from scaffold.documents.models import Gate
from scaffold.isolation.sandbox import Sandbox
from scaffold.languages.script_commands import expand_script_commands
from scaffold.languages.tool_arguments import parse_checker_call
from scaffold.languages.tool_table import find_tool
from scaffold.languages.tools import ToolCategory
from scaffold.progress.gate_runner import GateObserver, GateRun, run_gates
from scaffold.progress.typecheck_baseline import TypecheckBaselines
from scaffold.verify.context import VerifyContext

_INSTALL_COMMAND = re.compile(
    r"\b(?:pip[\d.]*|pipx|poetry|pdm|conda|cargo|go|gem|make|uv tool)\s+(?:un)?install\b"
    r"|\bsetup\.py (?:develop|install)\b|\b(?:npm|pnpm|yarn|bun) (?:link\b|.* (?:-g|--global)\b)"
    r"|\buv .*--active\b"
)


class GateInputs(NamedTuple):
    """What a check needs to run the gates again. `runs` are their results on the real tree."""

    build: Build
    context: VerifyContext
    runs: Sequence[GateRun]
    baselines: TypecheckBaselines
    observer: GateObserver

    def list_distinct_runs(self) -> list[GateRun]:
        """Return the first run of each distinct command gate, in CHECKLIST's order."""
        runs_by_spec: dict[object, GateRun] = {}
        for run in self.runs:
            if run.gate.kind != GateKind.MANUAL:
                runs_by_spec.setdefault(run.gate.spec, run)
        return list(runs_by_spec.values())

    def find_skip_reason(self, run: GateRun) -> str | None:
        """Return why the gate of `run` cannot be rerun in a sandbox, or None."""
        gate = run.gate
        script = join_gate_commands(gate)
        if not run.passed:
            return f"gate {gate.id} does not pass in the real tree"
        if _INSTALL_COMMAND.search(script):
            return f"gate {gate.id} runs an install command, which would install from the sandbox"
        real_root = re.escape(str(self.build.root.resolve()))
        if re.search(rf"{real_root}(?![\w.-])", f"{script}\n{gate.spec.directory}"):
            return f"gate {gate.id} has an absolute path into the real tree"
        return None

    def list_commands(self, gate: Gate) -> list[tuple[str, ...]]:
        """Return the commands of `gate`, followed through scripts and task runners."""
        script = gate.spec.pipe_to or gate.spec.command
        commands = expand_script_commands(script, gate.spec.directory, self.context.read_after)
        return [command.argv for command in commands if command.argv]

    def find_tool_categories(self, gate: Gate) -> set[ToolCategory]:
        tools = (
            call.tool if (call := parse_checker_call(argv)) else find_tool(argv)
            for argv in self.list_commands(gate)
        )
        return {tool.category for tool in tools if tool}

    def run_gate(
        self, sandbox: Sandbox, gate: Gate, environment: Mapping[str, str] | None = None
    ) -> tuple[GateResult, str]:
        """Run `gate` in `sandbox`, and return its result and output."""
        recorder = _OutputRecorder(self.observer)
        (run,) = run_gates(
            Build(sandbox.root, self.build.name, self.build.documents.values()),
            [gate],
            observer=recorder,
            baselines=self.baselines,
            record_history=False,
            environment={**sandbox.environment, **(environment or {})},
        )
        return run.result, recorder.output.get_text()


def join_gate_commands(gate: Gate) -> str:
    return "\n".join((gate.spec.pipe_to or gate.spec.command, *(gate.spec.serve or ())[:1]))


def drop_output_expectations(gate: Gate) -> Gate:
    """Return `gate` without expectations that depend on which tests ran, such as "7 passed"."""
    spec = gate.spec._replace(contains=(), lacks=(), matches=(), output=None, min_tests=None)
    return gate._replace(spec=spec)


class _OutputRecorder(GateObserver):
    """Collects output. Other events are not forwarded, as they would read as the gate's result."""

    streams_output = True

    def __init__(self, observer: GateObserver) -> None:
        self.cancel = observer.cancel
        self.output = OutputBuffer()

    def on_gate_output(self, gate: Gate, text: str) -> None:
        self.output.feed(text)
