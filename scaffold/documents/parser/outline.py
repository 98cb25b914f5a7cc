"""The structure that the four documents share: a title, phase sections and parse errors."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache

from scaffold.documents.models import FINAL_PHASE, Section, normalize_id
from scaffold.markdown.blocks import Block, parse_blocks, walk_blocks
from scaffold.markdown.inline import collapse_whitespace
from scaffold.markdown.lines import split_lines

_ID = r"\d+[a-z]?(?:\.\d+[a-z]?)*"
_SEPARATOR = r"[:：.)—–-]"
_PHASE_HEADING = re.compile(rf"\W*phase\s*({_ID}|[a-z]\b)[*_\s]*{_SEPARATOR}*[*_\s]*(.*)", re.I)
# Any one word may stand for "Phase": `Étape 2 : …`, `フェーズ2: …`, `第2段階: …`, `2. …`.
_NUMBERED_HEADING = re.compile(
    rf"\W*+(?!gate\b)[^\W\d]*+\s*+({_ID})[^\W\da-z]*+[*_\s]*+"
    rf"(?:{_SEPARATOR}+(?!\d)[*_\s]*(.*)|$)",
    re.I,
)
_FINAL_TITLE = re.compile(r"\W*(final|end.to.end)", re.I)


class DocumentOutline:
    def __init__(self, text: str, path: str) -> None:
        self.lines = split_lines(text)
        self.blocks = parse_blocks(text, path)
        self._block_start_lines = [block.line for block in self.blocks]
        self._headings = [block for block in self.blocks if block.kind == "heading"]
        self.sections = self._split_sections()
        self.literal_lines = {
            line_number
            for block in walk_blocks(self.blocks)
            if block.kind in ("fence", "comment")
            for line_number in range(block.line, block.end + 1)
        }

    @property
    def title(self) -> str:
        titles = [heading.text for heading in self._headings]
        matches = (
            re.fullmatch(r"(?i)(?:build|progress)\s*[:—–-]\s*(.+)", title) for title in titles
        )
        return next((match[1] for match in matches if match), titles[0] if titles else "")

    def get_section_blocks(self, section: Section) -> list[Block]:
        """Return the blocks below the heading of `section`."""
        first_index = bisect_left(self._block_start_lines, section.line + 1)
        return self.blocks[first_index : bisect_right(self._block_start_lines, section.end)]

    def get_block_source(self, block: Block) -> str:
        return "\n".join(self.lines[block.line - 1 : block.end])

    def find_parse_errors(self, *, allow_fenced_conflicts: bool) -> Iterator[tuple[int, str, str]]:
        """Yield (line, message, fix) for each error that makes the document unreadable.

        With `allow_fenced_conflicts`, conflict markers inside a fence count as an example.
        """
        if not self.blocks:
            yield 1, "The file is empty.", "Restore it from git."
        for line_number, line in enumerate(self.lines, 1):
            is_example = allow_fenced_conflicts and line_number in self.literal_lines
            if (
                line.startswith(("<<<<<<< ", ">>>>>>> "))
                and "RESUME" not in line
                and not is_example
            ):
                fix = "Run `scaffold audit --fix`, and resolve what it leaves."
                yield line_number, "A merge conflict is unresolved.", fix
                return
            if "\0" in line:
                yield (
                    line_number,
                    "The file contains a NUL character.",
                    "Save it as UTF-8, or restore it.",
                )
                return
        if self.blocks and (last_block := self.blocks[-1]).unclosed:
            yield last_block.line, f"The {last_block.kind} on this line is not closed.", "Close it."

    def _split_sections(self) -> list[Section]:
        level = self._find_phase_heading_level()
        headings = [heading for heading in self._headings if heading.level <= level]
        end_lines = [heading.line - 1 for heading in headings[1:]] + [len(self.lines)]
        sections: list[Section] = []
        for heading, end in zip(headings, end_lines, strict=False):
            phase, title = "", collapse_whitespace(heading.text)
            match = _PHASE_HEADING.fullmatch(title) or _NUMBERED_HEADING.fullmatch(title)
            if match and heading.level == level:
                phase, title = normalize_id(match[1]), (match[2] or "").removesuffix("**")
            elif _FINAL_TITLE.match(title) and sections:
                phase = FINAL_PHASE
            sections.append(Section(phase, title, heading.line, end))
        return sections

    def _find_phase_heading_level(self) -> int:
        below_title = self._headings[1:]
        for candidates in (
            [heading for heading in below_title if _PHASE_HEADING.fullmatch(heading.text)],
            [heading for heading in self._headings[:1] if _PHASE_HEADING.fullmatch(heading.text)],
            [
                heading
                for heading in below_title or self._headings
                if _NUMBERED_HEADING.fullmatch(heading.text)
            ],
        ):
            if candidates:
                return min(heading.level for heading in candidates)
        return 2


@lru_cache(maxsize=12)  # `amend` reads three versions of the four documents, each several times.
def parse_outline(text: str, path: str) -> DocumentOutline:
    return DocumentOutline(text, path)
