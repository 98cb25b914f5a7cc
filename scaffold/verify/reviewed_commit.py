"""`--seal-from`: read a build's records from a reviewed commit, which the agent cannot modify."""

from pathlib import Path
from typing import Any, NamedTuple

from scaffold.core.errors import NoOpenBuildError, ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.build import SEAL_FILE_NAME, SIGNOFFS_FILE_NAME, Build, get_build_state_path
from scaffold.documents.loader import (
    CLOSED_FILE_NAME,
    BuildLocation,
    find_build_locations,
    make_build_location,
    select_build_location,
)
from scaffold.documents.models import Gate
from scaffold.progress.seal.model import Seal, parse_seal
from scaffold.progress.signoffs import parse_signoffs, read_signoffs
from scaffold.progress.typecheck_baseline import (
    TYPECHECK_BASELINE_FILE_NAME,
    TypecheckBaselines,
    parse_typecheck_baselines,
)
from scaffold.storage.files import decode_utf8
from scaffold.storage.git import (
    is_git_repository,
    list_git_paths,
    query_git_checked,
    resolve_commit,
    run_git,
)
from scaffold.storage.project import STATE_DIRECTORY, list_document_directories
from scaffold.storage.records import parse_record

_FETCH_HINT = "Fetch the ref; in GitHub Actions, check out with `fetch-depth: 0`."


class ReviewedCommit(NamedTuple):
    root: Path
    ref: str
    commit: str
    state_paths: frozenset[str]  # The commit's files under .scaffold/.

    def find_builds_with(self, file_name: str) -> set[str]:
        names = {path.split("/")[1] for path in self.state_paths}
        return {name for name in names if get_build_state_path(name, file_name) in self.state_paths}

    def load_seal(self, name: str) -> Seal:
        if (record := self._read_record(name, SEAL_FILE_NAME)) is None:
            raise self.make_no_seal_error(name)
        return parse_seal(record, f"{self.ref}:{get_build_state_path(name, SEAL_FILE_NAME)}")

    def load_typecheck_baseline(self, build: Build) -> TypecheckBaselines:
        record = self._read_record(build.name, TYPECHECK_BASELINE_FILE_NAME)
        path = f"{self.ref}:{build.get_state_path(TYPECHECK_BASELINE_FILE_NAME)}"
        return parse_typecheck_baselines(build, record, path)

    def has_signoff(self, build: Build, gate: Gate) -> bool:
        """Return whether the local sign-off of `gate` equals the reviewed one."""
        record = self._read_record(build.name, SIGNOFFS_FILE_NAME)
        path = f"{self.ref}:{build.get_state_path(SIGNOFFS_FILE_NAME)}"
        reviewed_signoff = parse_signoffs(record, path).get(gate.id)
        return reviewed_signoff is not None and reviewed_signoff == read_signoffs(build).get(
            gate.id
        )

    def make_no_seal_error(self, name: str | None) -> ScaffoldError:
        message = f"{self.ref} has no seal" + (f" for the build {name!r}." if name else ".")
        return ScaffoldError(message, fix="Have the plan reviewed and merged before the work.")

    def _read_record(self, name: str, file_name: str) -> dict[str, Any] | None:
        if (path := get_build_state_path(name, file_name)) not in self.state_paths:
            return None
        content = run_git(self.root, "cat-file", "blob", f"{self.commit}:./{path}")
        return parse_record(decode_utf8(content, f"{self.ref}:{path}"), f"{self.ref}:{path}")


def load_reviewed_commit(root: Path, ref: str) -> ReviewedCommit:
    commit = _require_commit(root, ref)
    paths = list_git_paths(root, "ls-tree", "-rz", "--name-only", commit, f"{STATE_DIRECTORY}/")
    return ReviewedCommit(root, ref, commit, frozenset(paths))


def select_reviewed_build(root: Path, ref: str, name: str | None = None) -> BuildLocation:
    """Return the build that is open at `ref`, even if this checkout has closed or deleted it."""
    reviewed_commit = load_reviewed_commit(root, ref)
    local_names = {location.name for location in find_build_locations(root)}
    sealed_names = reviewed_commit.find_builds_with(SEAL_FILE_NAME)
    closed_names = reviewed_commit.find_builds_with(CLOSED_FILE_NAME)
    if name:
        selected_names = sorted(other for other in sealed_names if other.lower() == name.lower())
    else:
        selected_names = sorted(sealed_names - closed_names)
    if not selected_names:
        unreviewed_name = name or min(local_names - closed_names, default=None)
        if unreviewed_name or not sealed_names:
            raise reviewed_commit.make_no_seal_error(unreviewed_name)
        raise NoOpenBuildError(
            f"No build is open at {ref}; closed: {format_list(sorted(closed_names), 20)}."
        )
    if len(selected_names) > 1:
        message = f"Several builds are open at {ref}: {format_list(selected_names, 20)}."
        raise ScaffoldError(message, fix="Choose one with --plan NAME.")
    if selected_names[0] in local_names:
        return select_build_location(root, selected_names[0])
    return make_build_location(root, list_document_directories(root)[0], selected_names[0], {})


def find_fork_point(root: Path, ref: str) -> str:
    """Return the merge base of `ref` and HEAD, since `ref` may have advanced."""
    if merge_base := query_git_checked(root, "merge-base", _require_commit(root, ref), "HEAD"):
        return merge_base
    fix = "If the clone is shallow, run `git fetch --unshallow`. Otherwise name another commit."
    raise ScaffoldError(f"{ref} and HEAD have no common ancestor in the clone.", fix=fix)


def _require_commit(root: Path, ref: str) -> str:
    if commit := is_git_repository(root) and resolve_commit(root, ref):
        return commit
    raise ScaffoldError(f"The repository has no commit {ref!r}.", fix=_FETCH_HINT)
