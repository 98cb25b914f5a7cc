"""Format the changes to a build's documents as a unified diff."""

import difflib

from scaffold.documents.build import Build
from scaffold.markdown.lines import split_lines


def diff_builds(before: Build, after: Build) -> str:
    diff_lines: list[str] = []
    for kind, old_document in before.documents.items():
        if old_document.text != (new_document := after.documents[kind]).text:
            sides = split_lines(old_document.text), split_lines(new_document.text)
            diff_lines += difflib.unified_diff(
                *sides, old_document.path, new_document.path, n=1, lineterm=""
            )
    return "".join(f"{line}\n" for line in diff_lines)
