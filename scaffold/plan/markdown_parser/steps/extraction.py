"""Build each phase's steps, one per file, from the file actions of the whole plan."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from scaffold.core.kinds import StepAction
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.steps.code_blocks import iter_staged_paths
from scaffold.plan.markdown_parser.steps.components import infer_component_actions
from scaffold.plan.markdown_parser.steps.file_actions import (
    UNCHANGED_ACTION,
    Confidence,
    FileAction,
)
from scaffold.plan.markdown_parser.steps.resolver import PathResolver
from scaffold.plan.markdown_parser.steps.selection import (
    infer_file_actions,
    infer_implied_actions,
    iter_stated_actions,
)
from scaffold.plan.markdown_parser.steps.step_builder import StepBuilder
from scaffold.plan.markdown_parser.structure.headings import IGNORED_ROLES
from scaffold.plan.markdown_parser.structure.paths import expand_path_braces
from scaffold.plan.markdown_parser.vocabulary import is_keyword


def add_file_steps(state: ParserState) -> None:
    unresolved = [
        file_action
        for node in state.nodes
        for file_action in iter_stated_actions(node, node in state.phase_by_node)
    ]
    unresolved += [
        *_infer_missing_actions(unresolved, state),
        *_infer_heading_actions(unresolved, state),
        *infer_component_actions(state),
    ]
    unresolved = [
        replace(file_action, path=path)
        for file_action in unresolved
        for path in expand_path_braces(file_action.path)
    ]
    file_actions = _filter_actions(list(PathResolver(state, unresolved).resolve_actions()), state)
    file_actions = _drop_doubtful_actions(file_actions, state)
    file_actions += _infer_staged_actions(file_actions, state)
    actions_by_phase: defaultdict[int | None, list[FileAction]] = defaultdict(list)
    for file_action in file_actions:
        actions_by_phase[state.phase_by_node.get(file_action.node)].append(file_action)
    summary = actions_by_phase.pop(None, [])
    _assign_summary_actions(summary, actions_by_phase, state)
    builder = StepBuilder(state, summary)
    for index, phase in enumerate(state.phases):
        phase.steps = builder.build_steps(actions_by_phase[index], index)


def _infer_heading_actions(stated: list[FileAction], state: ParserState) -> Iterator[FileAction]:
    """Yield the file that a heading names, whatever its verb.

    It is certain if it is the only file of its section, and inferred otherwise.
    """
    stated_nodes = {file_action.node for file_action in stated}
    has_phases = state.sections[0].has_title_node
    for node in state.nodes:
        if (
            node.level
            and node not in stated_nodes
            and (node in state.phase_by_node or not has_phases)
        ):
            file_actions = infer_file_actions(node)
            if len(file_actions) == 1 and stated_nodes.isdisjoint(node.iter_subtree()):
                yield replace(file_actions[0], confidence=Confidence.STATED, is_inferred=False)
            else:
                yield from file_actions


def _infer_staged_actions(known: list[FileAction], state: ParserState) -> list[FileAction]:
    """Return an action for each existing file that only a `git add` or a formatter names."""
    known_paths = {
        path for item in known for path in (item.path, item.source)
    } | state.unchanged_paths
    return [
        FileAction(path, "", Confidence.LISTED, node, is_inferred=True)
        for node in state.nodes
        if not node.has_any_role(IGNORED_ROLES - {"workflow"})
        for path in iter_staged_paths(node)
        if path in state.project.files
        and path not in known_paths
        and not is_keyword("paths.bookkeeping", path)
    ]


def _infer_missing_actions(stated: list[FileAction], state: ParserState) -> list[FileAction]:
    """Assume that a task or phase with no stated action changes the files that it names."""
    phases_with_list = _find_phases_with_file_list(stated, state)
    if None in phases_with_list:
        return []
    nodes_with_actions = {
        ancestor
        for file_action in stated
        for ancestor in (file_action.node, *file_action.node.iter_ancestors())
    }
    nodes_without_actions = [
        node
        for nodes in state.nodes_by_phase
        if nodes_with_actions.isdisjoint(nodes)
        for node in nodes
    ]
    tasks = [
        node
        for node, phase in state.phase_by_node.items()
        if node.checkbox and phase not in phases_with_list
    ]
    nodes = [
        node
        for node in dict.fromkeys(nodes_without_actions + tasks)
        if node not in nodes_with_actions
    ]
    stated_names = {basename(file_action.path) for file_action in stated}
    implied_actions = [
        file_action
        for node in state.nodes
        if state.phase_by_node.get(node) not in phases_with_list
        for file_action in infer_implied_actions(node)
        if basename(file_action.path) not in stated_names
    ]
    return [*(item for node in nodes for item in infer_file_actions(node)), *implied_actions]


def _find_phases_with_file_list(
    file_actions: list[FileAction], state: ParserState
) -> set[int | None]:
    """Return the phases that list their files, and None if several files are listed elsewhere."""
    declared = (
        file_action
        for file_action in file_actions
        if file_action.confidence is Confidence.DECLARED and file_action.node.kind != "code"
    )
    counts = Counter(state.phase_by_node.get(file_action.node) for file_action in declared)
    return {phase for phase, count in counts.items() if phase is not None or count > 1}


def _filter_actions(file_actions: list[FileAction], state: ParserState) -> list[FileAction]:
    """Drop `no change` entries, and low-confidence actions that stronger evidence overrides."""
    state.unchanged_paths = {
        file_action.path for file_action in file_actions if file_action.action == UNCHANGED_ACTION
    }
    file_actions = [
        file_action for file_action in file_actions if file_action.action != UNCHANGED_ACTION
    ]
    if any(file_action.node in state.phase_by_node for file_action in file_actions):
        file_actions = [
            file_action for file_action in file_actions if not _is_background(file_action, state)
        ]
    confident_paths = {
        file_action.path
        for file_action in file_actions
        if file_action.confidence >= Confidence.STATED and not file_action.is_inferred
    }
    phases_with_list = _find_phases_with_file_list(file_actions, state)

    def should_keep(file_action: FileAction) -> bool:
        if file_action.path in confident_paths:
            return True
        if file_action.path in state.unchanged_paths:
            return False
        if file_action.confidence is Confidence.CONTEXTUAL:
            is_new = file_action.node.kind == "code" and file_action.path not in state.project.files
            return (is_new and None not in phases_with_list) or (
                not confident_paths and file_action.node.kind != "code"
            )
        is_known = "/" in file_action.path or file_action.path in state.project.files
        return is_known or not phases_with_list

    return list(filter(should_keep, file_actions))


def _drop_doubtful_actions(file_actions: list[FileAction], state: ParserState) -> list[FileAction]:
    """Drop the uncertain actions that cannot be followed. They are reported as unplaced instead."""
    certain_paths = {
        item.path for item in file_actions if not (item.is_inferred or item.is_conditional)
    }
    created_paths = {item.path for item in file_actions if item.action == StepAction.CREATE}

    def is_doubtful(file_action: FileAction) -> bool:
        path, action = file_action.path, file_action.action
        if path in certain_paths or state.project.is_empty:
            return False
        if path in state.project.files:
            return action == StepAction.RENAME and not file_action.source
        is_absent = action in (StepAction.MODIFY, StepAction.DELETE) and path not in created_paths
        is_unlocated = "/" not in path and (
            action != StepAction.CREATE or state.project.is_misplaced(path)
        )
        return is_absent or is_unlocated

    return [file_action for file_action in file_actions if not is_doubtful(file_action)]


def _is_background(file_action: FileAction, state: ParserState) -> bool:
    """Return whether the action is in prose outside the phases, and not in a file or task list."""
    node = file_action.node
    if node in state.phase_by_node or node.has_any_role({"work", "files"}) or node.checkbox:
        return False
    return node.kind == "text" and not (node.level or file_action.covers_node)


def _assign_summary_actions(
    summary: list[FileAction],
    actions_by_phase: dict[int | None, list[FileAction]],
    state: ParserState,
) -> None:
    """Assign a file named only in `summary` to the first phase that mentions it, or the nearest."""
    assigned_paths = {
        path
        for file_actions in actions_by_phase.values()
        for file_action in file_actions
        for path in (file_action.path, file_action.source)
    }
    active_phases = [
        index
        for index, file_actions in actions_by_phase.items()
        if index is not None and file_actions
    ] or [0]
    first_phase_by_word: dict[str, int] = {}
    for node, index in state.phase_by_node.items():
        for word in re.findall(r"[\w-]+", node.text) if node.kind != "code" else ():
            first_phase_by_word.setdefault(word, index)
    for file_action in summary:
        if file_action.path not in assigned_paths:
            stem = basename(file_action.path).partition(".")[0]
            follows_phases = file_action.node.line > state.first_phase_line
            nearest = max(active_phases) if follows_phases else min(active_phases)
            actions_by_phase[first_phase_by_word.get(stem, nearest)].append(file_action)
