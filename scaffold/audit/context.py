"""The input and signature of an audit rule."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from scaffold.core.findings import Finding
from scaffold.documents.build import Build
from scaffold.progress.seal.model import Seal

AUTOFIX_HINT = "Run `scaffold audit --fix`."


class AuditContext(NamedTuple):
    build: Build
    seal: Seal | None


AuditRule = Callable[[AuditContext], Iterable[Finding]]
