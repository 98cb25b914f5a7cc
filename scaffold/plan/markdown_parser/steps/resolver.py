"""Complete short paths and expand directories and globs, so that each action names one file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from posixpath import basename, dirname, join, split, splitext

from scaffold.core.kinds import StepAction
from scaffold.core.text import format_list
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.steps.code_blocks import extract_code_block_actions
from scaffold.plan.markdown_parser.steps.file_actions import (
    UNCHANGED_ACTION,
    Confidence,
    FileAction,
)
from scaffold.plan.markdown_parser.steps.project_index import (
    PathSuffixIndex,
    ProjectFileIndex,
    UnresolvedPathError,
    join_directory_hint,
)
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.paths import (
    has_path_placeholder,
    looks_like_file,
    normalize_generated_name,
)
from scaffold.plan.markdown_parser.vocabulary import is_keyword

_MAX_EXPANDED_FILES = 200


class PathResolver:
    """Resolves each action's path from the root, using the project and the plan's other paths."""

    def __init__(self, state: ParserState, file_actions: list[FileAction]) -> None:
        self.state, self.project = state, state.project
        root_prefix = _find_tree_root_prefix(file_actions, self.project)
        self.file_actions = [
            replace(file_action, path=file_action.path.removeprefix(root_prefix))
            for file_action in file_actions
        ]
        mentioned_paths = [
            path.removeprefix(root_prefix)
            for node in state.nodes
            for path in _list_node_paths(node)
        ]
        self.project.infer_author_root(
            [*mentioned_paths, *(file_action.path for file_action in file_actions)]
        )
        self.mentioned_index = PathSuffixIndex(self._make_paths_relative(mentioned_paths))
        self.file_actions = [
            self._inherit_source_directory(file_action) for file_action in self.file_actions
        ]
        paths_by_phase: defaultdict[int | None, list[str]] = defaultdict(list)
        for file_action in self.file_actions:
            is_new = file_action.action == StepAction.CREATE
            directory = file_action.directory_hint if is_new else ""
            path = join_directory_hint(file_action.path, directory)
            phase_index = state.phase_by_node.get(file_action.node)
            paths_by_phase[phase_index] += self._make_paths_relative([path])
        self.index_by_phase = {
            phase: PathSuffixIndex(paths) for phase, paths in paths_by_phase.items()
        }
        self.directories_by_phase = {
            phase: set(map(dirname, paths)) - {""} for phase, paths in paths_by_phase.items()
        }
        self.action_index = PathSuffixIndex(
            path for paths in paths_by_phase.values() for path in paths
        )
        self.declared_paths = {
            file_action.path
            for file_action in self.file_actions
            if file_action.confidence is Confidence.DECLARED
        }

    def resolve_actions(self) -> Iterator[FileAction]:
        for file_action in self.file_actions:
            try:
                yield from self._resolve_action(file_action)
            except UnresolvedPathError as error:
                if (
                    file_action.confidence >= Confidence.STATED
                    and file_action.action != UNCHANGED_ACTION
                ):
                    self.state.reject_node(file_action.node, file_action.path, str(error))

    def _resolve_action(self, file_action: FileAction) -> list[FileAction]:
        path = self.project.make_relative(file_action.path)
        can_be_new = file_action.action in ("", "write", StepAction.CREATE) and looks_like_file(
            path
        )
        if (
            can_be_new
            and path not in self.project.files
            and (pattern := normalize_generated_name(path))
        ):
            pattern = join_directory_hint(pattern, file_action.directory_hint)
            if "/" in pattern and not ("*" in path and not file_action.action):
                pattern = self.project.complete_new_path(pattern)
                return [replace(file_action, path=pattern, action=StepAction.CREATE)]
        if has_path_placeholder(path) and path not in self.project.files:
            raise UnresolvedPathError("its name is not settled")
        is_dotted_name = "/" not in path and not looks_like_file(path) and "." in path[1:]
        if (
            is_dotted_name
            and not self.project.has_file(path)
            and self.project.has_file(f"{splitext(path)[0]}.py")
        ):
            raise UnresolvedPathError("it names a member of a module")
        has_filename = looks_like_file(path) or (
            looks_like_file(f"./{path}") and file_action.path[-1] != "/"
        )
        if "*" in path + file_action.source or not (has_filename or path in self.project.files):
            return self._expand_action(file_action, path)
        if file_action.source:
            return [self._resolve_rename(file_action, path)]
        if self.project.suffix_index.find_by_suffix(f"@{path}"):
            path = f"@{path}"  # The `@` was part of a directory's name, and not a file mention.
        elif path.lower() in self.project.files and not self.project.has_file(path):
            path = path.lower()  # A title capitalized it.
        path = self._resolve_file_path(file_action, path)
        is_guess = self.project.is_misplaced(path) and not _states_root_location(file_action)
        return [replace(file_action, path=path, is_inferred=file_action.is_inferred or is_guess)]

    def _inherit_source_directory(self, file_action: FileAction) -> FileAction:
        """Keep a file in its directory if a rename gives only a new name."""
        if (
            not file_action.source
            or "/" in file_action.path
            or not looks_like_file(file_action.path)
        ):
            return file_action
        return replace(
            file_action, path=join(dirname(self._resolve_source(file_action)), file_action.path)
        )

    def _resolve_source(self, file_action: FileAction) -> str:
        source = file_action.source
        if source in self.project.files:
            return source
        existing_matches = self.project.suffix_index.find_by_suffix(source)
        matches = existing_matches or self.mentioned_index.find_by_suffix(source)
        others = [other for other in matches if other != file_action.path]
        return others[0] if len(others) == 1 else source

    def _resolve_rename(self, file_action: FileAction, path: str) -> FileAction:
        source = self._resolve_source(
            replace(file_action, path=path, source=self.project.make_relative(file_action.source))
        )
        path = self.project.complete_new_path(path)
        return replace(file_action, path=path, source=source if source != path else "")

    def _resolve_file_path(self, file_action: FileAction, path: str) -> str:
        joined_path = join_directory_hint(path, file_action.directory_hint)
        hinted_path = next(iter(self._make_paths_relative([joined_path])), path)
        if hinted_path != path and hinted_path in self.project.files:
            return hinted_path
        is_at_root = path in self.project.files or is_keyword("paths.at_root", path)
        if hinted_path == path and is_at_root and file_action.confidence is Confidence.DECLARED:
            return path
        phase_index = self.index_by_phase[self.state.phase_by_node.get(file_action.node)]
        phase_matches = self._filter_candidates(
            file_action,
            phase_index.find_by_suffix(path) or phase_index.find_by_suffix(path.lower()),
        )
        is_summary_entry = (
            path in self.declared_paths and file_action.node not in self.state.phase_by_node
        )
        if hinted_path == path and len(phase_matches) == 1 and not is_summary_entry:
            return self._resolve_file_path(
                replace(file_action, directory_hint=""), phase_matches[0]
            )
        if (
            hinted_path == path
            and is_at_root
            and (path in self.declared_paths or not self.action_index.find_by_suffix(path))
        ):
            return path
        if file_action.action == StepAction.CREATE or is_keyword("paths.at_root", path):
            path = hinted_path
        return self._find_unique_match(file_action, path, hinted_path)

    def _find_unique_match(self, file_action: FileAction, path: str, fallback: str) -> str:
        if path in self.project.files:
            return path
        is_new = file_action.action == StepAction.CREATE
        existing = [] if is_new else self.project.suffix_index.find_by_suffix(path)
        directories = self.directories_by_phase[self.state.phase_by_node.get(file_action.node)]
        sibling_matches = [match for match in existing if dirname(match) in directories]
        for matches in (
            self.action_index.find_by_suffix(path),
            existing,
            self._find_mentioned_paths(path),
            sibling_matches,
        ):
            matches = self._filter_candidates(file_action, matches)
            if len(matches) == 1:
                return self.project.complete_new_path(matches[0])
        candidates = existing or self._filter_candidates(
            file_action, self.action_index.find_by_suffix(path)
        )
        if candidates and fallback == path:
            raise UnresolvedPathError(f"it could be {format_list(candidates, 3)}")
        return self.project.complete_new_path(fallback)

    def _find_mentioned_paths(self, path: str) -> list[str]:
        """Return the plan's longer forms of `path`, except those in another repository."""
        matches = self.mentioned_index.find_by_suffix(path)
        if path.partition("/")[0] not in self.project.directories:
            return matches
        return [match for match in matches if match.partition("/")[0] in self.project.directories]

    def _filter_candidates(self, file_action: FileAction, paths: list[str]) -> list[str]:
        """Exclude existing files from `paths` if the action is `create`."""
        return [
            path
            for path in paths
            if file_action.action != StepAction.CREATE or path not in self.project.files
        ]

    def _expand_action(self, file_action: FileAction, path: str) -> list[FileAction]:
        """Expand a directory or glob, but only if the plan clearly means all its files."""
        is_explicit = (
            file_action.action in (StepAction.DELETE, StepAction.RENAME)
            or file_action.confidence is Confidence.DECLARED
        )
        is_explicit |= file_action.action == StepAction.MODIFY and file_action.covers_node
        is_stated_glob = "*" in path and file_action.confidence >= Confidence.STATED
        if file_action.action == "test" or not (is_explicit or is_stated_glob):
            return []
        if file_action.action == StepAction.CREATE:
            raise UnresolvedPathError("it does not name the files to create")
        origin = self.project.resolve_directory(
            self.project.make_relative(file_action.source or path)
        )
        members = self.project.expand_path(origin)
        if not members:
            raise UnresolvedPathError("it matches no file")
        if file_action.source:
            targets = {source: _compute_rename_target(source, origin, path) for source in members}
            return [replace(file_action, path=targets[source], source=source) for source in members]
        if file_action.action != StepAction.DELETE:
            self._validate_expansion(members, is_glob="*" in path)
        is_loose = file_action.action != StepAction.DELETE  # Any one of the files may need no edit.
        return [replace(file_action, path=member, is_inferred=is_loose) for member in members]

    def _validate_expansion(self, members: list[str], is_glob: bool) -> None:
        """Reject a path such as `src/` that is too vague to give useful steps."""
        if not is_glob and not self._explicit_paths.isdisjoint(members):
            raise UnresolvedPathError("the plan names which of its files change")
        if len(members) > _MAX_EXPANDED_FILES:
            raise UnresolvedPathError(
                f"it matches {len(members):,} files and does not say which change"
            )

    @cached_property
    def _explicit_paths(self) -> set[str]:
        """The files that the plan names individually."""
        paths = {
            file_action.path
            for file_action in self.file_actions
            if file_action.action != UNCHANGED_ACTION
        }
        matches = (
            self.project.suffix_index.find_by_suffix(path) for path in paths - self.project.files
        )
        return paths | {candidates[0] for candidates in matches if len(candidates) == 1}

    def _make_paths_relative(self, paths: Iterable[str]) -> list[str]:
        relative_paths = []
        for path in paths:
            try:
                relative_paths.append(self.project.make_relative(path))
            except UnresolvedPathError:
                continue
        return [path for path in relative_paths if not has_path_placeholder(path)]


