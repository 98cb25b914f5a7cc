"""Find each command that a plan says to run, with its stated outcome."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from scaffold.markdown.inline import split_table_row
from scaffold.plan.markdown_parser.gates.commands import (
    MAX_COMMAND_LENGTH,
    is_check_command,
    is_shell_command,
)
from scaffold.plan.markdown_parser.gates.shell_blocks import (
    ShellStatement,
    is_shell_block,
    parse_shell_block,
)
from scaffold.plan.markdown_parser.structure.headings import CHECK_ROLES
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.phrase import (
    CODE_MASK,
    PhraseSpan,
    parse_phrase,
    strip_label_markup,
)
from scaffold.plan.markdown_parser.vocabulary import (
    compile_keyword_pattern,
    contains_keyword,
    starts_with_keyword,
)

_CONTEXT_LENGTH = 120
_RUN_INSTRUCTION = r"<outcomes.run>[\s:：]*$"
_COMMAND_LABEL = r"(?:<outcomes.run>|<roles.checks>(?: with| by| via|\W*:)|tests?\W*:)[\s:：]*$"
_TRAILING_CHECK = r"\W*(?:(?:and|to|then) <titles.checking>|(?:it |which )?(?:should|must|prints))"
_NEGATION = r"<paths.denial>(?: \w+){0,3}\s*$|(?:instead of|e\.g\.|such as|part of)\W*$"
_IN_DIRECTORY = r"<paths.within>(?: the)? +`([\w./-]+)`"
_LEADING_DIRECTORY = (
    rf"(?:\W|<outcomes.run>)*+{_IN_DIRECTORY}(?:\W|directory|folder|<outcomes.run>)*+"
)
_POSSIBLE_PROGRAM = (
    r"(?!<commands.keywords> )(?-i:[A-Z]?[a-z.])[\w./-]* +[\w\"'./-]"
    r"|(?:scripts|bin)/[\w/-]+(?:\.sh)?$|\./"
)
_CHECK_INSTRUCTION = r"\W*(?:<outcomes.run>|<titles.verifying>)"
_UNQUOTED_COMMAND = (
    r"(?<![\w./-])(?=(?-i:[a-z]))(?:<commands.launchers>(?: run)? [\w:-]*\w|pytest\b)"
    r"(?: (?:--?\w[\w=-]*|\./\.\.\.|\w+/[\w/.-]*[\w/]))*"
)
_CD_TO_ROOT = re.compile(r"^cd <[\w -]*(?:project|repo|root)[\w -]*> && ")
_CD_ON_AUTHOR_MACHINE = re.compile(r"cd ((?:/Users|/home|/workspaces?|~)/[\w./@-]+) && ")
_PROSE_PREFIX = r"\w+ (?:sure|that|the|to|is|should|with|in|a|an|each|all|it)\b"
_TRAILING_PROSE = re.compile(
    r" (?:[—–→#-] |(?=\(?(?:passes|succeeds|shows|returns|should|exits|completes|compiles)\b))"
    r"(?=[^\"']*$)"
)


@dataclass
class Invocation:
    """A command in a plan, with the text around it."""

    statement: ShellStatement
    node: OutlineNode
    is_requested: bool  # The plan presents it as a check.
    purpose: str = ""  # What the preceding text says that it verifies.
    trailing_text: str = ""  # The text after the command.
    expected: str = ""  # The text after `Expected:`.
    leading_text: str = ""  # The masked text before the command in its sentence.
    sentence: str = ""
    # The nodes that this invocation fully captures.
    nodes: list[OutlineNode] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        return self.expected or self.trailing_text


def find_invocations(node: OutlineNode) -> list[Invocation]:
    if node.kind == "code":
        invocations = list(_extract_from_code_block(node))
    elif node.kind == "row":
        invocations = list(_extract_from_table_row(node))
    else:
        invocations = (
            list(_extract_from_code_spans(node))
            or list(_extract_bare_commands(node))
            or list(_extract_embedded_checks(node))
        )
    for invocation in invocations:
        statement = invocation.statement
        statement.command = _CD_TO_ROOT.sub("", statement.command)
        if cd_match := _CD_ON_AUTHOR_MACHINE.match(statement.command):
            statement.directory, statement.command = (
                cd_match[1],
                statement.command[cd_match.end() :],
            )
    if invocations:
        _attach_expectation(invocations, node)
    return invocations


def _is_in_check_section(node: OutlineNode) -> bool:
    return any(
        ancestor.role in CHECK_ROLES
        or (ancestor.is_pseudo_heading and contains_keyword("titles.checking", ancestor.label))
        for ancestor in (node, *node.iter_ancestors())
    )


def _extract_from_code_block(code_node: OutlineNode) -> Iterator[Invocation]:
    introduction = code_node.parent if code_node.parent and not code_node.sibling_index else None
    if (
        not is_shell_block(code_node)
        or code_node.has_any_role({"expected"})
        or "──" in code_node.text
    ):
        return
    introduction_text = introduction.phrase.masked if introduction else ""
    mentions_check = contains_keyword("titles.checking", introduction_text)
    mentions_run = contains_keyword("outcomes.run", introduction_text)
    is_requested = mentions_check or _is_in_check_section(code_node)
    is_run = mentions_check or mentions_run or code_node.has_any_role({"checks"})
    if introduction and introduction.phrase.path_spans and not is_run:
        return  # The block is the content of a file.
    for statement in parse_shell_block(code_node):
        if not statement.directory and not statement.command.startswith("cd "):
            statement.directory = _find_preceding_directory(code_node)
        yield Invocation(
            statement,
            code_node,
            is_requested,
            statement.title,
            statement.trailing_comment,
            nodes=[code_node],
        )


def _extract_from_table_row(row: OutlineNode) -> Iterator[Invocation]:
    cells = split_table_row(row.text)
    for index, cell in enumerate(cells if row.has_any_role(CHECK_ROLES) else []):
        for span in parse_phrase(cell).code_spans:
            if is_shell_command(span.text):
                purpose, trailing_text = " ".join(cells[:index]), " ".join(cells[index + 1 :])
                expected = trailing_text if re.fullmatch(r" *`[^`]*` *", trailing_text) else ""
                yield Invocation(
                    ShellStatement(span.text),
                    row,
                    True,
                    strip_label_markup(purpose),
                    strip_label_markup(trailing_text),
                    strip_label_markup(expected),
                )


def _extract_from_code_spans(node: OutlineNode) -> Iterator[Invocation]:
    command_spans = [span for span in node.phrase.code_spans if _is_command_span(span, node)]
    is_listing, list_directory = False, ""
    for index, span in enumerate(command_spans if node.role != "expected" else []):
        start = max(command_spans[index - 1].end if index else 0, span.start - _CONTEXT_LENGTH)
        stop = command_spans[index + 1].start if index + 1 < len(command_spans) else len(node.text)
        invocation = _build_invocation(span, node, start, min(stop, span.end + 4 * _CONTEXT_LENGTH))
        before = node.phrase.masked[start : span.start]
        if is_listing and re.fullmatch(r",? *(?:and |then )?", before):
            invocation.statement.directory = invocation.statement.directory or list_directory
        list_directory = invocation.statement.directory
        is_listing = _is_instruction(invocation, span, before) or (is_listing and len(before) < 16)
        if is_listing and not compile_keyword_pattern(_NEGATION).search(before):
            invocation.purpose = "" if index else _extract_purpose(node, span)
            covers_node = (
                len(command_spans) == 1 and not node.children and span.start < _CONTEXT_LENGTH
            )
            invocation.nodes = [node] if covers_node else []
            yield invocation


def _build_invocation(span: PhraseSpan, node: OutlineNode, start: int, stop: int) -> Invocation:
    """Build the invocation at `span`; `start` and `stop` bound the text that refers to it."""
    text, masked = node.text, node.phrase.masked
    sentence_start, sentence_end = node.phrase.find_sentence_range(span.start)
    directory_after = compile_keyword_pattern(rf"\s*\(?{_IN_DIRECTORY}").match(text, span.end, stop)
    directory_before = compile_keyword_pattern(_LEADING_DIRECTORY).fullmatch(
        text, max(start, sentence_start), span.start
    )
    directory = _extract_directory(directory_after or directory_before)
    statement = ShellStatement(
        span.text.removeprefix("$ ").strip(), directory=directory or _find_preceding_directory(node)
    )
    is_requested = bool(
        _is_in_check_section(node)
        or contains_keyword("titles.checking", masked[start : span.start])
        or compile_keyword_pattern(_TRAILING_CHECK).match(masked, span.end, stop)
    )
    after = text[directory_after.end() if directory_after and directory else span.end : stop]
    trailing_text = strip_label_markup(after)
    has_arrow_output = re.fullmatch(r" *(?:→|->) *`[^`]*`\.?", after)
    sentence = text[max(sentence_start, len(text) - len(node.body)) : sentence_end]
    return Invocation(
        statement,
        node,
        is_requested,
        trailing_text=trailing_text,
        expected=trailing_text if has_arrow_output else "",
        leading_text=masked[max(start, sentence_start) : span.start],
        sentence=strip_label_markup(sentence[:1000]),
    )


def _is_instruction(invocation: Invocation, span: PhraseSpan, before: str) -> bool:
    """Return whether the plan says to run the command, and does not just mention it."""
    node = invocation.node
    prefix = node.phrase.masked[: min(span.start, _CONTEXT_LENGTH)]
    is_parenthesized = invocation.leading_text.count("(") != invocation.leading_text.count(")")
    is_labelled = before.rstrip().endswith(":") and not is_parenthesized
    is_alone = is_labelled or not re.search(r"\w", prefix)
    should_pass = contains_keyword("outcomes.passes", invocation.trailing_text[:40])
    return (
        invocation.is_requested
        or is_alone
        or should_pass
        or contains_keyword("outcomes.run", prefix + before)
    )


def _extract_directory(match: re.Match[str] | None) -> str:
    return match[1].rstrip("/") if match and "." not in match[1].rpartition("/")[2] else ""


def _find_preceding_directory(node: OutlineNode) -> str:
    """Return the directory that the previous line names, as in "From `web/`, run:"."""
    preceding = node.get_previous_siblings(max_count=1) or ([node.parent] if node.parent else [])
    matches = (
        compile_keyword_pattern(_LEADING_DIRECTORY).fullmatch(strip_label_markup(other.text[:200]))
        for other in preceding
    )
    return _extract_directory(next(matches, None))


def _is_command_span(span: PhraseSpan, node: OutlineNode) -> bool:
    """Return whether `span` is a command. An unknown program counts if the plan says to run it."""
    text = span.text.removeprefix("$ ")
    before = node.phrase.masked[max(0, span.start - 30) : span.start]
    is_instructed = compile_keyword_pattern(_COMMAND_LABEL).search(before) or (
        not span.start and node.has_any_role({"checks"})
    )
    if is_instructed and compile_keyword_pattern(_POSSIBLE_PROGRAM).match(text):
        return True
    return is_shell_command(text)


def _extract_purpose(node: OutlineNode, span: PhraseSpan) -> str:
    prefix = strip_label_markup(node.text[len(node.text) - len(node.body) : span.start])
    is_sentence = node.phrase.masked[: span.start].rstrip().endswith((":", "："))
    return prefix if is_sentence and not starts_with_keyword("outcomes.run", prefix) else ""


def _extract_bare_commands(node: OutlineNode) -> Iterator[Invocation]:
    """Yield commands written without backticks under `Verify` or after `Run:`."""
    run_labels = (
        compile_keyword_pattern(_RUN_INSTRUCTION).search(other.text[-20:])
        for other in node.get_previous_siblings(max_count=1)
    )
    if (
        node.level
        or "`" in node.text[:9]
        or not (node.roles[-1:] == ("checks",) or any(run_labels))
    ):
        return
    text = node.body.lstrip(":：* ")
    if not is_shell_command(text, quoted=False) or re.match(_PROSE_PREFIX, text):
        return
    lines = text.split("\n")
    for part in lines if all(map(is_shell_command, lines)) else [text]:
        command, *trailing_text = (
            _TRAILING_PROSE.split(part, 1) if len(part) <= MAX_COMMAND_LENGTH else [part]
        )
        consumed_nodes = [] if node.children else [node]
        yield Invocation(
            ShellStatement(command.strip()),
            node,
            True,
            trailing_text=" ".join(trailing_text),
            nodes=consumed_nodes,
        )


def _extract_embedded_checks(node: OutlineNode) -> Iterator[Invocation]:
    """Yield well-known checks inside a task, as in `Check the types: npx tsc to be sure`."""
    check_instruction = compile_keyword_pattern(_CHECK_INSTRUCTION)
    if node.kind != "item" or not check_instruction.match(node.phrase.masked):
        return
    for match in compile_keyword_pattern(_UNQUOTED_COMMAND).finditer(node.text[:500]):
        if is_check_command(match[0]) and node.phrase.masked[match.start()] != CODE_MASK:
            trailing_text = strip_label_markup(node.text[match.end() : 500])
            yield Invocation(ShellStatement(match[0]), node, True, trailing_text=trailing_text)


def _is_expectation(node: OutlineNode) -> bool:
    return node.role == "expected" or bool(re.match(r"(?i)expect(?:ed)? ", node.text))


def _attach_expectation(invocations: list[Invocation], node: OutlineNode) -> None:
    """Attach the `Expected:` that follows the command or the label that introduces it."""
    last = invocations[-1]
    followers = [*node.children[:1], *node.get_next_siblings(max_count=1)]
    if node.parent and not followers and not node.parent.level:
        followers = node.parent.get_next_siblings(max_count=1)
    label = next((other for other in followers if _is_expectation(other)), None)
    if label is None:
        last.trailing_text, _, expected = last.trailing_text.partition("Expected:")
        last.expected = last.expected or expected.strip("* ")
        return
    first_child = label.children[0] if label.children else None
    if first_child and first_child.kind == "code" and not strip_label_markup(label.body):
        last.statement.shown_output = "\n".join(
            line.rstrip() for line in first_child.text.split("\n")
        )
    item_texts = [child.text for child in label.children if child.kind == "item"]
    last.expected = strip_label_markup(
        "; ".join(filter(None, [strip_label_markup(label.body), *item_texts]))
    )
    last.nodes = [*last.nodes, label, *(child for child in label.children if child.kind == "item")]
    for invocation in invocations:
        invocation.is_requested = True
        if invocation is not last and not invocation.trailing_text:
            invocation.trailing_text = last.expected
