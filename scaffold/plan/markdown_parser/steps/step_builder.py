"""Merge a phase's actions on each file into one step, with its action and change."""

import re
from collections import defaultdict
from itertools import chain
from posixpath import basename

from scaffold.core.kinds import StepAction
from scaffold.core.text import truncate_text
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.steps.conditions import is_step_optional
from scaffold.plan.markdown_parser.steps.file_actions import Confidence, FileAction
from scaffold.plan.markdown_parser.structure.headings import parse_numbered_heading
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.paths import looks_like_file
from scaffold.plan.markdown_parser.structure.phrase import strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern
from scaffold.plan.models import PlanStep

_MAX_CHANGE_LENGTH = 200
_WRITES_TESTS = r"<actions.any>[^.\n]{0,60}<paths.tests>|<paths.tests>[^.\n]{0,20}<paths.verb_last>"


class StepBuilder:
    """Build each phase's steps.

    Call `build_steps` for the phases in order, since the builder tracks which files exist.
    """

    def __init__(self, state: ParserState, summary: list[FileAction]) -> None:
        self.state, self.summary_actions = state, _group_by_path(summary)
        self.exists_by_path: dict[str, bool] = {}  # Whether a file exists after its latest step.

    def build_steps(self, file_actions: list[FileAction], phase_index: int) -> list[PlanStep]:
        rename_sources = {file_action.source for file_action in file_actions}
        steps = []
        for path, phase_actions in _group_by_path(file_actions).items():
            if path not in rename_sources and self._is_file_changed(phase_actions, phase_index):
                steps.append(self._build_step(phase_actions, phase_index))
        return steps

    def _is_existing_file(self, path: str) -> bool:
        return self.exists_by_path.get(path, path in self.state.project.files)

    def _is_file_changed(self, file_actions: list[FileAction], phase_index: int) -> bool:
        """Return False for a `Test: path` that is only run, or a weak mention of earlier work."""
        path = file_actions[0].path
        if (
            all(file_action.confidence < Confidence.STATED for file_action in file_actions)
            and path in self.exists_by_path
        ):
            return any(
                file_action.node.kind != "code" and "/" in file_action.node.text
                for file_action in file_actions
            )
        is_only_test = all(file_action.action == "test" for file_action in file_actions)
        if not is_only_test or not self._is_existing_file(path):
            return True
        nodes = self.state.nodes_by_phase[phase_index]
        return any(
            compile_keyword_pattern(_WRITES_TESTS).search(node.phrase.masked) for node in nodes
        )

    def _build_step(self, file_actions: list[FileAction], phase_index: int) -> PlanStep:
        path = file_actions[0].path
        ranked = sorted(file_actions, key=lambda file_action: -file_action.confidence)
        all_actions = ranked + (
            [] if path in self.exists_by_path else self.summary_actions.get(path, [])
        )
        source = next(
            (file_action.source for file_action in all_actions if file_action.source), None
        )
        action = StepAction.RENAME if source else self._select_action(path, all_actions)
        change = (
            self._select_change(ranked, all_actions, phase_index)
            if action != StepAction.DELETE
            else _find_delete_reason(all_actions)
        )
        self.exists_by_path |= {
            path: action != StepAction.DELETE,
            **({source: False} if source else {}),
        }
        for file_action in all_actions:
            self.state.handled_nodes.add(file_action.node)
            if (
                file_action.covers_node
                and file_action.change in change
                and not file_action.node.children
            ):
                self.state.consumed_nodes.add(file_action.node)
        fields = {"action": action, "path": path, "from": source, "change": change}
        started = any(file_action.node.is_checked for file_action in file_actions)
        optional = is_step_optional(file_actions, all_actions[len(ranked) :])
        # A phase's title may name its files in another order than its instructions do.
        titles = self.state.sections[phase_index].nodes
        first = next((item for item in file_actions if item.node not in titles), file_actions[0])
        line = self.state.get_source_line(first.node, first.line_offset)
        return PlanStep.model_validate(
            {**fields, "optional": optional, "started": started, "line": line}
        )

    def _select_action(self, path: str, file_actions: list[FileAction]) -> str:
        stated = [
            file_action.action
            for file_action in file_actions
            if file_action.action in (StepAction.CREATE, StepAction.MODIFY, StepAction.DELETE)
        ]
        most_confident = [
            file_action.action
            for file_action in file_actions
            if file_action.confidence is file_actions[0].confidence
        ]
        is_deleted = StepAction.DELETE in stated and StepAction.CREATE not in stated
        if is_deleted and StepAction.MODIFY not in most_confident:
            return StepAction.DELETE
        default_action = StepAction.MODIFY if self._is_existing_file(path) else StepAction.CREATE
        if path in self.exists_by_path:
            return default_action
        if StepAction.CREATE in stated and not self._is_existing_file(path):
            return StepAction.CREATE
        return next((action for action in stated if action != StepAction.DELETE), default_action)

    def _select_change(
        self, phase_actions: list[FileAction], all_actions: list[FileAction], phase_index: int
    ) -> str:
        """Select a description: from beside the path, a summary, a sentence, or else a title."""
        declared = [
            file_action
            for file_action in all_actions
            if file_action.confidence is Confidence.DECLARED
        ]
        candidates = chain(
            (file_action.change for file_action in declared if _has_description(file_action)),
            (_find_following_sentence(file_action.node) for file_action in declared),
            (file_action.change for file_action in phase_actions if _has_description(file_action)),
            map(_find_following_sentence, [phase_actions[0].node]),
        )
        first_action, title = phase_actions[0], ""
        is_bare_rename = first_action.covers_node and first_action.source
        if not is_bare_rename and first_action.node in self.state.phase_by_node:
            title = _find_enclosing_title(first_action.node) or self.state.phases[phase_index].title
        return truncate_text(next(filter(None, candidates), title), _MAX_CHANGE_LENGTH)


