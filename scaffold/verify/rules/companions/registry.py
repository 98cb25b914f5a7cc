"""The rules that detect a change whose companion file was not updated."""

from scaffold.verify.context import VerifyRule
from scaffold.verify.rules.companions.dependencies import check_undeclared_dependencies
from scaffold.verify.rules.companions.environment import check_undocumented_variables
from scaffold.verify.rules.companions.migrations import check_missing_migrations

COMPANION_RULES: tuple[VerifyRule, ...] = (
    check_undeclared_dependencies,
    check_undocumented_variables,
    check_missing_migrations,
)
