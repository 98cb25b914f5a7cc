"""Find the last plan in a chat without a model, and the requests that follow it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scaffold.agents.chat import Chat, ChatTurn
from scaffold.plan.chat_constraints import (
    list_constraint_quotes,
    remove_acknowledgement,
    split_prohibitions,
)
from scaffold.plan.markdown_parser.parser import parse_markdown_plan
from scaffold.plan.models import Plan, Unplaced

_MAX_CANDIDATES = 40
_MAX_QUOTED_DECISIONS = 30
_MAX_CANDIDATE_LENGTH = 500_000
_MARKDOWN_STRUCTURE = r"(?m)^ {0,8}(?:#{1,6} |[-*+] |\d+[.)] |\|)"
_PLAN_TITLE = r"(?im)^(?:# \S|(?:#{2,3} |\*\*).{0,60}\bplan\b)"
_PHASE_HEADING = r"(?im)^(?:#{1,6} |\*\*)(?:\w+ )?(?:phase|step|task|stage) (\d+)"
_COMPLETION_REPORT = (
    r"(?i)\W*(?:all )?(?:done|finished|implemented|completed|summary of changes)\b"
    r"|.{0,80}\b(?:(?:is|are) (?:now )?(?:done|complete)|(?:i've|i have) (?:now )?"
    r"(?:implemented|finished|completed|made)|what (?:i )?(?:changed|did))\b"
)
_AGREEMENT_WORDS = {
    *("agreed", "ahead", "all", "and", "approve", "approved", "awesome", "build", "continue"),
    *("cool", "do", "excellent", "fine", "for", "go", "good", "great", "i", "implement", "is"),
    *("it", "let", "lets", "lgtm", "like", "looks", "lot", "me", "much", "nice", "ok", "okay"),
    *("perfect", "plan", "please", "proceed", "right", "s", "ship", "so", "sounds", "sure", "to"),
    *("thank", "thanks", "that", "the", "this", "with", "works", "yeah", "yep", "yes", "you"),
    *("now", "run", "but", "just", "only", "one", "thing", "though", "also"),
}
_SCAFFOLD_COMMAND = r"scaffold (?:plan|amend)(?: --[\w-]+)*"


class ChatPlan(NamedTuple):
    plan: Plan
    message_number: int  # 1-based.
    later_requests: list[ChatTurn]  # The user's requests after the plan.
    is_unambiguous: bool  # The message is presented as a plan and retains its markdown.


def find_last_plan(chat: Chat, files: Sequence[str], name: str) -> ChatPlan | None:
    """Return the newest complete plan, skipping brief remarks and revisions of a single phase."""
    candidates = list(_iter_candidate_plans(chat, files, chat.title or name))
    max_step_count = max((_count_steps(plan) for _, _, plan in candidates), default=0)
    for number, turn, plan in candidates:
        is_titled = turn.is_plan or turn.is_revision or re.search(_PLAN_TITLE, turn.text)
        if is_titled or _count_steps(plan) * 2 > max_step_count:
            has_plan_heading = bool(is_titled or re.search(_PHASE_HEADING, turn.text))
            is_unambiguous = has_plan_heading and not chat.is_rendered
            _add_quoted_decisions(plan, chat.turns[: number - 1])
            requests = _apply_closing_prohibitions(plan, filter_user_requests(chat.turns[number:]))
            return ChatPlan(plan, number, requests, is_unambiguous)
    return None


def filter_user_requests(turns: Sequence[ChatTurn]) -> list[ChatTurn]:
    """Return the user's messages, except those that only agree or ask to run scaffold."""
    return [turn for turn in turns if turn.role == "user" and not _is_agreement(turn.text)]


def format_chat_for_model(chat: Chat) -> str:

    return "\n".join(f"<{turn.role}>\n{turn.text}\n</{turn.role}>" for turn in chat.turns)


