"""Load a plan from a file, directory, chat or standard input, for `plan` and `amend`.

Parsers are imported lazily: a JSON plan needs no markdown parser, and only drafting with a model
needs the SDK.
"""

import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from scaffold.agents.chat import Chat
from scaffold.core.errors import ScaffoldError
from scaffold.core.findings import Finding
from scaffold.core.text import pluralize, truncate_text
from scaffold.llm.client import create_model_client, is_model_available
from scaffold.markdown.inline import collapse_whitespace
from scaffold.plan.json_parser import parse_json_plan
from scaffold.plan.models import Plan
from scaffold.plan.source_reader import (
    STDIN_SOURCE_NAME,
    read_source_file,
    read_source_stdin,
    read_source_text,
)
from scaffold.storage.git import list_project_files

_MAX_CHATS_SEARCHED = 20
_TASK_LIST_KEY_PATTERN = r'"(?:tasks|userStories)"\s*:\s*\['
_PLAN_FORMAT_HINT = (
    "ask your agent for the plan as phases that name each file and the command that checks it"
)


@dataclass(frozen=True)
class LoadedPlan:
    plan: Plan
    description: str  # Names the file or chat, and how it was parsed.
    path: Path | None = None  # Set for a plan file or directory that can be parsed again offline.
    gaps: list[str] = field(default_factory=list)  # Requirements in the source that the plan omits.
    input_tokens: int = 0
    output_tokens: int = 0


def load_plan(
    root: Path,
    source: str | None,
    *,
    last: bool = False,
    use_model: bool | None = None,
    audit: Callable[[Plan], list[Finding]],
    on_progress: Callable[[str], None],
    baseline_files: Mapping[str, str | None] | None = None,
) -> LoadedPlan:
    """Load the plan from `source` (a file, a directory or `-`), or the latest chat if `last`.

    If `use_model` is None, a model is used only when offline parsing is inconclusive.
    `baseline_files` is a seal's `files`: mid-build, paths must resolve as they did at the start.
    """
    if last == bool(source):
        message = "Both a source and --last were given." if last else "No plan was named."
        raise ScaffoldError(message, fix="Give one of: a file, a directory, `-` or --last.")
    loader = _PlanLoader(root, use_model, audit, on_progress, baseline_files or {})
    if not source:
        return loader.load_latest_chat()
    if source != "-":
        return loader.load_path(Path(source))
    if sys.stdin.isatty():
        on_progress("Paste the plan or chat, then press Ctrl-D on a line of its own.")
    return loader.load_content(read_source_stdin(), STDIN_SOURCE_NAME, None)


def load_plan_offline(root: Path, path: Path, baseline_files: Mapping[str, str | None]) -> Plan:
    """Parse the plan file or directory at `path` without a model."""
    loader = _PlanLoader(root, False, lambda _: [], lambda _: None, baseline_files)
    return loader.load_path(path).plan


