"""`verify --deep`: take each change away in a sandbox, and report those that no gate notices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from scaffold.core.findings import Finding, RuleId, make_warning
from scaffold.core.text import format_list, pluralize
from scaffold.markdown.inline import format_code_span
from scaffold.verify.mutation.models import MutationResult
from scaffold.verify.mutation.mutants import list_mutants
from scaffold.verify.mutation.tester import run_mutants
from scaffold.verify.sandbox_gates import GateInputs

CHANGE_NOT_NOTICED = RuleId("change-not-noticed")

_MAX_LISTED_FUNCTIONS = 20


def run_mutation_tests(inputs: GateInputs, budget_seconds: float) -> list[MutationResult]:
    mutants = list_mutants(inputs.context)
    return run_mutants(inputs, mutants, budget_seconds) if mutants else []


def check_mutation_results(results: Sequence[MutationResult]) -> Iterator[Finding]:
    survivors_by_path = defaultdict(list)
    for result in results:
        if result.outcome == "not noticed":
            survivors_by_path[result.path].append(result)
    for path, survivors in survivors_by_path.items():
        if names := [format_code_span(item.function) for item in survivors if item.function]:
            subject = (
                f"{pluralize(len(names), 'new or changed function')} "
                f"{'is' if len(names) == 1 else 'are'} replaced by a stub"
            )
            name_list = f": {format_list(names, _MAX_LISTED_FUNCTIONS)}"
        else:
            subject, name_list = f"the change to {format_code_span(path)} is reverted", ""
        gate_ids = survivors[0].gate_ids
        gates_note = f" (tried {format_list(gate_ids)})" if gate_ids else ""
        message = f"No gate fails when {subject}{gates_note}{name_list}."
        fix = "Add a gate or a test that fails without the change."
        yield make_warning(CHANGE_NOT_NOTICED, message, path, survivors[0].line, fix=fix)
