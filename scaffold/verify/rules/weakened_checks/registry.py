"""The rule that reports checks which the build made easier to pass."""

from collections import defaultdict
from collections.abc import Iterator

from scaffold.core.findings import Finding, make_error, make_warning
from scaffold.core.text import format_list
from scaffold.verify.context import VerifyContext, VerifyRule
from scaffold.verify.rules.weakened_checks.configuration import detect_narrowed_configuration
from scaffold.verify.rules.weakened_checks.existing_tests import detect_weakened_tests
from scaffold.verify.rules.weakened_checks.ignored_config import include_ignored_config
from scaffold.verify.rules.weakened_checks.models import Weakening
from scaffold.verify.rules.weakened_checks.pytest_hooks import detect_pytest_overrides
from scaffold.verify.rules.weakened_checks.scripts import detect_weakened_scripts

_DETECTORS = (
    detect_weakened_tests,
    detect_weakened_scripts,
    detect_narrowed_configuration,
    detect_pytest_overrides,
)


def check_weakenings(context: VerifyContext) -> Iterator[Finding]:
    """Run every detector and report one finding per weakened file."""
    full_context = include_ignored_config(context)
    weakenings_by_path = defaultdict(list)
    for detector in _DETECTORS:
        for weakening in detector(full_context):
            weakenings_by_path[weakening.change.path].append(weakening)
    return (_report_weakenings(context, weakenings) for weakenings in weakenings_by_path.values())


def _report_weakenings(context: VerifyContext, weakenings: list[Weakening]) -> Finding:
    rule, change, _, line = weakenings[0]
    descriptions = list(dict.fromkeys(weakening.description for weakening in weakenings))
    message = f"The build {format_list(descriptions, max_count=4)}."
    if change.after is not None and change.path not in context.files:
        message += " Git ignores this file."
    if step := context.last_step_by_path.get(change.path) or context.last_step_by_path.get(
        change.source or change.path
    ):
        fix = f"Revert this change to `{change.path}` unless step {step.id} requires it."
        return make_warning(rule, message, change.path, line, fix=fix)
    if not change.is_certain:
        message += " Git history does not show whether the build made this change."
        fix = f"If the build changed `{change.path}`, revert the change."
        return make_warning(rule, message, change.path, line, fix=fix)
    fix = (
        f"Restore the check in `{change.path}` and make it pass. "
        "If the check is wrong, give the reason with `scaffold block`."
    )
    return make_error(rule, f"{message} No step declares this file.", change.path, line, fix=fix)


WEAKENED_CHECK_RULES: tuple[VerifyRule, ...] = (check_weakenings,)