def _states_root_location(file_action: FileAction) -> bool:
    """Return whether a bare name is meant as a path, and is not short for a longer one."""
    is_class_name = file_action.action != StepAction.CREATE and re.match(
        r"[A-Z][a-z]", file_action.path
    )
    if is_class_name or file_action.is_conditional or file_action.confidence < Confidence.STATED:
        return False
    return (
        file_action.confidence is Confidence.DECLARED
        or file_action.action in (StepAction.CREATE, "write")
        or bool(file_action.covers_node or file_action.node.level)
    )


def _compute_rename_target(old_path: str, origin: str, target: str) -> str:
    """Return the new path of `old_path` when `origin` moves to `target`, a directory or glob."""
    directory, name = split(target)
    if re.fullmatch(r"\*\.\w+", name) and "*" not in directory:
        return join(directory or dirname(old_path), splitext(basename(old_path))[0] + name[1:])
    if "*" in target or looks_like_file(target):
        raise UnresolvedPathError("it does not say where each file goes")
    return join(target, basename(old_path)) if "*" in origin else target + old_path[len(origin) :]


def _list_node_paths(node: OutlineNode) -> list[str]:
    if node.kind == "code" and "──" in node.text:
        return [file_action.path for file_action in extract_code_block_actions(node)]
    return [span.text for span in node.phrase.path_spans]


def _find_tree_root_prefix(file_actions: list[FileAction], project: ProjectFileIndex) -> str:
    """Return the name that a tree gives the project root, if it holds typical root files."""
    tree_paths = [
        file_action.path.partition("/") for file_action in file_actions if file_action.line_offset
    ]
    for file_action in file_actions:
        top_directory, _, remainder = file_action.path.partition("/")
        is_edit = file_action.line_offset and file_action.action == StepAction.MODIFY
        if is_edit and remainder in project.files and not project.has_file(file_action.path):
            return f"{top_directory}/"
    top_directories = {top_directory for top_directory, _, _ in tree_paths}
    others = {
        file_action.path.partition("/")[0]
        for file_action in file_actions
        if not file_action.line_offset
    }
    if (
        len(top_directories) != 1
        or top_directories & others
        or top_directories & project.directories
    ):
        return ""
    is_root = any(is_keyword("paths.at_root", relative_path) for _, _, relative_path in tree_paths)
    (top_directory,) = top_directories
    is_root = is_root and not is_keyword("paths.top_folders", top_directory)
    return f"{top_directory}/" if is_root else ""
