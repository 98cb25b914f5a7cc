"""Parse a plan into a tree in which headings, labels and list items contain their content."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from scaffold.markdown.blocks import Block, parse_blocks
from scaffold.markdown.inline import collapse_whitespace
from scaffold.plan.markdown_parser.structure.headings import (
    CHECK_ROLES,
    DESCRIPTIVE_ROLES,
    classify_title,
    parse_numbered_heading,
)
from scaffold.plan.markdown_parser.structure.phrase import PATH_MASK, Phrase, parse_phrase
from scaffold.plan.markdown_parser.structure.preprocess import PreprocessedSource
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    starts_with_keyword,
)

_CHECKBOX = re.compile(r"\[([ xX~✓-])\]\\?\*?\s*|([✅☑✔])\s*")
# `Delete the following files, which nothing imports:`
_FILE_LIST_LEAD_IN = (
    r"\W*(?:also |then |finally,? )?<actions.any> (?:all (?:of )?)?(?:the following|these|both|the)"
    r"(?:(?: (?!<paths.preposition>|<paths.location>)[\w-]+){0,3} "
    r"(?:files?|modules|components|scripts)\b"
    r"|(?=\s*:))"
)
_TASK_ID = re.compile(r"(?:(\*\*|)(?:T-?\d{2,4}[a-z]?:?|\d+(?:\.\d+)+\.?|\[(?:P|US\d+)\])\1 +)+")
_LABEL = re.compile(r"([^:：]{1,60})[:：]")
_LABEL_WITH_PERIOD = re.compile(r"^(\*\*\w+(?: \w+)?)\.\*\*(?= \S)")
_LABELLED_LINE = re.compile(
    r"\*\*[^*]{1,120}(?::\*\*|\*\*\s*[:：]|\*\*$)|[^\W\d][\w ]{0,24}[:：](?!/)"
)
_BOLD = re.compile(r"\*\*(?:[^*]|\*(?!\*)){1,200}\*\*[:：]?(?: \([^()]*\))?")
_AMBIGUOUS_ROLES = DESCRIPTIVE_ROLES | {"references", "pattern", "later"}
_BARE_TITLE = re.compile(r"[A-Z][^\n]{2,70}(?<![.:!?])")
# A label with these roles may precede a heading's tasks without applying to them.
_ASIDE_ROLES = (("workflow",), ("gotchas",), ("goal",), ("background",))
_ROLES_ALLOWED_IN_CHECKS = CHECK_ROLES | {"expected", "files", "gotchas"}
_MAX_LABEL_LENGTH = 300
_STEP_LEVEL, _BOLD_LEVEL = 7, 8


@dataclass(eq=False)
class OutlineNode:
    """An outline node. `line` to `end` span its own preprocessed lines, excluding its children."""

    kind: Literal["heading", "text", "item", "table", "row", "code"]
    line: int
    end: int
    text: str = ""
    level: int = 0  # Of a heading, or of a bold line that acts as one.
    language: str = ""
    checkbox: str = ""  # The character in its checkbox, if it has one.
    is_starred: bool = False  # `- [ ]*`, which marks an optional task in Kiro's task lists.
    parent: "OutlineNode | None" = None
    sibling_index: int = 0
    children: list["OutlineNode"] = field(default_factory=list)

    @cached_property
    def phrase(self) -> Phrase:
        return parse_phrase("" if self.kind in ("code", "row", "table") else self.text)

    @cached_property
    def label(self) -> str:
        """The masked title: a whole heading, or the text before a colon."""
        masked = self.phrase.masked
        if self.level or _BOLD.fullmatch(self.text):
            return masked[:_MAX_LABEL_LENGTH]
        match = _LABEL.match(masked)
        return self._file_list_lead_in or (match[1] if match else "")

    @cached_property
    def _file_list_lead_in(self) -> str:
        masked = self.phrase.masked
        if self.level or not masked.rstrip().endswith(":") or self.phrase.path_spans:
            return ""
        match = compile_keyword_pattern(_FILE_LIST_LEAD_IN).match(masked)
        return match[0] if match else ""

    @property
    def body(self) -> str:
        return self.text[len(self.label) :] if self.role else self.text

    @cached_property
    def role(self) -> str:
        if starts_with_keyword("titles.boilerplate", self.text[:80]):
            return "workflow"
        if self.text.startswith("~~"):
            return "later"  # Strikethrough text.
        if self._file_list_lead_in:
            return "files"
        if not self.label or self.is_title or PATH_MASK in self.label.split(":")[0]:
            return ""
        role, numbered_heading = classify_title(self.label), parse_numbered_heading(self.label)
        if numbered_heading:
            return self._resolve_numbered_role(role, is_named=bool(numbered_heading.keyword))
        is_check_item = not self.level and self.parent and self.parent.has_any_role({"checks"})
        return "" if is_check_item and role not in _ROLES_ALLOWED_IN_CHECKS else role

    def _resolve_numbered_role(self, role: str, is_named: bool) -> str:
        """Adjust `role`, since `2. Context` or `Task 3: Validation` may name code to change."""
        if role in CHECK_ROLES:
            is_certain = role != "checks" or contains_keyword("titles.only_checking", self.label)
            return role if is_certain else "criteria"
        if role == "workflow" or (role in _AMBIGUOUS_ROLES and not is_named):
            return "" if self.kind == "heading" and self._contains_work() else role
        return "" if is_named else role

    def _contains_work(self) -> bool:
        names_files = any(
            classify_title(child.label) == "files" and child.phrase.path_spans
            for child in self.children[:3]
        )
        has_checkboxes = any(node.checkbox for node in self.children[:3])
        return names_files or has_checkboxes or bool(self.parent and self.parent.role == "work")

    @cached_property
    def roles(self) -> tuple[str, ...]:
        """The inherited roles, outermost first, followed by the node's own."""
        inherited = self.parent.roles if self.parent else ()
        if (
            self.checkbox
            and self.parent
            and self.parent.kind == "text"
            and inherited[-1:] in _ASIDE_ROLES
        ):
            inherited = self.parent.parent.roles if self.parent.parent else ()
        numbered_heading = parse_numbered_heading(self.label) if self.kind == "heading" else None
        if (numbered_heading and numbered_heading.keyword) or (
            self.kind == "heading" and self.role in ("work", "files")
        ):
            inherited = tuple(role for role in inherited if role not in ("goal", "decisions"))
        return (*inherited, self.role) if self.role else inherited

    @property
    def is_title(self) -> bool:
        if self.level != 1 or any(
            node.kind == "heading" for node in self.get_previous_siblings(max_count=50)
        ):
            return False
        return not (self.get_next_siblings(max_count=1) and parse_numbered_heading(self.text))

    @property
    def is_pseudo_heading(self) -> bool:
        """Whether the node is a bold or bare line that acts as a heading."""
        return self.level >= _STEP_LEVEL

    @property
    def is_checked(self) -> bool:
        checkboxes = (node.checkbox for node in (self, *self.iter_ancestors()) if node.checkbox)
        return next(checkboxes, " ") in "xX✓✅☑✔"

    @property
    def file_label(self) -> str:
        """The label of the nearest ancestor that introduces files."""
        return next((node.label for node in self.iter_ancestors() if node.role == "files"), "")

    @property
    def parent_directory(self) -> str:
        """The directory that the parent names, if it names nothing else."""
        paths = self.parent.phrase.path_spans if self.parent else []
        return paths[0].text if len(paths) == 1 and paths[0].text.endswith("/") else ""

    def has_any_role(self, roles: Iterable[str]) -> bool:
        return any(role in self.roles for role in roles)

    def iter_ancestors(self) -> Iterator["OutlineNode"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def get_previous_siblings(self, max_count: int) -> list["OutlineNode"]:
        """Return up to `max_count` preceding siblings, nearest first."""
        siblings = self.parent.children if self.parent else []
        return siblings[max(0, self.sibling_index - max_count) : self.sibling_index][::-1]

    def get_next_siblings(self, max_count: int) -> list["OutlineNode"]:
        siblings = self.parent.children if self.parent else []
        return siblings[self.sibling_index + 1 : self.sibling_index + 1 + max_count]

    def iter_subtree(self) -> Iterator["OutlineNode"]:
        yield self
        for child in self.children:
            yield from child.iter_subtree()

    def append_child(self, child: "OutlineNode") -> None:
        child.parent, child.sibling_index = self, len(self.children)
        self.children.append(child)


def build_plan_outline(source: PreprocessedSource, name: str) -> OutlineNode:
    root = OutlineNode("heading", 1, 0)
    _nest_nodes(root, _convert_blocks(parse_blocks("\n".join(source.lines), name or None)))
    return root


def _nest_nodes(root: OutlineNode, nodes: Iterable[OutlineNode]) -> None:
    sections, lead_in = [root], None
    for node in nodes:
        if node.level:
            while len(sections) > 1 and node.level <= sections[-1].level:
                sections.pop()
            sections[-1].append_child(node)
            sections.append(node)
            lead_in = None
        elif node.kind == "text":
            while sections[-1].level == _BOLD_LEVEL and _ends_label_scope(node, sections[-1]):
                sections.pop()
            sections[-1].append_child(node)
            lead_in = node if node.text.rstrip("*_ ").endswith((":", "：")) else None
        else:
            (lead_in or sections[-1]).append_child(node)
            lead_in = None if node.kind == "code" and lead_in and lead_in.role else lead_in


def _ends_label_scope(node: OutlineNode, label: OutlineNode) -> bool:
    """Return whether `node` ends a bold `label`, which spans one block and its expectation."""
    is_expectation = starts_with_keyword("roles.expected", node.text[:30])
    return bool(label.children) and bool(classify_title(label.label)) and not is_expectation


def _convert_blocks(parsed_blocks: Iterable[Block]) -> Iterator[OutlineNode]:
    for block in parsed_blocks:
        match block.kind:
            case "heading":
                yield _strip_item_markers(
                    OutlineNode("heading", block.line, block.end, block.text, block.level)
                )
            case "paragraph":
                yield from map(_promote_to_heading, _split_paragraph(block))
            case "fence" | "indented":
                yield OutlineNode(
                    "code", block.line, block.end, block.text, language=block.label.lower()
                )
            case "quote":
                yield from _convert_blocks(block.children)
            case "table":
                yield _convert_table(block)
            case "item":
                yield _convert_list_item(block)


def _split_paragraph(paragraph: Block) -> Iterator[OutlineNode]:
    """Split `paragraph` into logical lines, joining those that are only wrapped."""
    lines = paragraph.text.split("\n")
    starts = [
        index
        for index, line in enumerate(lines)
        if not index or _LABELLED_LINE.match(line) or _starts_logical_line(lines[index - 1], line)
    ]
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=True):
        text = "\n".join(lines[start:stop])
        yield OutlineNode("text", paragraph.line + start, paragraph.line + stop - 1, text)


