"""The rules that find dead imports, stale paths and unused code after a build."""

from scaffold.verify.context import VerifyRule
from scaffold.verify.rules.dead_code.dead_imports import check_dead_imports
from scaffold.verify.rules.dead_code.stale_paths import check_stale_paths
from scaffold.verify.rules.dead_code.undeclared_modules import check_undeclared_modules
from scaffold.verify.rules.dead_code.unused_definitions import check_unused_definitions
from scaffold.verify.rules.dead_code.unused_files import check_unused_files
from scaffold.verify.rules.dead_code.unused_imports import check_unused_imports

DEAD_CODE_RULES: tuple[VerifyRule, ...] = (
    check_dead_imports,
    check_unused_imports,
    check_stale_paths,
    check_unused_files,
    check_unused_definitions,
    check_undeclared_modules,
)