@dataclass(frozen=True)
class _PlanLoader:
    root: Path
    use_model: bool | None
    audit: Callable[[Plan], list[Finding]]
    on_progress: Callable[[str], None]
    baseline_files: Mapping[str, str | None]

    def load_path(self, path: Path) -> LoadedPlan:
        if path.is_dir():
            return self._load_directory(path)
        source_path = path.resolve() if path.is_file() else None
        return self.load_content(read_source_file(path), str(path), source_path)

    def load_content(self, content: Chat | str, name: str, path: Path | None) -> LoadedPlan:
        if isinstance(content, Chat):
            return self._load_chat(content, name)
        if re.search(_TASK_LIST_KEY_PATTERN, content):
            from scaffold.plan.task_lists import parse_task_list

            if task_plan := parse_task_list(content, self._list_baseline_files(), name):
                return self._load_document(task_plan, content, name, path)
        if name.lower().endswith(".json") or re.match(r'\s*(?:\[\s*)?\{\s*["}]', content):
            plan = parse_json_plan(content, name)
            if not _has_steps(plan):
                fix = 'Add at least one step to the "steps" list of a phase.'
                raise ScaffoldError("The plan has no steps.", fix=fix, path=name)
            return LoadedPlan(plan, f"{name}, read as JSON", path)
        from scaffold.plan.markdown_parser.parser import parse_markdown_plan

        plan = parse_markdown_plan(
            content, self._list_baseline_files(), path.stem if path else "plan"
        )
        return self._load_document(plan, content, name, path)

    def load_latest_chat(self) -> LoadedPlan:
        """Load the latest chat. If no model is available, skip chats that contain no plan."""
        from scaffold.plan.chat_parser import filter_user_requests, find_last_plan
        from scaffold.transcripts.discovery import iter_project_chats, make_no_chat_error

        chats = (
            chat_file
            for chat_file in iter_project_chats(self.root)
            if filter_user_requests(chat_file.chat.turns)
        )
        files = self._list_baseline_files()
        searched_count = 0
        for searched_count, (path, chat) in enumerate(islice(chats, _MAX_CHATS_SEARCHED), 1):
            if self._can_use_model() or find_last_plan(chat, files, ""):
                if searched_count > 1:
                    self.on_progress(f"No plan in {pluralize(searched_count - 1, 'newer chat')}.")
                return self._load_chat(chat, str(path))
        if not searched_count:
            raise make_no_chat_error(self.root)
        chat_count = pluralize(searched_count, "latest chat")
        raise self._make_no_plan_error(f"The project's {chat_count} had no plan.")

    def _list_baseline_files(self) -> list[str]:
        baseline_paths = {path for path, digest in self.baseline_files.items() if digest}
        return sorted(
            set(list_project_files(self.root)) - self.baseline_files.keys() | baseline_paths
        )

    def _load_directory(self, directory: Path) -> LoadedPlan:
        from scaffold.plan.markdown_parser.directory import (
            list_plan_documents,
            parse_plan_directory,
        )

        documents = list_plan_documents(directory)
        if not documents:
            fix = "Name a plan file, or a directory of specs."
            raise ScaffoldError("The directory has no markdown file.", fix=fix, path=directory)
        text = "\n".join(
            f"<!-- {path.relative_to(directory)} -->\n{read_source_text(path)}"
            for path in documents
        )
        plan = parse_plan_directory(directory, self._list_baseline_files())
        return self._load_document(plan, text, str(directory), directory.resolve())

    def _load_document(self, plan: Plan, text: str, name: str, path: Path | None) -> LoadedPlan:
        is_unambiguous = any(
            step.path and (phase.gates or not step.optional)
            for phase in plan.phases
            for step in phase.steps
        )
        if _has_steps(plan) and self._accepts_offline_plan(is_unambiguous):
            return LoadedPlan(plan, f"{name}, read offline", path)
        if not self._can_use_model():
            raise self._make_no_plan_error(
                "No steps were found: the document names no file to create or change.", name
            )
        return self._draft_with_model(text, name)

    def _load_chat(self, chat: Chat, name: str) -> LoadedPlan:
        from scaffold.plan.chat_parser import find_last_plan, format_chat_for_model

        if not chat.turns:
            raise ScaffoldError("The chat has no messages.", fix="Name another chat.", path=name)
        description = _describe_chat(chat, name)
        chat_plan = find_last_plan(chat, self._list_baseline_files(), Path(name).stem)
        has_changed = bool(chat_plan and chat_plan.later_requests)
        if chat_plan and self._accepts_offline_plan(
            chat_plan.is_unambiguous, has_changed=has_changed
        ):
            position = f"message {chat_plan.message_number} of {len(chat.turns)}"
            method = f"the plan in {position}, read offline"
            request_texts = (
                truncate_text(collapse_whitespace(turn.text), 200)
                for turn in chat_plan.later_requests
            )
            gaps = [f"Said after the plan, and not applied: {text}" for text in request_texts]
            return LoadedPlan(chat_plan.plan, f"{description}: {method}", gaps=gaps)
        if self._can_use_model():
            return self._draft_with_model(format_chat_for_model(chat), description)
        if not chat_plan:
            raise self._make_no_plan_error(
                "No message in the chat is a plan that names its files.", name
            )
        request_count_text = pluralize(len(chat_plan.later_requests), "later request")
        raise ScaffoldError(
            f"The last plan in the chat may be changed by {request_count_text}, "
            "and no model is available.",
            fix="Add --offline to use that plan unchanged, or set ANTHROPIC_API_KEY or "
            "install `claude` to have the whole chat read.",
            path=name,
        )

    def _accepts_offline_plan(self, is_unambiguous: bool, *, has_changed: bool = False) -> bool:
        """Return whether to use the offline parse.

        An ambiguous one is used if no model is available.
        """
        if self.use_model is not None:
            return not self.use_model
        return not has_changed and (is_unambiguous or not self._can_use_model())

    def _draft_with_model(self, text: str, name: str) -> LoadedPlan:
        from scaffold.plan.llm_draft import PlanDrafter

        model = create_model_client(self.root, self.on_progress)
        self.on_progress(f"Reading {name} with a model.")
        drafter = PlanDrafter(self.root, model, self.audit, self.on_progress)
        try:
            plan, gaps = drafter.draft_plan(text)
        finally:
            usage = model.usage
            if usage.input_tokens or usage.output_tokens:
                self.on_progress(
                    f"Used {usage.input_tokens:,} input and {usage.output_tokens:,} output tokens."
                )
        gap_note = ", and not checked for gaps" if gaps is None else ""
        description = f"{name}, read by {model.destination}{gap_note}"
        return LoadedPlan(
            plan, description, None, gaps or [], usage.input_tokens, usage.output_tokens
        )

    def _can_use_model(self) -> bool:
        return is_model_available(self.root) if self.use_model is None else self.use_model

    def _make_no_plan_error(self, message: str, name: str | None = None) -> ScaffoldError:
        model_hint = "Set ANTHROPIC_API_KEY or install `claude`"
        if self.use_model is False:
            model_hint = "Leave out --offline"
        fix = f"{model_hint} to have a model read the source, or {_PLAN_FORMAT_HINT}."
        return ScaffoldError(message, fix=fix, path=name)


def _has_steps(plan: Plan) -> bool:
    return any(phase.steps for phase in plan.phases)


def _describe_chat(chat: Chat, name: str) -> str:
    title = chat.title and f'"{truncate_text(collapse_whitespace(chat.title), 60)}"'
    timestamp = chat.turns[-1].timestamp
    details = (
        f"{chat.kind} {title}".strip(),
        f"{timestamp:%Y-%m-%d %H:%M}" if timestamp else "",
        chat.omission_note,
    )
    return f"{name} ({', '.join(filter(None, details))})"
