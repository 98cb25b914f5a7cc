"""The `plan` operation: turn a source into four sealed and audited files."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from scaffold.audit.auditor import run_audit_rules
from scaffold.audit.rules.gates import RULE_BY_MISSING_KIND
from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding, has_errors
from scaffold.documents.build import SEAL_FILE_NAME, Build, get_build_state_path
from scaffold.documents.loader import BuildLocation, find_build_locations, make_build_location
from scaffold.plan.loader import LoadedPlan, load_plan
from scaffold.plan.models import Plan, Unplaced
from scaffold.plan.normalize import normalize_plan
from scaffold.planning.compose import compose_build
from scaffold.progress.build_updates import commit_build
from scaffold.progress.seal.create import create_seal
from scaffold.progress.seal.model import Seal
from scaffold.progress.seal.not_applicable import load_configured_reasons
from scaffold.progress.seal.redaction import redact_plan_gates
from scaffold.status.prompts import select_prompt
from scaffold.storage.digests import hash_plan
from scaffold.storage.files import lock_directory
from scaffold.storage.git import is_git_repository
from scaffold.storage.project import list_document_directories
from scaffold.storage.records import read_record

_MAX_NAME_LENGTH = 40


@dataclass(frozen=True)
class PreparedPlan:
    """A normalized plan that is ready to be written."""

    plan: Plan
    loaded: LoadedPlan
    detection_enabled: bool  # Whether the project's test and typecheck commands were searched for.


@dataclass(frozen=True)
class PlanResult:
    ok: bool
    name: str
    title: str
    source: str
    files: list[str]
    written: bool
    phase_count: int
    step_count: int
    gate_count: int
    findings: list[Finding]
    unplaced: list[Unplaced]
    gaps: list[str]
    prompt: str
    has_git: bool
    input_tokens: int
    output_tokens: int


def prepare_plan(
    root: Path,
    source: str | None,
    *,
    last: bool = False,
    use_model: bool | None = None,
    detect: bool = True,
    on_progress: Callable[[str], None] = lambda _: None,
    baseline_files: Mapping[str, str | None] | None = None,
) -> PreparedPlan:
    """Load the plan from `source` and normalize it. See `load_plan` for the parameters."""

    def audit_candidate(candidate: Plan) -> list[Finding]:
        normalized = normalize_plan(candidate, root, detect=detect)
        build = compose_build(normalized, _resolve_new_location(root, "draft"))
        return run_audit_rules(build, None)

    loaded = load_plan(
        root,
        source,
        last=last,
        use_model=use_model,
        audit=audit_candidate,
        on_progress=on_progress,
        baseline_files=baseline_files,
    )
    reasons = load_configured_reasons(root) | loaded.plan.model_dump()["not_applicable"]
    plan = loaded.plan.model_copy(update={"not_applicable": reasons})
    return PreparedPlan(normalize_plan(plan, root, detect=detect), loaded, detect)


def create_build(
    root: Path, draft: PreparedPlan, name: str | None = None, *, dry_run: bool = False
) -> PlanResult:
    """Write and seal the four files for `draft`, unless `dry_run`, and audit them."""
    plan, source = draft.plan, _get_relative_source_path(root, draft.loaded)
    location = _resolve_new_location(root, name or _derive_build_name(plan.title))
    build = compose_build(plan, location)
    seal = None
    if not dry_run:
        with lock_directory(root):
            require_new_build(root, location.name, None if name else source)
            seal = attach_plan_to_seal(create_seal(build), root, draft)
            commit_build(None, build, seal)
    # A dry run has no seal from which the audit could read `not_applicable`.
    excused_rules = {RULE_BY_MISSING_KIND[kind] for kind in plan.not_applicable}
    findings = [item for item in run_audit_rules(build, seal) if item.rule not in excused_rules]
    return _build_plan_result(build, draft, findings, written=not dry_run)


def require_new_build(root: Path, name: str, source: str | None = None) -> None:
    """Raise ScaffoldError if a build with `name` or `source` exists and would be overwritten."""
    fix = "Merge a revised plan into it with `scaffold amend SOURCE`, or choose another --name."
    for location in find_build_locations(root):
        if location.name.lower() == name.lower() or (
            source and _read_sealed_source(location) == source
        ):
            raise ScaffoldError(f"The build {location.name!r} already exists.", fix=fix)
    document_paths = _resolve_new_location(root, name).paths.values()
    for path in (*document_paths, get_build_state_path(name, SEAL_FILE_NAME)):
        if (root / path).exists():
            message = f"The build {name!r} would write a file that already exists."
            raise ScaffoldError(message, fix="Choose another --name.", path=path)


def attach_plan_to_seal(seal: Seal, root: Path, draft: PreparedPlan) -> Seal:
    source = _get_relative_source_path(root, draft.loaded)
    return seal._replace(
        plan=redact_plan_gates(draft.plan.model_dump(exclude_defaults=True)),
        source=source,
        source_digest=source and hash_plan(root / source),
        detects_project_gates=draft.detection_enabled,
    )


def _get_relative_source_path(root: Path, loaded: LoadedPlan) -> str | None:
    path = loaded.path
    return str(path.relative_to(root)) if path and path.is_relative_to(root) else None


def _read_sealed_source(location: BuildLocation) -> object:
    record = read_record(location.root, get_build_state_path(location.name, SEAL_FILE_NAME))
    return None if location.is_closed or not record else record.get("source")


def _resolve_new_location(root: Path, name: str) -> BuildLocation:
    if not re.fullmatch(r"\w[\w.-]{0,79}", name):
        fix = "Use up to 80 letters, digits, dots, dashes and underscores."
        raise ScaffoldError(f"{name!r} is not a valid build name.", fix=fix)
    return make_build_location(root, list_document_directories(root)[0], name, {})


def _derive_build_name(title: str) -> str:
    title = re.sub(r"(?i)^(implementation )?plan\b\W*|\W*\b(implementation )?plan$", "", title)
    name = "-".join(re.findall(r"\w+", unicodedata.normalize("NFKC", title).lower()))
    if len(name) > _MAX_NAME_LENGTH:
        name = name[: _MAX_NAME_LENGTH + 1].rpartition("-")[0] or name[:_MAX_NAME_LENGTH]
    return name or "build"


def _build_plan_result(
    build: Build, draft: PreparedPlan, findings: list[Finding], *, written: bool
) -> PlanResult:
    return PlanResult(
        ok=not has_errors(findings),
        name=build.name,
        title=build.title,
        source=draft.loaded.description,
        files=[document.path for document in build.documents.values()],
        written=written,
        phase_count=len(build.phases),
        step_count=len(build.steps),
        gate_count=len(build.gates),
        findings=findings,
        unplaced=draft.plan.unplaced,
        gaps=draft.loaded.gaps,
        prompt=select_prompt(build).text,
        has_git=is_git_repository(build.root),
        input_tokens=draft.loaded.input_tokens,
        output_tokens=draft.loaded.output_tokens,
    )
