"""Find a plan's statement that it has no end-to-end check, or no typecheck, to run."""

from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.structure.phrase import strip_label_markup
from scaffold.plan.markdown_parser.vocabulary import compile_keyword_pattern
from scaffold.plan.models import RequiredGateKind

_VOCABULARY_ENTRY_BY_KIND: dict[RequiredGateKind, str] = {
    "e2e": "titles.end_to_end",
    "typecheck": "titles.typecheck",
}
_CHECK_NAME = r"<{entry}>(?: (?:gate|test|check|command|suite|verification)s?)?"
# `No end-to-end test: reason`, or `Typecheck: none, because reason`.
_STATEMENT = (
    rf"(?:(?:there (?:is|are) )?no {_CHECK_NAME}(?: to run| applies| (?:is )?needed)?"
    rf"|{_CHECK_NAME} ?: (?:none|n/a|not applicable))"
    r"(?: ?[:;.—–(]| -|,? (?:because|since)|,) ?(?P<reason>.*\w.*?)[.)]*"
)
_MAX_STATEMENT_LENGTH = 500


def record_inapplicable_gates(state: ParserState) -> None:
    """Fill `plan.not_applicable` from the statements that give a reason."""
    for node in state.nodes:
        if node.kind not in ("text", "item") or node.has_any_role({"background", "later"}):
            continue
        text = strip_label_markup(node.text[:_MAX_STATEMENT_LENGTH])
        if (
            not node.sibling_index
            and node.parent
            and node.parent.level
            and text[:2] in ("No", "N/")
        ):
            candidates = [text, f"{strip_label_markup(node.parent.text)}: {text}"]
        else:
            candidates = [text]
        for kind, entry in _VOCABULARY_ENTRY_BY_KIND.items():
            pattern = compile_keyword_pattern(_STATEMENT.format(entry=entry))
            if statement := next(filter(None, map(pattern.fullmatch, candidates)), None):
                state.plan.not_applicable[kind] = statement["reason"]
                state.consumed_nodes.add(node)
