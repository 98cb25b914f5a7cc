"""Audit rule: a gate with an absolute path into the project checks one checkout from all others."""

from collections.abc import Iterator

from scaffold.audit.context import AuditContext
from scaffold.core.findings import Finding, RuleId, make_error, make_warning
from scaffold.plan.gate_paths import (
    is_installed_path,
    iter_named_checkouts,
    list_checkout_roots,
    may_have_absolute_path,
)

GATE_ABSOLUTE_PATH = RuleId("gate-absolute-path")


def check_gate_absolute_paths(context: AuditContext) -> Iterator[Finding]:
    build = context.build
    scripts = {
        gate: "\n".join((gate.spec.pipe_to or gate.spec.command, *(gate.spec.serve or ())[:1]))
        for gate in build.gates
    }
    if not may_have_absolute_path("\n".join(scripts.values())):
        return
    roots = list_checkout_roots(build.root)
    fix = "Make the path relative to the gate's directory."
    for gate, script in scripts.items():
        named = list(iter_named_checkouts(script, roots))
        location = (build.checklist.path, gate.line)
        other_roots = [
            root for root, suffix in named if root != build.root and not is_installed_path(suffix)
        ]
        if other_roots:
            message = f"Gate {gate.id} checks another checkout, `{other_roots[0]}`."
            yield make_error(GATE_ABSOLUTE_PATH, message, *location, fix=fix)
        elif named:
            message = f"Gate {gate.id} names `{named[0][0]}`, and would use it from any checkout."
            yield make_warning(GATE_ABSOLUTE_PATH, message, *location, fix=fix)
