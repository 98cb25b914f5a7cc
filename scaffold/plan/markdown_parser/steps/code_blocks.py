"""Extract file actions from code blocks: trees, path lists, filename comments and `git mv`."""

import re
from collections.abc import Iterator
from posixpath import basename, join
from typing import NamedTuple

from scaffold.core.kinds import StepAction
from scaffold.plan.markdown_parser.gates.commands import split_command_argvs
from scaffold.plan.markdown_parser.gates.shell_blocks import is_shell_block, parse_shell_block
from scaffold.plan.markdown_parser.steps.conditions import is_conditional_note
from scaffold.plan.markdown_parser.steps.file_actions import (
    UNCHANGED_ACTION,
    Confidence,
    FileAction,
    parse_action_annotation,
)
from scaffold.plan.markdown_parser.structure.headings import CHECK_ROLES, parse_label_action
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.paths import looks_like_file, parse_path_token
from scaffold.plan.markdown_parser.structure.phrase import parse_phrase
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    is_keyword,
)

_TREE_ENTRY = re.compile(r"((?:[\s│├└─┬┣┗┃━|`\\*📁📄-]|\+(?!\w))*+)([^\s#]+)(.*)")
_NAME_IN_COMMENT = re.compile(r"\s*(?://|#|--|/\*|<!--) *(?:[Ff]ile: *)?(\S+)(.*)")
_REDIRECT_TARGET = re.compile(r" >>? *([\w.][\w./-]*)(?: *<<.*)?$")
_PLAIN_TEXT_LANGUAGES = ("", "text", "txt", "plaintext", "tree", "plain")


class _TreeEntry(NamedTuple):
    path: str
    note: str
    action: str
    line_offset: int


def extract_code_block_actions(code_node: OutlineNode) -> list[FileAction]:
    if is_shell_block(code_node):
        if "──" in code_node.text:
            return _extract_tree_actions(code_node)
        return list(_extract_shell_actions(code_node))
    is_plain_text = code_node.language in _PLAIN_TEXT_LANGUAGES
    tree_actions = _extract_tree_actions(code_node) if is_plain_text else []
    return tree_actions or list(_extract_comment_actions(code_node))


def _extract_tree_actions(code_node: OutlineNode) -> list[FileAction]:
    entries = _parse_tree_entries(code_node.text)
    # Under a list item with a subject of its own, the block illustrates that subject.
    introduction = next(iter(code_node.get_previous_siblings(max_count=1)), code_node.parent)
    is_illustration = bool(
        introduction and introduction.kind == "item" and introduction.role != "files"
    )
    is_list = code_node.has_any_role({"files"}) and not is_illustration
    action = parse_label_action(code_node.file_label) if is_list else ""
    is_content = (
        is_illustration
        or "*" in code_node.text
        or (introduction and introduction.phrase.path_spans)
    )
    if is_content and not is_list and "─" not in code_node.text:
        # Without branches, unmarked lines here are output or the content of an ignore file.
        entries = [entry for entry in entries if entry.action]
    if any(entry.action == StepAction.CREATE for entry in entries) and not action:
        # The other entries are only context.
        entries = [entry for entry in entries if entry.action]
    file_actions = []
    for path, note, annotation, offset in entries:
        is_declared = annotation or action or (is_list and "──" not in code_node.text)
        confidence = Confidence.DECLARED if is_declared else Confidence.CONTEXTUAL
        file_action = FileAction(
            path, annotation or action, confidence, code_node, note, line_offset=offset
        )
        file_action.is_conditional = is_conditional_note(parse_phrase(note).masked)
        file_actions.append(file_action)
    return file_actions


