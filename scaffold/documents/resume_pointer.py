"""Format and parse the pointer: the line after the resume marker that names the next step."""

import re

from scaffold.documents.models import FINAL_PHASE, ResumeMarker, Step, normalize_id

FINAL_POINTER = "Final verification: run `scaffold verify`"


def format_step_pointer(step: Step, description: str) -> str:
    return f"Phase {step.phase}, Step {step.id.removeprefix(f'{step.phase}.')}: {description}"


def parse_resume_pointer(line: int, pointer_line: int, pointer: str) -> ResumeMarker:
    phase = step = ""
    phase_pattern = r"(\d\w*(?:\.\d\w*)*|[A-Za-z]\b)"
    if match := re.match(
        rf"\W*[^\W\d]+\s*{phase_pattern}[\s,、/—–*-]+[^\W\d]+\s*(\w+(?:\.\w+)*)", pointer
    ):
        phase, step = normalize_id(match[1]), normalize_id(match[2])
    if not re.search(r"\d", step):
        is_final = re.search(r"(?i)final (verif|gate|check)|scaffold verify", pointer)
        phase, step = FINAL_PHASE if is_final else "", ""
    return ResumeMarker(line, pointer_line, pointer, phase, step)


def points_to_step(marker: ResumeMarker, step: Step) -> bool:
    return marker.phase == step.phase and step.id in (marker.step, f"{marker.phase}.{marker.step}")
