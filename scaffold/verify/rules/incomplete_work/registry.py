"""The rules that detect work which looks complete but is not."""

from scaffold.verify.context import VerifyRule
from scaffold.verify.rules.incomplete_work.bypasses import (
    check_always_equal_classes,
    check_early_exits,
    check_test_run_detection,
)
from scaffold.verify.rules.incomplete_work.cosmetic_changes import check_cosmetic_changes
from scaffold.verify.rules.incomplete_work.files import (
    check_empty_files,
    check_ignored_files,
    check_shadowed_modules,
    check_unplanned_changes,
)
from scaffold.verify.rules.incomplete_work.stubs import check_stubs
from scaffold.verify.rules.incomplete_work.suppressions import (
    check_blanket_suppressions,
    check_ignored_ci_failures,
    check_swallowed_exceptions,
)
from scaffold.verify.rules.incomplete_work.vacuous_tests import check_vacuous_tests

INCOMPLETE_WORK_RULES: tuple[VerifyRule, ...] = (
    check_cosmetic_changes,
    check_stubs,
    check_vacuous_tests,
    check_blanket_suppressions,
    check_swallowed_exceptions,
    check_ignored_ci_failures,
    check_empty_files,
    check_ignored_files,
    check_unplanned_changes,
    check_shadowed_modules,
    check_test_run_detection,
    check_early_exits,
    check_always_equal_classes,
)
