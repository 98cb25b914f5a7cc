from gates.models import GateSpec
from scaffold.documents.models import Gate
from scaffold.verify.rules.weakened_checks.registry import WEAKENED_CHECK_RULES
from tests.verify.support import make_verify_context


def run_weakened_check_rules(context):
    return [finding for rule in WEAKENED_CHECK_RULES for finding in rule(context)]


def check_undeclared_changes(tmp_path, before, after, gate=None, **options):
    """Return the findings for the change from `before` to `after` when no step declares it."""
    gates = [Gate("1.1", "1", "It passes", GateSpec(gate))] if gate else []
    return run_weakened_check_rules(
        make_verify_context(tmp_path, before, after, planned=[], gates=gates, **options)
    )


def replace_first(text, old, new):
    assert old in text
    return text.replace(old, new, 1)