def _add_quoted_decisions(plan: Plan, earlier_turns: Sequence[ChatTurn]) -> None:
    quotes = list_constraint_quotes(earlier_turns)
    plan.decisions += quotes[-_MAX_QUOTED_DECISIONS:]
    if older_quotes := quotes[:-_MAX_QUOTED_DECISIONS]:
        text = f"{len(older_quotes)} earlier sentences by the user"
        reason = f"only the last {_MAX_QUOTED_DECISIONS} constraints are quoted"
        plan.unplaced.append(Unplaced(text=text, reason=reason))


def _apply_closing_prohibitions(plan: Plan, requests: list[ChatTurn]) -> list[ChatTurn]:
    """Add the prohibitions in `requests` as non-goals. Return the requests that ask for more."""
    open_requests = []
    for request in requests:
        prohibitions, remainder = split_prohibitions(request.text, plan)
        if _is_agreement(remainder):
            plan.non_goals += prohibitions
        else:
            open_requests.append(request)
    return open_requests


def _is_agreement(text: str) -> bool:
    remainder = re.sub(_SCAFFOLD_COMMAND, "", text.lower())
    return all(word[0] in _AGREEMENT_WORDS for word in re.finditer(r"\w+", remainder))


def _iter_candidate_plans(
    chat: Chat, files: Sequence[str], name: str
) -> Iterator[tuple[int, ChatTurn, Plan]]:
    """Yield plans newest first, stopping at the agent's last formal plan."""
    numbered_turns = reversed(list(enumerate(chat.turns, 1)))
    has_formal_plan = any(turn.is_plan for turn in chat.turns)
    candidates = [
        (number, turn)
        for number, turn in numbered_turns
        if turn.is_plan or _is_plan_candidate(turn, has_formal_plan)
    ]
    for index, (number, turn) in enumerate(candidates):
        if turn.is_plan or index < _MAX_CANDIDATES:
            # The padding makes the plan's line numbers those of the file.
            text = remove_acknowledgement(_strip_markdown_fence(turn.text))
            padded_text = "\n" * (turn.line - 1) + text
            plan = parse_markdown_plan(padded_text, files, name)
            if any(step.path or turn.is_plan for phase in plan.phases for step in phase.steps):
                yield number, turn, plan
        if turn.is_plan:
            return


def _is_plan_candidate(turn: ChatTurn, needs_title: bool) -> bool:
    if len(turn.text) > _MAX_CANDIDATE_LENGTH or not re.search(_MARKDOWN_STRUCTURE, turn.text):
        return False
    if set(re.findall(r"(?m)^ {0,8}[-*+] \[([ xX-])\]", turn.text.lower())) == {
        "x"
    } and not re.search(_PLAN_TITLE, turn.text):
        return False  # A finished to-do list.
    first_phase = re.search(_PHASE_HEADING, turn.text)
    starts_midway = first_phase and first_phase[1].lstrip("0") not in ("", "1")
    if starts_midway and not re.search(r"(?m)^# (?!.*\b(?i:revised|updated)\b)", turn.text):
        return False
    if needs_title or turn.role == "user":
        return bool(re.search(_PLAN_TITLE, turn.text) or (first_phase and not needs_title))
    return not re.match(_COMPLETION_REPORT, turn.text)


def _count_steps(plan: Plan) -> int:
    return sum(len(phase.steps) for phase in plan.phases)


def _strip_markdown_fence(text: str) -> str:
    """Remove the markdown fence in which assistants often wrap a document, keeping line numbers."""
    opening = re.search(r"(?m)^(`{3,})(?:markdown|md)\n(?=#)", text)
    closing = opening and text.rfind(f"\n{opening[1]}")
    if not opening or not closing or re.search(r"(?m)^#", text[: opening.start()]):
        return text
    if (closing - opening.end()) * 2 < len(text):
        return text
    return "\n" * text.count("\n", 0, opening.end()) + text[opening.end() : closing]
