from scaffold.verify.rules.faked_work.registry import FAKED_WORK_RULES
from tests.verify.support import make_verify_context


def run_faked_work_rules(tmp_path, after, before=None, **options):
    context = make_verify_context(tmp_path, before or {}, after, **options)
    return [finding for rule in FAKED_WORK_RULES for finding in rule(context)]


def list_rule_ids(tmp_path, after, before=None, **options):
    return [finding.rule for finding in run_faked_work_rules(tmp_path, after, before, **options)]
