from scaffold.verify.rules.dead_code.registry import DEAD_CODE_RULES
from tests.verify.support import make_verify_context


def run_dead_code_rules(tmp_path, before, after, *rule_ids, **options):
    """Return the findings whose rule is in `rule_ids`."""
    context = make_verify_context(tmp_path, before, after, **options)
    return [
        finding for rule in DEAD_CODE_RULES for finding in rule(context) if finding.rule in rule_ids
    ]


def list_finding_locations(findings):
    return [(finding.severity, finding.path, finding.line) for finding in findings]
