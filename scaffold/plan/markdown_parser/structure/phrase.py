"""Mask the code and paths in a line of prose, so that keywords match only the prose."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from scaffold.markdown.inline import collapse_whitespace, iter_code_spans
from scaffold.plan.markdown_parser.structure.paths import looks_like_file, parse_path_token
from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern

CODE_MASK, PATH_MASK = "\x01", "\x02"
_LINK = re.compile(r"\[([^\[\]]{1,300})\]\(([^()\s]{1,500})\)")
_WORD = re.compile(
    r"(?:(?<=[\w/.-])\{[\w./, -]{1,200}\}|[A-Za-z0-9_À-ɏ.@~$/\\\[\]{}<>*+:#-])+"
    r"(?:\([\w.-]+\)/[\w./\[\]-]+)?"
)
# Prettier takes the underscores of `__tests__/` and `__init__.py` for bold, and rewrites them.
_DUNDER_AS_BOLD = re.compile(r"\*\*([a-z]{1,20})\*\*(?=/|\.py\b)")
_FILE_LIST_LABEL = r"\W*(?:<columns.file>\W*?:|create|(?:modify|delete)\W*?:)\W*"
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\d)[.!?]\s+|[。；]|;\s|, but ")


class PhraseSpan(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Phrase:
    """A line of prose. `masked` has the length of `text`, with emphasis, code and paths masked."""

    text: str
    masked: str
    code_spans: list[PhraseSpan]
    path_spans: list[PhraseSpan]

    @cached_property
    def sentence_ranges(self) -> list[tuple[int, int]]:
        """The start and end of each sentence.

        Text in parentheses belongs to the enclosing sentence.
        """
        outside_parentheses = re.sub(r"(?<=\()[^()]*(?=\))", _replace_with_spaces, self.masked)
        boundaries = list(_SENTENCE_END.finditer(outside_parentheses))
        starts = [0, *(boundary.end() for boundary in boundaries)]
        ends = [*(boundary.start() for boundary in boundaries), len(self.text)]
        return list(zip(starts, ends, strict=True))

    def find_sentence_range(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self.sentence_ranges, (offset, len(self.text))) - 1
        return self.sentence_ranges[index]


def parse_phrase(text: str) -> Phrase:
    code_spans = (
        [PhraseSpan(*code_span) for code_span in iter_code_spans(text)] if "`" in text else []
    )
    masked = _mask_spans(text, code_spans, CODE_MASK)
    links = [
        PhraseSpan(*link.span(), _parse_link_path(text, link)) for link in _LINK.finditer(masked)
    ]
    masked = _mask_spans(masked, [link for link in links if link.text], PATH_MASK)
    quoted_paths = [
        span._replace(text=_parse_code_span_path(span, masked))
        for span in code_spans
        if masked[span.start] == CODE_MASK
    ]
    bare_paths = _find_unquoted_paths(_mask_spans(masked, links, CODE_MASK))
    paths = sorted(span for span in (*links, *quoted_paths, *bare_paths) if span.text)
    masked = _mask_spans(masked, paths, PATH_MASK).replace("*", " ")
    return Phrase(
        text, re.sub(r"(?<!\w)_+|(?<!_)_+(?!\w)", _replace_with_spaces, masked), code_spans, paths
    )


def strip_label_markup(text: str) -> str:
    """Return `text` on one line, without bold markers or the punctuation that follows a label."""
    pieces = re.split(r"(`[^`]*`)", collapse_whitespace(text))
    joined = "".join(piece if piece[:1] == "`" else piece.replace("**", "") for piece in pieces)
    return re.sub(r"^(?:[:：—–,;→\s]|-+ |\. )+", "", joined).rstrip(" :：")


def capitalize_first_word(text: str) -> str:
    first = text.partition(" ")[0]
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def _parse_code_span_path(code: PhraseSpan, masked: str) -> str:
    """Return the path in `code`. After `Files:` or `Create:`, any extension is accepted."""
    is_listed = code.start < 300 and compile_keyword_pattern(_FILE_LIST_LABEL).fullmatch(
        masked, 0, code.start
    )
    is_filename = re.fullmatch(r"[\w-]+(?:\.[a-z]{1,10}){1,2}", code.text)
    return code.text if is_listed and is_filename else parse_path_token(code.text)


def _parse_link_path(text: str, link: re.Match[str]) -> str:
    """Return the path in the link text, or the link target if that is its longer form."""
    label_path = parse_path_token(text[link.start(1) : link.end(1)].strip("`* "))
    target = parse_path_token(re.sub(r"^(?:file://|(?:\.\./)+)", "", link[2]))
    is_file_name = label_path and "/" not in label_path
    return target if is_file_name and target.endswith(f"/{label_path}") else label_path


def _find_unquoted_paths(masked: str) -> Iterator[PhraseSpan]:
    for word in _WORD.finditer(_DUNDER_AS_BOLD.sub(r"__\1__", masked)):
        token = word[0].rstrip(".:").removeprefix("**").removesuffix("**").rstrip(":")
        if "." in token or "/" in token or token.endswith("file"):
            path = parse_path_token(token, quoted=False)
            if path and (looks_like_file(path) or path.count("/") > 1 or token.islower()):
                start = word.start() + word[0].index(token)
                yield PhraseSpan(start, start + len(token), path)


def _mask_spans(text: str, spans: list[PhraseSpan], mask: str) -> str:
    pieces, offset = [], 0
    for start, end, _ in spans:
        pieces += [text[offset:start], mask * (end - start)]
        offset = end
    return "".join(pieces) + text[offset:]


def _replace_with_spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])
