"""What a plan's steps say about existing tests, and about the names that those tests use."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from scaffold.documents.models import Step
from scaffold.languages.file_types import get_file_stem
from scaffold.verify.context import VerifyContext
from scaffold.verify.original_tests.selection import OriginalTest, is_test_material

_NAME = re.compile(r"[A-Za-z_]\w*")
_REMOVAL_VERB = re.compile(r"\b(renam|remov|delet|drop|mov(e|ing)|replac|retir)|→|->", re.I)
_ADDITION = re.compile(
    r"\b(add|adds|append|cover|covers|new|write|create|extend|regression)\b|^\W*tests? (for|that)",
    re.IGNORECASE,
)
_REVISION = re.compile(
    r"\b(updat|chang|adjust|adapt|fix|correct|rewrit|revis|replac|remov|delet|drop|renam|mov(e|ing)"
    r"|migrat|refactor|convert|switch|regenerat|refresh|modif|align|instead|now\b|no longer)",
    re.IGNORECASE,
)


def asks_only_for_new_tests(steps: Sequence[Step]) -> bool:
    texts = [re.sub(r"`[^`]*`", "", step.text) for step in steps]
    return all(_ADDITION.search(text) and not _REVISION.search(text) for text in texts)


class PlanIntent:
    def __init__(self, context: VerifyContext) -> None:
        self._context = context

    @cached_property
    def reduced_names(self) -> set[str]:
        """The names that occur less often in some product file than before, planned or not."""
        return {name for names, _ in self._names_by_path.values() for name in names}

    def explains_change(self, test: OriginalTest) -> bool:
        """Return whether the build edited or deleted `test` only to follow a rename or removal."""
        old_words = set(re.findall(r"\w+", test.case.text))
        new_words = set(re.findall(r"\w+", test.successor.text if test.successor else ""))
        if self.retired_names.isdisjoint(old_words - new_words):
            return False
        return test.successor is None or (
            new_words - old_words <= self._removal_words
            and (old_words - new_words <= self.retired_names or new_words <= old_words)
        )

    @cached_property
    def retired_names(self) -> set[str]:
        """The names that a step renames or removes, and that the build did."""
        retired = self.reduced_names & self._removal_words
        for step in self._context.steps:
            # A step that names nothing may remove anything from its file.
            if not step.text or (_REMOVAL_VERB.search(step.text) and "`" not in step.text):
                retired |= self._names_by_path.get(step.path, (set(), set()))[1]
            if (change := self._context.removed_files.get(step.source or step.path)) is not None:
                retired |= self._names_by_path.get(change.path, (set(), set()))[1]
        return retired

    @cached_property
    def _removal_words(self) -> set[str]:
        texts = (step.text for step in self._context.steps if _REMOVAL_VERB.search(step.text))
        return set(_NAME.findall(" ".join(texts)))

    @cached_property
    def _names_by_path(self) -> dict[str, tuple[set[str], set[str]]]:
        """For each changed product file, the names that became rarer and those that vanished."""
        names_by_path = {}
        for path, change in self._context.changes.items():
            if change.before is not None and not is_test_material(change):
                before = _count_names(change.source or path, change.before)
                after = _count_names(path, change.after)
                names_by_path[path] = (set(before - after), before.keys() - after.keys())
        return names_by_path


def _count_names(path: str, content: bytes | None) -> Counter[str]:
    if content is None:
        return Counter()
    module_names = (*path.split("/")[:-1], get_file_stem(path))
    return Counter((*module_names, *_NAME.findall(content.decode(errors="replace"))))
