"""Parse the gates in CHECKLIST."""

import re
from collections.abc import Iterator

from gates.models import GateSpec
from scaffold.core.kinds import GateKind
from scaffold.documents.gate_fields import GATE_FIELDS, METADATA_FIELDS, GateFieldError
from scaffold.documents.models import FINAL_PHASE, Gate, Section, normalize_id
from scaffold.documents.parser.expectations import FieldValues, parse_field_line
from scaffold.documents.parser.outline import DocumentOutline
from scaffold.documents.parser.statements import (
    OUTPUT_LABELS,
    Statement,
    group_statements_by_gate,
    parse_statements,
)
from scaffold.markdown.blocks import Block
from scaffold.markdown.inline import extract_code_spans, unescape_markdown

_HEADING = re.compile(
    r"\W*+(?:gate\s*+([^\W\d]*+\d\w*+(?:\.\w+)*|f\.\w+)|[^\W\d]*\s*+((?:f|\d\w*)(?:\.\w+)+))"
    r"[*\s:：.—–-]*(.*)",
    re.I,
)
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "shell-session", "text")
_KIND_BY_TITLE = {
    GateKind.END_TO_END.value: r"(?i)end.to.end|\be2e\b",
    GateKind.TYPECHECK.value: r"(?i)type.?check",
}
_REPEATED_ATTRIBUTES = {field.attribute for field in GATE_FIELDS if field.repeats}


def parse_gates(outline: DocumentOutline) -> list[Gate]:
    return _assign_gate_ids(
        [
            gate
            for section in outline.sections
            for heading, content in _split_by_heading(outline, section)
            for gate in _parse_heading_gates(heading, content, section)
        ]
    )


def _split_by_heading(
    outline: DocumentOutline, section: Section
) -> Iterator[tuple[Block, list[Block]]]:
    heading, content = Block("heading", section.line, section.line, section.title), list[Block]()
    for block in outline.get_section_blocks(section):
        inside_gate = 0 < heading.level < block.level and _HEADING.fullmatch(heading.text)
        if block.kind == "heading" and (not inside_gate or _HEADING.fullmatch(block.text)):
            yield heading, content
            heading, content = block, []
        else:
            content.append(block)
    yield heading, content


def _parse_heading_gates(heading: Block, content: list[Block], section: Section) -> Iterator[Gate]:
    statements = list(parse_statements(content))
    end = content[-1].end if content else heading.end
    phase = section.phase or FINAL_PHASE
    is_own_heading = heading.line != section.line or not section.phase
    if is_own_heading and (match := _HEADING.fullmatch(heading.text)):
        gate_id = normalize_id(match[1] or match[2])
        phase = (
            FINAL_PHASE
            if gate_id.startswith(f"{FINAL_PHASE}.")
            else section.phase or _get_gate_phase(gate_id)
        )
        yield _build_gate(
            Gate(gate_id, phase, match[3], GateSpec(""), line=heading.line, end=end), statements
        )
    elif section.phase or (
        section.line > 1 and any(statement.label == "command" for statement in statements)
    ):
        title = re.sub(r"(?i)^gate\W+", "", heading.text)
        for group in group_statements_by_gate(statements):
            empty_gate = Gate(
                "", phase, title, GateSpec(""), line=group[0].line, end=group[-1].line
            )
            yield _build_gate(empty_gate, group)


def _get_gate_phase(gate_id: str) -> str:
    return gate_id.rpartition(".")[0] or FINAL_PHASE


