"""Load the spec under review: a build's BUILD file, or any text file."""

import os
from pathlib import Path
from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.documents.build import Build
from scaffold.documents.editor.patch import replace_document_text
from scaffold.documents.editor.summary_lists import iter_stale_lists
from scaffold.documents.loader import (
    find_build_locations,
    load_valid_build,
    read_open_builds,
    select_build_location,
)
from scaffold.progress.seal.canonical_fields import canonicalize_step
from scaffold.progress.seal.model import read_seal
from scaffold.storage.files import read_text_file
from scaffold.storage.project import find_project_root

MAX_SPEC_LENGTH = 400_000


class ReviewSpec(NamedTuple):
    root: Path
    path: str  # Relative to the project root.
    text: str  # Exactly as stored on disk.
    build: Build | None  # Set if the spec is one of a build's four files.
    derived_build_name: str | None  # The open build that was planned from it.

    @property
    def is_build(self) -> bool:
        return self.build is not None and self.build.spec.path == self.path

    @property
    def plain(self) -> str:
        """The text without a byte order mark and with LF line endings, as sent to the model."""
        return self.text.removeprefix("\ufeff").replace("\r\n", "\n")

    def find_quote_line(self, quote: str) -> int | None:
        return find_quote_line(self.plain, quote)

    def find_rejection_reason(self, text: str) -> str:
        """Return why replacing the spec with `text` needs approval, or "" if only prose changes."""
        if not self.build or not self.is_build:
            return ""
        before = self.build
        after = self.build.replace_documents(replace_document_text(self.build.spec, text))
        if after.spec.parse_errors:
            return "would leave BUILD unreadable"
        if _collect_sealed_fields(after) != _collect_sealed_fields(before):
            return "would change a sealed phase or step"
        if _list_outdated_gate_copies(after) != _list_outdated_gate_copies(before):
            return "would change a sealed gate"
        return ""

    def with_text(self, text: str) -> "ReviewSpec":
        build = self.build and self.build.replace_documents(
            replace_document_text(self.build.spec, text)
        )
        return self._replace(text=text, build=build)


def find_quote_line(text: str, quote: str) -> int | None:
    """Return the number of the line where `quote` starts, ignoring line wrapping, or None."""
    normalized_quote = " ".join(quote.split())
    lines = [" ".join(line.split()) for line in text.split("\n")]
    offset = "".join(f"{line} " for line in lines if line).find(normalized_quote)
    if not normalized_quote or offset < 0:
        return None
    for line_number, line in enumerate(lines, 1):
        if line and (offset := offset - len(line) - 1) < 0:
            return line_number
    return None


def load_review_spec(name: str | None, plan: str | None) -> ReviewSpec:
    """Load the file `name` or, if it is None, the BUILD file of the build `plan`."""
    root = find_project_root()
    if name is None and not find_build_locations(root):
        fix = "Name a spec, as in `scaffold review PLAN.md`."
        raise ScaffoldError("The project has no build to review.", fix=fix, path=root)
    file = Path(name) if name else root / select_build_location(root, plan).paths["BUILD"]
    text = read_text_file(file)
    if not text.removeprefix("\ufeff").strip():
        raise ScaffoldError(
            "The spec file is empty.", fix="Name a file that contains a spec.", path=file
        )
    if len(text) > MAX_SPEC_LENGTH:
        message = f"The spec has {len(text):,} characters, over the limit of {MAX_SPEC_LENGTH:,}."
        raise ScaffoldError(message, fix="Review one part at a time.", path=file)
    for location in find_build_locations(root):
        for path in location.paths.values():
            if (root / path).resolve() == file.resolve():
                return ReviewSpec(
                    root, path, text, load_valid_build(location, use_cache=False), None
                )
    path = os.path.relpath(file.parent.resolve() / file.name, root)
    return ReviewSpec(root, path, text, None, _find_derived_build(root, file))


def _find_derived_build(root: Path, file: Path) -> str | None:
    for build in read_open_builds(root):
        seal = read_seal(build)
        if seal and seal.source and file.resolve().is_relative_to(root / seal.source):
            return build.name
    return None


def _collect_sealed_fields(build: Build) -> object:
    steps = [(step.id, canonicalize_step(step), step.text) for step in build.spec.steps]
    return [section.phase for section in build.spec.phases], steps


def _list_outdated_gate_copies(build: Build) -> list[list[str]]:
    return [copy.actual_items for copy in iter_stale_lists(build, build.spec)]