def _group_by_path(file_actions: list[FileAction]) -> dict[str, list[FileAction]]:
    grouped = defaultdict(list)
    for file_action in file_actions:
        grouped[file_action.path].append(file_action)
    return grouped


def _find_delete_reason(file_actions: list[FileAction]) -> str:
    reasons = (file_action.change for file_action in file_actions if file_action.covers_node)
    return truncate_text(next(reasons, ""), _MAX_CHANGE_LENGTH)


def _has_description(file_action: FileAction) -> bool:
    """Return whether the change is more than a list of paths or `Step 2: Create a.py`."""
    if file_action.covers_node or file_action.node.kind in ("row", "code"):
        return bool(file_action.change) and not re.fullmatch(r"\([^()]*\)", file_action.change)
    words = re.findall(r"[^\W\d]+", file_action.node.phrase.masked[:_MAX_CHANGE_LENGTH])
    return len(words) > 2 or (
        len(words) > 0 and basename(file_action.path) not in file_action.change
    )


def _find_following_sentence(node: OutlineNode) -> str:
    """Return the first sentence under or after `node`, for a line that only names its file."""
    following = node.children[:1] or (
        node.get_next_siblings(max_count=1) if node.kind == "text" else []
    )
    for other in following:
        mentions_file = any(looks_like_file(span.text) for span in other.phrase.path_spans)
        if other.kind in ("text", "item") and other.role in ("", "work") and not mentions_file:
            start, end = len(other.text) - len(other.body), other.phrase.sentence_ranges[0][1]
            return "" if other.level else strip_label_markup(other.text[start:end])
    return ""


def _find_enclosing_title(node: OutlineNode) -> str:
    headings = (
        ancestor
        for ancestor in node.iter_ancestors()
        if ancestor.kind == "heading" and not ancestor.role and ancestor.level > 2
    )
    title = next((heading.text for heading in headings), "")
    numbered_heading = parse_numbered_heading(title)
    return strip_label_markup(numbered_heading.title if numbered_heading else title)
