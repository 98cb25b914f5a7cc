"""Parse the status, action and file cells of a step, as people and formatters write them."""

import posixpath
import re
from collections.abc import Iterator

from scaffold.core.kinds import StepAction
from scaffold.documents.models import StepStatus
from scaffold.markdown.inline import iter_code_spans, unescape_markdown

_STATUS_WORDS = {
    StepStatus.TODO: "[],,⬜,☐,🔲,⏳,🔄,🚧,todo,to do,pending,open,not started,in progress",
    StepStatus.WRITTEN: "[~],written",
    StepStatus.DONE: "[x],x,✅,✔,✓,☑,[✓],[✔],[✅],done,complete,completed",
    StepStatus.BLOCKED: "[!],⛔,🚫,blocked",
    StepStatus.DROPPED: "[-],dropped",
}
_ACTION_WORDS = {
    StepAction.CREATE: "create created new add added",
    StepAction.MODIFY: "modify modified edit edited update updated change changed",
    StepAction.DELETE: "delete deleted remove removed",
    StepAction.RENAME: "rename renamed move moved",
    StepAction.TASK: "task",
}
_STATUS_BY_WORD = {
    word: status.value for status, words in _STATUS_WORDS.items() for word in words.split(",")
}
_ACTION_BY_WORD = {
    word: action.value for action, words in _ACTION_WORDS.items() for word in words.split()
}
_ARROW = r"→|⟶|(?<!-)-++>|=>"


def normalize_cell(cell: str) -> str:
    """Return `cell` in lower case, without escapes, emphasis or surrounding spaces."""
    return unescape_markdown(cell).strip("*_` \t").replace("\ufe0f", "").lower()


def parse_status_cell(cell: str) -> str | None:
    """Return the status that `cell` states, or None. `✅ Done` is a status; `✅ later` is not."""
    text = re.sub(r"\[\s*+(\S?)\s*+\]", r"[\1]", normalize_cell(cell))
    if text in _STATUS_BY_WORD:
        return _STATUS_BY_WORD[text]
    symbol, _, word = text.partition(" ")
    return (
        _STATUS_BY_WORD.get(symbol)
        if _STATUS_BY_WORD.get(symbol) == _STATUS_BY_WORD.get(word)
        else None
    )


def parse_action_cell(cell: str) -> str | None:
    return _ACTION_BY_WORD.get(normalize_cell(cell).strip("():"))


def looks_like_path(text: str) -> bool:
    return bool(re.fullmatch(r"\S*(?:/\S*|\.[A-Za-z]\w*)|[A-Z][a-z]+file|LICENSE", text))


def parse_path_cell(cell: str) -> list[str]:
    """Return the paths in `cell`, in order."""
    if spans := list(_iter_spans_outside_brackets(cell)):
        return [_normalize_path(path) for span in spans for path in re.split(r" (?:→|->) ", span)]
    text = re.sub(r"\[([^\[\]]+)\]\([^()]*\)", r"\1", cell)
    text = re.sub(r" \([^()/]*\)$", "", text).strip()
    if text in ("", "-", "—", "–", "n/a", "N/A"):
        return []
    return [
        _normalize_path(_strip_formatting(part)) for part in re.split(rf"{_ARROW}| to |, ", text)
    ]


def _iter_spans_outside_brackets(cell: str) -> Iterator[str]:
    depth = position = 0
    for start, end, content in iter_code_spans(cell):
        depth += cell.count("(", position, start) - cell.count(")", position, start)
        position = end
        if depth <= 0:
            yield content


def has_arrow(text: str) -> bool:
    return bool(re.search(r"→|⟶|->|=>", text))


def _strip_formatting(path: str) -> str:
    """Undo a formatter's changes to a bare `path`, which treats `__init__` as bold text."""
    path = re.sub(r"^\*\*([^*]+\.[^*]+)\*\*$", r"\1", path.strip())
    return unescape_markdown(re.sub(r"\*\*(\w+)\*\*", r"__\1__", path))


def _normalize_path(path: str) -> str:
    return posixpath.normpath(path) + ("/" if path.endswith("/") else "") if path else path
