"""Text output of the `vault` commands."""

from itertools import groupby

from scaffold.core.text import format_list, pluralize
from scaffold.memory.vault.digest import VaultDigest
from scaffold.memory.vault.notes import VaultLogResult
from scaffold.memory.vault.promote import PromotionCandidate, PromotionResult
from scaffold.render import style
from scaffold.render.memory import format_entry_preview
from scaffold.render.style import format_next_command, join_paragraphs


def format_vault_log_result(result: VaultLogResult) -> str:
    empty_notice = (
        f"\nLeft empty: {', '.join(result.empty_sections)}." if result.empty_sections else ""
    )
    return f"Wrote {result.path}{empty_notice}\n{format_next_command('scaffold vault digest')}"


def format_vault_digest(result: VaultDigest) -> str:
    note_sections = [
        "\n".join([style.dim(f"[[{note}]]"), *(_format_bullet(item.text) for item in items)])
        for note, items in groupby(result.items, lambda item: item.note)
    ]
    recurring_lines = [
        _format_bullet(f"{rule.text} (in {len(rule.notes)} notes)") for rule in result.recurring
    ]
    counts_text = (
        f"{pluralize(len(result.items), 'item')} in {pluralize(result.notes_read, 'note')}"
    )
    return join_paragraphs(
        f"{style.bold(result.section)}: {counts_text}",
        *note_sections,
        "\n".join([style.bold("Rule candidates that recur"), *recurring_lines])
        if recurring_lines
        else "No rule candidate recurs.",
        format_next_command("scaffold vault promote", "lists what can become a knowledge note"),
    )


def format_promotion_candidates(result: list[PromotionCandidate]) -> str:
    if not result:
        return f"There is no lesson or TIL yet.\n{format_next_command('scaffold vault log FILE')}"
    lines = (
        f"{style.cyan(candidate.id)}  {candidate.date:10}  {format_entry_preview(candidate.text)}"
        for candidate in result
    )
    return "\n".join([*lines, format_next_command("scaffold vault promote TITLE --pick ID")])


def format_promotion_result(result: PromotionResult) -> str:
    lines = [f"Wrote {result.path} from {pluralize(len(result.sources), 'lesson')}."]
    lines += [f"Removed as particular: {format_list(result.removed, 12)}."] * bool(result.removed)
    if not result.rewritten:
        lines.append("With no --body and no model, the lessons were gathered and not rewritten.")
    return "\n".join([*lines, format_next_command("scaffold vault digest")])


def _format_bullet(text: str) -> str:
    return "- " + text.replace("\n", "\n  ")