def _parse_tree_entries(text: str) -> list[_TreeEntry]:
    """Return the files of a tree, each joined to the directories that it is indented under."""
    directory_stack: list[tuple[int, str, str]] = []
    entries, unparsed_count = [], 0
    for offset, line in enumerate(text.split("\n"), 1):
        if not (match := _TREE_ENTRY.match(line)):
            continue
        depth, name, note = len(match[1]), match[2].rstrip(","), match[3].strip(" \t#/←<-—–")
        while directory_stack and directory_stack[-1][0] >= depth:
            directory_stack.pop()
        _, directory, inherited_action = directory_stack[-1] if directory_stack else (0, "", "")
        action = _parse_tree_annotation(note) or inherited_action
        is_annotated = not match[3].strip() or re.match(r"\s\s|\s*[^\w\s=]", match[3])
        if is_annotated and looks_like_file(name) and parse_path_token(name):
            entries.append(
                _TreeEntry(join(directory, parse_path_token(name)), note, action, offset)
            )
        elif (
            is_annotated
            and re.fullmatch(r"[\w.@/\[\]()-]+", name)
            and (name[-1] == "/" or name.islower() or not note)
        ):
            subdirectory = join(directory, name.strip("/")) if name.strip("./") else directory
            is_inherited = action in (StepAction.CREATE, UNCHANGED_ACTION)
            directory_stack.append((depth, subdirectory, action if is_inherited else ""))
        else:
            unparsed_count += 1
    return entries if len(entries) > unparsed_count else []


def _parse_tree_annotation(note: str) -> str:
    masked = parse_phrase(note).masked
    parenthetical = re.search(r"[(\[]([^()\[\]]*)[)\]]\s*$", masked)
    if parenthetical and is_keyword("paths.unchanged", parenthetical[1]):
        return UNCHANGED_ACTION
    first_word = masked.partition(" ")[0]
    annotation = parse_action_annotation(masked) or (
        parse_action_annotation(parenthetical[1]) if parenthetical else ""
    )
    if not annotation and first_word.isupper():
        return parse_action_annotation(first_word)
    is_modification = contains_keyword("actions.modify", first_word) or first_word == "Add"
    return annotation or (StepAction.MODIFY if is_modification else "")


def _extract_comment_actions(code_node: OutlineNode) -> Iterator[FileAction]:
    comment = _NAME_IN_COMMENT.match(code_node.text.partition("\n")[0])
    path = parse_path_token(comment[1]) if comment else ""
    if comment and looks_like_file(path) and not re.match(r"\s*\w", comment[2]):
        action = parse_action_annotation(comment[2])
        yield FileAction(
            path, "" if action == StepAction.DELETE else action, Confidence.LISTED, code_node
        )


def _extract_shell_actions(code_node: OutlineNode) -> Iterator[FileAction]:
    if code_node.has_any_role(CHECK_ROLES) or re.search(r"(?m)^\s*cd ", code_node.text):
        return
    for line in parse_shell_block(code_node):
        redirect = _REDIRECT_TARGET.search(line.command.partition("\n")[0][-300:])
        if redirect and line.command.startswith(("cat ", "echo ")) and looks_like_file(redirect[1]):
            yield FileAction(redirect[1], "", Confidence.LISTED, code_node)
        for argv in split_command_argvs(line.command):
            yield from _extract_mv_rm_actions(argv[1:] if argv[0] == "git" else argv, code_node)


def iter_staged_paths(code_node: OutlineNode) -> Iterator[str]:
    """Yield the files that a shell block stages or formats, which the work has probably changed."""
    if code_node.kind != "code" or not is_shell_block(code_node):
        return
    for statement in parse_shell_block(code_node):
        for argv in split_command_argvs(statement.command) if not statement.directory else ():
            if compile_keyword_pattern("<commands.staging>").match(" ".join(argv[:4])):
                yield from filter(looks_like_file, argv[1:])


def _extract_mv_rm_actions(argv: list[str], code_node: OutlineNode) -> Iterator[FileAction]:
    paths = [argument for argument in argv[1:] if not argument.startswith("-")]
    if not paths or any(path.startswith(("/", "~", "$")) for path in paths):
        return
    if argv[0] == "rm" and "--cached" not in argv:
        yield from (
            FileAction(path, StepAction.DELETE, Confidence.LISTED, code_node)
            for path in paths
            if looks_like_file(path)
        )
    elif argv[0] == "mv" and len(paths) == 2 and looks_like_file(paths[0]):
        target = paths[1] if looks_like_file(paths[1]) else join(paths[1], basename(paths[0]))
        yield FileAction(target, StepAction.RENAME, Confidence.STATED, code_node, source=paths[0])
