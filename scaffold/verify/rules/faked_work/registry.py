"""The rules that detect code and tests which only imitate the planned work."""

from scaffold.verify.context import VerifyRule
from scaffold.verify.rules.faked_work.hard_coded_answers import check_hard_coded_answers
from scaffold.verify.rules.faked_work.hidden_errors import (
    check_new_suppressions,
    check_swallowed_errors,
)
from scaffold.verify.rules.faked_work.hollow_tests import (
    check_loosened_error_assertions,
    check_tests_accepting_any_error,
    check_tests_of_copies,
    check_tests_reading_source,
)
from scaffold.verify.rules.faked_work.named_identifiers import check_named_identifiers
from scaffold.verify.rules.faked_work.placeholders import (
    check_elided_code,
    check_mock_data,
    check_placeholders,
)

FAKED_WORK_RULES: tuple[VerifyRule, ...] = (
    check_named_identifiers,
    check_hard_coded_answers,
    check_elided_code,
    check_placeholders,
    check_mock_data,
    check_swallowed_errors,
    check_new_suppressions,
    check_tests_accepting_any_error,
    check_loosened_error_assertions,
    check_tests_of_copies,
    check_tests_reading_source,
)
