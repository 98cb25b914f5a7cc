"""Find each path in a line of prose, with the text on either side of it."""

from collections.abc import Iterator
from typing import NamedTuple

from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.paths import looks_like_file
from scaffold.plan.markdown_parser.structure.phrase import PhraseSpan
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    starts_with_keyword,
)

MENTION_CONTEXT_LENGTH = 160  # Characters examined on each side of a path.
FILLER_PATTERN = r"(?:[\s:：\[\]]|<paths.filler>)*+$"
_UNCHANGED_LABEL = r"(?:<paths.unchanged>|<paths.denial>)\s*[:：]\s*$"
REFERENCE_PATTERN = (
    r"<paths.reference>(?:[^\w,;]+\w+){0,3}?[^\w,;]*$|<paths.consulted>" + FILLER_PATTERN
)


class PathMention(NamedTuple):
    """A path with the masked text of its sentence on each side."""

    span: PhraseSpan
    sentence_prefix: str  # From the start of the sentence.
    before: str  # From the previous path.
    after: str  # Up to the next path.
    is_first: bool

    @property
    def path(self) -> str:
        return self.span.text

    @property
    def is_parenthesized(self) -> bool:
        return self.sentence_prefix.count("(") > self.sentence_prefix.count(")")

    @property
    def is_incidental(self) -> bool:
        """Whether the path only qualifies something else, as in "the `a.py` format"."""
        follows_preposition = compile_keyword_pattern(
            rf"(?:<paths.source>|<paths.origin>){FILLER_PATTERN}"
        ).search(self.before)
        return (
            self.is_parenthesized
            or bool(follows_preposition)
            or starts_with_keyword("paths.qualified", self.after)
        )


def iter_sentence_mentions(node: OutlineNode) -> Iterator[tuple[str, list[PathMention]]]:
    masked, spans, index = node.phrase.masked, node.phrase.path_spans, 0
    for start, end in node.phrase.sentence_ranges:
        mentions, previous = [], start
        while index < len(spans) and (span := spans[index]).start < end:
            index += 1
            stop = min(
                end,
                spans[index].start if index < len(spans) else end,
                span.end + MENTION_CONTEXT_LENGTH,
            )
            prefix = masked[max(start, span.start - 2 * MENTION_CONTEXT_LENGTH) : span.start]
            before = masked[max(previous, span.start - MENTION_CONTEXT_LENGTH) : span.start]
            mentions.append(PathMention(span, prefix, before, masked[span.end : stop], index == 1))
            previous = span.end
        if mentions and not _is_negated(mentions[0].sentence_prefix):
            yield node.text[max(start, len(node.text) - len(node.body)) : end][:1000], mentions


def _is_negated(prefix: str) -> bool:
    if compile_keyword_pattern(_UNCHANGED_LABEL).search(prefix[-60:]):
        return True
    return starts_with_keyword("paths.denial", prefix.rpartition(":")[2])


def iter_file_mentions(node: OutlineNode) -> Iterator[PathMention]:
    """Yield the files that `node` mentions, except references and files marked as unchanged."""
    for _, mentions in iter_sentence_mentions(node):
        for mention in mentions:
            is_excluded = (
                contains_keyword("paths.unchanged", mention.after)
                or contains_keyword("paths.denial", mention.before)
                or compile_keyword_pattern(REFERENCE_PATTERN).search(mention.sentence_prefix[-60:])
            )
            if looks_like_file(mention.path) and "*" not in mention.path and not is_excluded:
                yield mention
