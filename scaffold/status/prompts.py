"""The `prompt` operation: select a prompt from PLAYBOOK."""

from typing import NamedTuple

from scaffold.core.errors import ScaffoldError
from scaffold.core.text import format_list
from scaffold.documents.build import Build
from scaffold.documents.editor.summary_lists import refresh_summary_lists
from scaffold.documents.models import Section, normalize_id
from scaffold.progress.resume_point import find_current_step
from scaffold.status.next_step import find_phase_lessons


class PlaybookPrompt(NamedTuple):
    title: str
    text: str


def select_prompt(build: Build, name: str | None = None) -> PlaybookPrompt:
    """Return the kickoff of phase `name`, or the prompt whose title contains `name`.

    The default is the current phase, or the completion prompt if no step is left.
    """
    build = build.replace_documents(refresh_summary_lists(build, build.playbook))
    if name is None:
        step = find_current_step(build)
        name = step.phase if step else "complete"
    prompt_sections = [section for section in build.playbook.sections[1:] if section.passages]
    by_phase = (section for section in build.playbook.phases if section.phase == normalize_id(name))
    by_title = (s for s in prompt_sections if not s.phase and name.lower() in s.title.lower())
    section = next(by_phase, None) or next(by_title, None)
    if section is None or not section.passages:
        available_names = format_list(
            [candidate.phase or candidate.title.lower() for candidate in prompt_sections], 12
        )
        fix = (
            f"Use one of: {available_names}." if available_names else "Run `scaffold audit --fix`."
        )
        raise ScaffoldError(f"There is no prompt {name!r}.", fix=fix, path=build.playbook.path)
    return _build_prompt(build, section)


def _build_prompt(build: Build, section: Section) -> PlaybookPrompt:
    text = "\n\n".join(section.passages)
    if not section.phase:
        return PlaybookPrompt(section.title, text)
    if lessons := find_phase_lessons(build, section.phase):
        text += "\nLessons from earlier work:" + "".join(f"\n- {lesson}" for lesson in lessons)
    return PlaybookPrompt(f"Phase {section.phase}: {section.title}", text)
