"""Parse the block structure of markdown, with line numbers. Inline markup is not parsed.

Importing mistletoe is slow, so import this module inside the function that uses it.
"""

import re
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.markdown.lines import split_lines
from scaffold.markdown.mistletoe_import import block_token, block_tokenizer, token

BlockKind = Literal[
    "heading", "paragraph", "fence", "indented", "item", "quote", "table", "rule", "comment"
]


class Block(NamedTuple):
    """A block on lines `line` to `end`, 1-based. A list is represented by its items.

    Items and quotes have `children`. `text` is a heading's title, the source of a paragraph or
    table, or the content of a code block. `label` is a fence's language or an item's bullet.
    """

    kind: BlockKind
    line: int
    end: int
    text: str = ""
    level: int = 0
    label: str = ""
    children: tuple["Block", ...] = ()
    unclosed: bool = False


class _CommentToken(block_token.BlockToken):  # type: ignore[misc]
    """An HTML comment. Other HTML is left as text, since plans put markdown inside tags."""

    @staticmethod
    def start(line: str) -> bool:
        return line.lstrip(" ").startswith("<!--") and not line.startswith("    ")

    @classmethod
    def check_interrupts_paragraph(cls, source: Any) -> bool:
        return cls.start(source.peek())

    @staticmethod
    def read(source: Iterator[str]) -> list[str]:
        comment_lines = []
        for line in source:
            comment_lines.append(line)
            if "-->" in line:
                break
        return comment_lines


block_token.add_token(_CommentToken)
# Mistletoe takes quadratic time over link definitions, spaces in a heading, and `- - - … x`.
block_token.remove_token(block_token.Footnote)
block_token.Heading.pattern = re.compile(r" {0,3}(#{1,6})(?:\n|\s(.*?)(\n|(?<!\s)\s++#++\s*+$))")
block_token.ThematicBreak.pattern = re.compile(r" {0,3}([-_*])\s*+(?:\1\s*+){2,}+$")
_parser_lock = threading.Lock()  # mistletoe keeps parser state in module globals.


def parse_blocks(text: str, source_name: object = None) -> list[Block]:
    """Return the top-level blocks of `text`. `source_name` is the file named in errors."""
    source_lines = split_lines(text)
    with _parser_lock:
        token._root_node = block_token.Document([])
        try:
            tokens = block_tokenizer.tokenize_block(
                [f"{line}\n" if line.strip() else "\n" for line in source_lines],
                block_token._token_types,
            )
            return _convert_tokens(tokens, source_lines, len(source_lines))
        except RecursionError:
            raise ScaffoldError(
                "Lists or quotes are nested too deeply.", fix="Flatten them.", path=source_name
            ) from None
        finally:
            block_token.Paragraph.parse_setext = True


def walk_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield every block in document order, parents before their children."""
    for block in blocks:
        yield block
        yield from walk_blocks(block.children)


def _convert_tokens(tokens: Any, source_lines: list[str], last_line: int) -> list[Block]:
    entries = []
    for token_type, content, line in tokens:
        if token_type is block_token.List:
            entries += [(token_type, item, item[-1]) for item in content]
        else:
            entries.append((token_type, content, line))
    end_lines = [line - 1 for _, _, line in entries[1:]] + [last_line]
    blocks = []
    for (token_type, content, line), end in zip(entries, end_lines, strict=False):
        while end > line and not source_lines[end - 1].strip():
            end -= 1
        blocks.append(_convert_token(token_type, content, line, end, source_lines))
    return blocks


def _convert_token(
    token_type: Any, content: Any, line: int, end: int, source_lines: list[str]
) -> Block:
    match token_type:
        case block_token.Heading:
            return Block("heading", line, line, content[1], content[0])
        case block_token.Paragraph if isinstance(content, block_token.SetextHeading):
            return Block(
                "heading",
                line,
                end,
                _join_stripped_lines(source_lines[line - 1 : end - 1]),
                content.level,
            )
        case block_token.Paragraph:
            return Block("paragraph", line, end, _join_stripped_lines(content))
        case block_token.CodeFence:
            code_lines, (_, _, _, language) = content
            text = _restore_blank_lines(code_lines, source_lines[line - 1 : line + len(code_lines)])
            return Block(
                "fence", line, end, text, label=language, unclosed=line + len(code_lines) >= end
            )
        case block_token.BlockCode:
            return Block("indented", line, end, "".join(content).strip("\n"))
        case block_token.List:
            children = tuple(_convert_tokens(content[0], source_lines, end))
            return Block("item", line, end, label=content[3], children=children)
        case block_token.Quote:
            return Block(
                "quote", line, end, children=tuple(_convert_tokens(content, source_lines, end))
            )
        case block_token.Table:
            return Block("table", line, end, _join_stripped_lines(content[0]))
        case block_token.ThematicBreak:
            return Block("rule", line, line)
    return Block(
        "comment", line, end, _join_stripped_lines(content), unclosed="-->" not in content[-1]
    )


def _restore_blank_lines(code_lines: list[str], source_lines: list[str]) -> str:
    """Restore the whitespace-only lines that `parse_blocks` emptied.

    mistletoe would otherwise parse them as indented code.
    """
    indent_width = len(source_lines[0].partition("```")[0].partition("~~~")[0])
    line_pairs = zip(code_lines, source_lines[1:], strict=False)
    restored_lines = (
        source_line[indent_width:] if line == "\n" and not source_line.strip() else line[:-1]
        for line, source_line in line_pairs
    )
    return "\n".join(restored_lines)


def _join_stripped_lines(source_lines: list[str]) -> str:
    return "\n".join(line.strip() for line in source_lines)
