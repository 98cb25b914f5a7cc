from scaffold.verify.rules.incomplete_work.registry import INCOMPLETE_WORK_RULES
from tests.verify.support import make_verify_context


def run_incomplete_work_rules(context):
    return [finding for rule in INCOMPLETE_WORK_RULES for finding in rule(context)]


def list_violated_rules(tmp_path, path, new, old=None):
    """Return the ids of the rules that warn about changing `path` from `old` to `new`."""
    findings = run_incomplete_work_rules(
        make_verify_context(tmp_path, {} if old is None else {path: old}, {path: new})
    )
    assert {(finding.path, finding.severity) for finding in findings} <= {(path, "warning")}
    return [finding.rule for finding in findings]