def _build_gate(empty_gate: Gate, statements: list[Statement]) -> Gate:
    fields: FieldValues = {}
    remarks, parse_errors, unlabelled_items = [], [], []
    pending_label = ""
    for statement in statements:
        if statement.expects_fence:
            pending_label = statement.label
        elif statement.label == "claim":
            fields["title"] = statement.value
        elif statement.label in ("", "remark"):
            remarks.append(statement.value)
            unlabelled_items += [statement] if statement.is_item else []
        else:
            try:
                _merge_fields(fields, _parse_statement_fields(statement, pending_label))
            except GateFieldError as error:
                message = f"The {_describe_statement(statement)} is invalid. Write {error}."
                parse_errors.append((statement.line, message))
            pending_label = ""
    if "title" in fields and "command" not in fields:
        fields["kind"] = GateKind.MANUAL.value
    if fields.get("kind") != GateKind.MANUAL:
        parse_errors += [
            (item.line, f"{item.value!r} is not an expectation.") for item in unlabelled_items
        ]
    if pending_label:
        message = f"`{pending_label.capitalize()}:` has no value and no code block after it."
        parse_errors.append((empty_gate.line, message))
    language = fields.pop("language", "")
    if language not in _SHELLS and "pipe_to" not in fields:
        message = f"The code block is {language}, not shell, and no `With:` line names its program."
        parse_errors.append((empty_gate.line, message))
    metadata = {
        field.attribute: fields.pop(field.attribute)
        for field in METADATA_FIELDS
        if field.attribute in fields
    }
    title, command = fields.pop("title", empty_gate.title), fields.pop("command", "")
    gate = empty_gate._replace(
        title=title, spec=GateSpec(command, **fields), description="\n".join(remarks), **metadata
    )
    kind = gate.kind or _infer_kind_from_title(gate)
    return gate._replace(kind=kind, parse_errors=tuple(sorted(parse_errors)))


def _describe_statement(statement: Statement) -> str:
    return "code block" if statement.label == "fence" else f"`{statement.label.capitalize()}:` line"


def _parse_statement_fields(statement: Statement, pending_label: str) -> FieldValues:
    if statement.label == "command":
        spans = extract_code_spans(statement.value)
        if len(spans) > 1:
            raise GateFieldError("one command, in backticks")
        return {"command": spans[0] if spans else unescape_markdown(statement.value)}
    if statement.label != "fence":
        return parse_field_line(statement.label, statement.value)
    if pending_label in OUTPUT_LABELS:
        return {"output": statement.value}
    if statement.value.lstrip().startswith("$ "):
        return _parse_console_session(statement.value)
    return {"command": statement.value.strip("\n"), "language": statement.language}


def _parse_console_session(text: str) -> FieldValues:
    commands: list[str] = []
    output: list[str] = []
    for line in text.strip().split("\n"):
        if line.startswith("$ ") or commands[-1].endswith("\\"):
            commands.append(re.sub(r"^[$>] ", "", line))
        else:
            output.append(line)
    expected_output = "\n".join(output).strip("\n")
    return {
        "command": "\n".join(commands),
        **({"output": expected_output} if expected_output else {}),
    }


def _merge_fields(fields: FieldValues, new_fields: FieldValues) -> None:
    for name, value in new_fields.items():
        if name in _REPEATED_ATTRIBUTES:
            fields[name] = fields.get(name, ()) + value
        elif fields.setdefault(name, value) != value:
            raise GateFieldError(f"only one {name} in a gate, and `Output:` before expected output")


def _infer_kind_from_title(gate: Gate) -> str:
    if gate.phase != FINAL_PHASE:
        return ""
    return next(
        (kind for kind, pattern in _KIND_BY_TITLE.items() if re.search(pattern, gate.title)), ""
    )


def _assign_gate_ids(gates: list[Gate]) -> list[Gate]:
    """Return `gates`, giving each one without an id the first unused id in its phase."""
    used_ids = {gate.id for gate in gates}
    last_numbers: dict[str, int] = {}
    numbered_gates = []
    for gate in gates:
        gate_id = gate.id
        while not gate_id:
            last_numbers[gate.phase] = last_numbers.get(gate.phase, 0) + 1
            candidate = f"{gate.phase}.{last_numbers[gate.phase]}"
            gate_id = "" if candidate in used_ids else candidate
        numbered_gates.append(gate._replace(id=gate_id))
    return numbered_gates