def _starts_logical_line(previous: str, line: str) -> bool:
    return bool(_BOLD.fullmatch(previous)) or (line[:1] == "`" and previous[-1:] == "`")


def _promote_to_heading(node: OutlineNode) -> OutlineNode:
    """Give a heading level to a bold line, or to a bare title copied from a terminal."""
    is_bold, is_bare = _BOLD.fullmatch(node.text), _BARE_TITLE.fullmatch(node.text)
    numbered_heading = parse_numbered_heading(node.text) if is_bold or is_bare else None
    label, _, remark = node.text.partition(":")
    if numbered_heading and (is_bold or numbered_heading.keyword):
        node.level = _STEP_LEVEL
    elif is_bold and not (remark.strip("* ") and classify_title(label) not in ("", "files")):
        node.level = _BOLD_LEVEL
    elif is_bare and not remark and _is_section_name(node.text):
        node.level = _STEP_LEVEL
    return node


def _is_section_name(text: str) -> bool:
    return text.replace(" ", "").isalpha() and text.count(" ") < 4 and bool(classify_title(text))


def _convert_list_item(block: Block) -> OutlineNode:
    children = list(_convert_blocks(block.children))
    item = OutlineNode("item", block.line, block.line)
    if children and children[0].kind == "text":
        first = children.pop(0)
        item.text, item.end = first.text, first.end
    _strip_item_markers(item)
    if (
        item.text.startswith("**")
        and (numbered_heading := parse_numbered_heading(item.text))
        and numbered_heading.keyword
    ):
        item.level = _STEP_LEVEL if item.checkbox else 0
    _nest_nodes(item, children)
    return item


def _strip_item_markers(node: OutlineNode) -> OutlineNode:
    if checkbox := _CHECKBOX.match(node.text):
        node.is_starred = "*" in checkbox[0] and checkbox[0].endswith(" ")
        node.checkbox, node.text = checkbox[1] or checkbox[2], node.text[checkbox.end() :]
    if node.kind == "item" and (task_id := _TASK_ID.match(node.text)):
        node.text = node.text[task_id.end() :]
    node.text = _LABEL_WITH_PERIOD.sub(r"\1:**", node.text)
    node.text = collapse_whitespace(node.text) if node.kind == "heading" else node.text
    return node


def _convert_table(block: Block) -> OutlineNode:
    header, _, *rows = block.text.split("\n")
    table = OutlineNode("table", block.line, block.line + 1, header)
    for line, row in enumerate(rows, block.line + 2):
        table.append_child(OutlineNode("row", line, line, row))
    return table
