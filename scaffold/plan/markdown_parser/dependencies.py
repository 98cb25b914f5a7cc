"""Read which phases a markdown plan says depend on which."""

import re
from collections.abc import Iterator, Sequence

from scaffold.plan.dependencies import bypass_removed_phases, list_phase_labels
from scaffold.plan.markdown_parser.state import ParserState
from scaffold.plan.markdown_parser.structure.outline import OutlineNode
from scaffold.plan.markdown_parser.structure.preprocess import preprocess_plan
from scaffold.plan.models import PlanPhase

_UNIT = r"(?:phase|task|step|stage|milestone|part)s?"
_NUMBER = r"\d{1,6}[a-z]?(?:\.\d{1,6})*"
_NUMBERED_REFERENCE = rf"(?:{_UNIT} ?)?#?({_NUMBER})(?:-({_NUMBER}))?\+?"
_PHASE_LABEL = re.compile(r"(?:depends? (?:up)?on|blocked by|(dependenc(?:y|ies)|requires)) ?:(.*)")
_PHASE_LIST = rf"(phases? {_NUMBER}(?:(?:,|,? and|,? or| ?[–-]) ?(?:phase )?{_NUMBER})*)"
_SENTENCE_START = r"(?:^|(?<=\. ))(?:(?:this phase|this|it) )?"
_DEPENDENCY_SENTENCE = re.compile(rf"{_SENTENCE_START}depends (?:only )?on {_PHASE_LIST}\.?$")
_INDEPENDENCE_SENTENCE = re.compile(
    rf"{_SENTENCE_START}(?:(?:is )?independent of|does not depend on"
    rf"|can (?:run|be run|be done|be built) in parallel with) {_PHASE_LIST}"
    r"(?:\.?$|\. |, so )"
)
# An item of Spec Kit's closing list, such as `Polish (Phase 8): Depends on all user stories`.
_LIST_ENTRY = re.compile(
    r"([^:]{1,100}): ?(?:(no dependencies)|(?:(?:all )?depends? on|can start after) (.*))"
)
_NO_DEPENDENCIES = re.compile(r"(none|nothing|no dependencies|n/a|independent)\b.*|[—–-]")
_TRAILING_REMARK = re.compile(r" [—–-] (?!\d).*|\. .*|\b(blocks|can run|can start)\b.*")
_FILLER = re.compile(r"\b(the|only|being|phase$|complet(e|ed|ion)( of)?)\b")


def add_phase_dependencies(state: ParserState) -> None:
    """Set `depends_on` in `state.plan.phases`, the phases that remain of `state.phases`.

    A phase whose statement names anything else also keeps following the previous phase.
    """
    resolver, indexes_by_phase = _PhaseResolver(state), dict[int, list[int]]()
    for node, phase_index, value, is_explicit in _iter_statements(state, resolver):
        indexes, is_complete = resolver.resolve_references(value)
        if not is_complete and (indexes or is_explicit):
            reason = "names no phase of this plan, so its phase follows the previous one"
            state.add_unplaced(node, f"Depends on: {value.strip()}", reason)
            indexes += [phase_index - 1] if indexes and phase_index else []
        # `Dependencies: none` may be about packages, so it does not make a phase independent.
        if indexes or (is_complete and is_explicit):
            indexes_by_phase.setdefault(phase_index, []).extend(indexes)
    _apply_independence_statements(state, resolver, indexes_by_phase)
    if not indexes_by_phase:
        return
    labels = list_phase_labels(state.phases)
    for phase_index, indexes in indexes_by_phase.items():
        others = sorted(set(indexes) - {phase_index})
        state.phases[phase_index].depends_on = [labels[index] for index in others]
    kept_ids = set(map(id, state.plan.phases))
    kept_labels = [
        labels[index] for index, phase in enumerate(state.phases) if id(phase) in kept_ids
    ]
    bypass_removed_phases(state.phases, kept_labels)
    label_map = dict(zip(kept_labels, list_phase_labels(state.plan.phases), strict=True))
    for phase in state.plan.phases:
        if phase.depends_on:
            phase.depends_on = [label_map[label] for label in phase.depends_on]


def link_plan_documents(documents: Sequence[tuple[str, str, list[PlanPhase]]]) -> None:
    """Apply the `depends_on` in the front matter of each (file stem, text, phases) of a directory.

    The phases must be labelled by their position in the whole directory.
    """
    labels_by_stem, phase_count = {}, 0
    for stem, _, phases in documents:
        labels_by_stem[stem] = [str(phase_count + number) for number in range(1, len(phases) + 1)]
        phase_count += len(phases)
    previous_labels: list[str] = []
    for stem, text, phases in documents:
        references = preprocess_plan(text).front_matter.get("depends_on")
        if references is not None:
            matches = [
                _match_document(str(reference), stem, labels_by_stem)
                for reference in (references if isinstance(references, list) else [references])
            ]
            inherited = [label for labels in matches for label in labels or previous_labels]
        else:
            inherited = previous_labels
        for index, phase in enumerate(phases):
            if phase.depends_on == [] or (index == 0 and references is not None):
                phase.depends_on = list(dict.fromkeys([*(phase.depends_on or ()), *inherited]))
        previous_labels = labels_by_stem[stem]


def _match_document(reference: str, stem: str, labels_by_stem: dict[str, list[str]]) -> list[str]:
    """Return the phase labels of the plan file that `reference` names, as `03-01` or as `01`."""
    numbers = _list_numbers(reference)
    candidates = (
        labels
        for other_stem, labels in labels_by_stem.items()
        if other_stem != stem and numbers and _list_numbers(other_stem)[-len(numbers) :] == numbers
    )
    return next(candidates, [])


