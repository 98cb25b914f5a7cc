"""Baselines for typecheck gates that failed before the work. Only new diagnostics fail them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from gates.models import GateOutcome, GateResult, Mismatch
from gates.output import MAX_LOG_PART_LENGTH, OutputBuffer
from scaffold.core.kinds import GateKind
from scaffold.core.text import pluralize
from scaffold.documents.build import Build
from scaffold.documents.models import Gate
from scaffold.languages.diagnostics import Diagnostic, parse_diagnostics
from scaffold.progress.seal.model import GATE_SCHEMA
from scaffold.storage.files import write_file
from scaffold.storage.git import query_git
from scaffold.storage.records import read_record, serialize_record, validate_record

TYPECHECK_BASELINE_FILE_NAME = "known-red.json"
_BASELINE_SCHEMA = {"gate": GATE_SCHEMA, "base": str | None, "diagnostics": [str]}
_TYPE_ERROR_EXIT_CODES = (1, 2, 101)
_MAX_REPORTED_DIAGNOSTICS = 10


class TypecheckBaseline(NamedTuple):
    base: str | None  # The commit that renames are followed from.
    diagnostics: list[Diagnostic]


TypecheckBaselines = Mapping[str, TypecheckBaseline]  # By gate id.


def read_typecheck_baselines(build: Build) -> TypecheckBaselines:
    path = build.get_state_path(TYPECHECK_BASELINE_FILE_NAME)
    return parse_typecheck_baselines(build, read_record(build.root, path), path)


def parse_typecheck_baselines(
    build: Build, record: dict[str, Any] | None, path: str
) -> TypecheckBaselines:
    """Return the baselines in `record`, except those whose gate has changed."""
    if record is None:
        return {}
    from scaffold.progress.seal.redaction import matches_recorded_gate

    validate_record(record, {"gates": {str: _BASELINE_SCHEMA}}, path)
    return {
        gate.id: TypecheckBaseline(
            entry["base"], [_parse_stored_diagnostic(line) for line in entry["diagnostics"]]
        )
        for gate in build.gates
        if (entry := record["gates"].get(gate.id))
        and is_typecheck_gate(gate)
        and matches_recorded_gate(gate, entry["gate"])
    }


def is_typecheck_gate(gate: Gate) -> bool:
    """Return whether `gate` is declared a typecheck, or has no kind and runs only type checkers."""
    if gate.kind:
        return gate.kind == GateKind.TYPECHECK
    from scaffold.plan.project_gates import infer_gate_kind

    return infer_gate_kind(gate.spec.command) == GateKind.TYPECHECK


def write_typecheck_baselines(build: Build, baselines: TypecheckBaselines) -> None:
    from scaffold.progress.seal.redaction import canonicalize_redacted_gate

    path = build.root / build.get_state_path(TYPECHECK_BASELINE_FILE_NAME)
    entries = {
        id: {
            "gate": canonicalize_redacted_gate(build.gates_by_id[id]),
            "base": baseline.base,
            "diagnostics": [
                f"{diagnostic.path}: {diagnostic.message}"
                for diagnostic in sorted(baseline.diagnostics)
            ],
        }
        for id, baseline in baselines.items()
    }
    if entries:
        write_file(path, serialize_record({"gates": entries}))
    else:
        path.unlink(missing_ok=True)


def extract_gate_diagnostics(
    build: Build, gate: Gate, result: GateResult, output: OutputBuffer
) -> list[Diagnostic]:
    """Return the diagnostics in `output`, or [] unless they are the only cause of the failure."""
    only_exit_code_differs = [item.expected for item in result.mismatches] == ["exit status 0"]
    is_comparable = result.exit in _TYPE_ERROR_EXIT_CODES and output.size < 2 * MAX_LOG_PART_LENGTH
    if result.outcome is not GateOutcome.FAILED or not only_exit_code_differs or not is_comparable:
        return []
    if _may_hide_later_command(build, gate):
        return []
    from scaffold.core.secrets import redact_secrets

    current_diagnostics = parse_diagnostics(output.get_text(), build.root, gate.spec.directory)
    if current_diagnostics and _skips_planned_code(build, gate, output):
        return []
    return [item._replace(message=redact_secrets(item.message)) for item in current_diagnostics]


def apply_typecheck_baseline(
    build: Build, gate: Gate, baseline: TypecheckBaseline, result: GateResult, output: OutputBuffer
) -> GateResult:
    """Return `result` with the diagnostics in `baseline` ignored."""
    if result.outcome is not GateOutcome.FAILED:
        return result
    if not (current_diagnostics := extract_gate_diagnostics(build, gate, result, output)):
        hint = (
            "The gate failed before the build, and now prints no complete list of diagnostics. Fix"
            " any syntax or configuration error, and any error in a package that the plan's files"
            " depend on. Give each checker a gate of its own."
        )
        return result._replace(hint=f"{hint} {result.hint}".strip())
    baseline_counts = _follow_renames(build, baseline)
    new_diagnostics = [
        f"{diagnostic.path}: {diagnostic.message}"
        for diagnostic in (Counter(current_diagnostics) - baseline_counts).elements()
    ]
    if not new_diagnostics:
        count_text = pluralize(len(current_diagnostics), "old diagnostic")
        hint = f"failing before the build: {count_text}, none new"
        return result._replace(outcome=GateOutcome.PASSED, mismatches=(), hint=hint)
    expected = f"only the {pluralize(len(baseline.diagnostics), 'diagnostic')} from before the work"
    actual = "\n".join(
        (f"{len(new_diagnostics):,} new:", *new_diagnostics[:_MAX_REPORTED_DIAGNOSTICS])
    )
    return result._replace(mismatches=(Mismatch(expected, actual),), hint="")


def _skips_planned_code(build: Build, gate: Gate, output: OutputBuffer) -> bool:
    from scaffold.languages.uncompiled_code import list_uncompiled_paths

    paths = (build.root / path for path in build.steps_by_path)
    return bool(list_uncompiled_paths(output.get_text(), build.root / gate.spec.directory, paths))


def _may_hide_later_command(build: Build, gate: Gate) -> bool:
    """Return whether old diagnostics could hide the result of a later command of `gate`."""
    from gates.test_runners import read_project_text
    from scaffold.languages.script_commands import expand_script_commands
    from scaffold.languages.tool_table import find_tool

    commands = expand_script_commands(
        gate.spec.command,
        gate.spec.directory,
        lambda path: read_project_text(build.root / path).encode() or None,
    )
    tools = [find_tool(command.argv) for command in commands]
    for index, (command, tool) in enumerate(zip(commands, tools, strict=True), 1):
        if not (tool and tool.checks_types):
            continue
        # A make target's prerequisites are listed after it, although they run before it.
        is_in_recipe = re.search(r"(?i)(?:make|just)file", " ".join(command.call_chain))
        later_tools = [later for later in tools[index:] if later or not is_in_recipe]
        if any(
            command.propagates_failure or not (later and later.checks_types)
            for later in later_tools
        ):
            return True
    return False


def _parse_stored_diagnostic(line: str) -> Diagnostic:
    path, _, message = line.partition(": ")
    return Diagnostic(path, message)


def _follow_renames(build: Build, baseline: TypecheckBaseline) -> Counter[Diagnostic]:
    renames = {path: path for path, _ in baseline.diagnostics if not (build.root / path).exists()}
    for step in (step for step in build.steps if step.source):
        renames |= {
            old_path: step.path
            for old_path, current_path in renames.items()
            if current_path == step.source
        }
    if missing_paths := [
        old_path
        for old_path, current_path in renames.items()
        if not (build.root / current_path).exists()
    ]:
        renames |= {
            old_path: new_path
            for old_path, new_path in _find_git_renames(build, baseline.base)
            if old_path in missing_paths
        }
    return Counter(
        Diagnostic(renames.get(path, path), message) for path, message in baseline.diagnostics
    )


def _find_git_renames(build: Build, base: str | None) -> list[tuple[str, str]]:
    options = ("-zM", "--name-status", "--diff-filter=R", "--relative", "--end-of-options")
    listing = base and query_git(build.root, "diff-index", *options, base)
    return re.findall("R\\d+\0([^\0]+)\0([^\0]+)", listing or "")