def _list_numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", text)]


class _PhaseResolver:
    """Finds the indexes of the phases that a number, a title, a story or a group refers to."""

    def __init__(self, state: ParserState) -> None:
        self._titles = [_normalize_text(section.title) for section in state.sections]
        self._indexes_by_number = {
            _normalize_number(section.number or str(index + 1)): index
            for index, section in enumerate(state.sections)
        }

    def resolve_references(self, value: str) -> tuple[list[int], bool]:
        """Return the phases that `value` lists, and whether it lists nothing else."""
        if _NO_DEPENDENCIES.fullmatch(value.strip()):
            return [], True
        value = re.sub(r"\([^()]*\)|[\[\]]", "", value)
        value = re.sub(rf"(?<=\d) ?(?:[–-]|to|through) ?(?:{_UNIT} )?(?=\d)", "-", value)
        parts = re.split(r"[,;&]|\band\b| \+ ", _TRAILING_REMARK.sub("", value))
        matches = [self.resolve_reference(part) for part in parts if part.strip(" .")]
        return [index for indexes in matches for index in indexes], bool(matches) and all(matches)

    def resolve_subject(self, subject: str) -> list[int]:
        """Return the phases named by the label of a list entry, such as `Setup (Phase 1)`."""
        numbered = re.search(rf"{_UNIT} {_NUMBER}(?:-{_NUMBER})?(?![\w+])", subject)
        return self.resolve_reference(numbered[0] if numbered else subject.partition("(")[0])

    def resolve_reference(self, text: str) -> list[int]:
        text = " ".join(_FILLER.sub("", text.strip(" .")).split()).removesuffix(" phase")
        if match := re.fullmatch(_NUMBERED_REFERENCE, text) or re.match(
            rf"(?={_UNIT}){_NUMBERED_REFERENCE}(?![\w.])", text
        ):
            first, last = (
                self._indexes_by_number.get(_normalize_number(number))
                for number in (match[1], match[2] or match[1])
            )
            return [] if first is None or last is None else list(range(first, last + 1))
        if re.fullmatch(r"(all )?(\w+ )?(user )?stories", text):
            return self._search_titles(r"\bus\d")
        is_story = re.fullmatch(r"us\d+", text)
        indexes = self._search_titles(("\\b" if is_story else "^") + re.escape(text) + r"\b")
        return indexes if text and (is_story or len(indexes) == 1) else []

    def _search_titles(self, pattern: str) -> list[int]:
        return [index for index, title in enumerate(self._titles) if re.search(pattern, title)]


def _apply_independence_statements(
    state: ParserState, resolver: _PhaseResolver, indexes_by_phase: dict[int, list[int]]
) -> None:
    """Add to `indexes_by_phase` what sentences such as "Independent of phase 1." imply.

    The later phase of each pair waits for the other earlier phases. The phase after it waits for
    both, unless it states its own dependencies.
    """
    independent_indexes = dict[int, set[int]]()
    for node, phase_index in state.phase_by_node.items():
        if node.kind != "code" and re.search(r"(?i)depend|parallel", node.text):
            for line in _list_lines(state, node):
                for match in _INDEPENDENCE_SENTENCE.finditer(line):
                    for index in resolver.resolve_references(match[1].replace(" or ", ","))[0]:
                        earlier, later = sorted((index, phase_index))
                        independent_indexes.setdefault(later, set()).add(earlier)
    for index, others in independent_indexes.items():
        indexes_by_phase.setdefault(index, [other for other in range(index) if other not in others])
    for index, others in independent_indexes.items():
        if index + 1 < len(state.phases):
            indexes_by_phase.setdefault(index + 1, [*others, index])


def _iter_statements(
    state: ParserState, resolver: _PhaseResolver
) -> Iterator[tuple[OutlineNode, int, str, bool]]:
    """Yield (node, phase index, references, whether the label can only be about phases)."""
    for node in state.nodes:
        if node.kind == "code" or not re.search(
            r"(?i)depend|blocked by|requires|start after", node.text
        ):
            continue
        phase_index = state.phase_by_node.get(node)
        # A label below a checkbox is about that task, unless the task is itself the phase.
        is_task_detail = bool(node.parent and node.parent.checkbox) and (
            phase_index is None or node.parent not in state.sections[phase_index].nodes
        )
        for line in _list_lines(state, node):
            if phase_index is not None and (match := _PHASE_LABEL.fullmatch(line)):
                items = (child.text for child in node.children if child.kind == "item")
                value = match[2].strip() or ", ".join(map(_normalize_text, items))
                if not is_task_detail:
                    yield node, phase_index, value, not match[1]
            elif phase_index is not None and (match := _DEPENDENCY_SENTENCE.search(line)):
                if not is_task_detail:
                    yield node, phase_index, match[1], False
            elif phase_index is None and (match := _LIST_ENTRY.match(line)):
                for index in resolver.resolve_subject(match[1]):
                    yield node, index, match[2] or match[3], True


def _list_lines(state: ParserState, node: OutlineNode) -> list[str]:
    """Return the source lines of `node`, in which consecutive labels are still separate."""
    lines = state.source.lines[node.line - 1 : node.end]
    return [_normalize_text(line.lstrip("-+*> \t")) for line in lines]


def _normalize_text(text: str) -> str:
    text = re.sub(r"[*_`]|(?<=\])\([^()]*\)", "", text.lower())
    return " ".join(re.sub(r"user story (?=\d)", "us", text).split())


def _normalize_number(number: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", number.lower())
