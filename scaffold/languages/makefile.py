"""Parse the simple subset of Makefile and justfile syntax, for which no grammar is available."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# The files that each program reads, in order of precedence.
MAKEFILE_NAMES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_VARIABLE_ASSIGNMENT = re.compile(r"(?:export )?([\w-]+)\s*[:?+]*=\s*(.*)")
_VARIABLE_REFERENCE = re.compile(r"\$[({]([\w-]+)[)}]|\{\{\s*([\w-]+)\s*\}\}")
_JUST_PARAMETER = re.compile(r"""\s+[$*+]*[\w-]+(?:=(?:"[^"]*"|'[^']*'|[^\s:"']+))?""")
_RULE_HEADERS = {
    "make": re.compile(
        r"(?P<targets>[^\s:=#][^:=#]*):(?!=):?(?P<prerequisites>[^;#]*)(?:;(?P<command>.*))?"
    ),
    "just": re.compile(
        rf"@?(?P<targets>[\w-]+)(?P<parameters>(?:{_JUST_PARAMETER.pattern})*)"
        r"\s*:(?!=)(?P<prerequisites>[^#]*)"
    ),
}
_MAX_VARIABLE_DEPTH = 3


@dataclass
class MakeRule:
    prerequisites: list[str] = field(default_factory=list)
    recipe_lines: list[str] = field(default_factory=list)
    requires_arguments: bool = False


class RecipeLine(NamedTuple):
    script: str
    propagates_failure: bool


class Makefile:
    """The rules in `text`, read as `program` (a key of `MAKEFILE_NAMES`) would read them."""

    def __init__(self, program: str, text: str) -> None:
        self.rules: dict[str, MakeRule] = {}
        self._variables = {"MAKE": "make"}
        recipe_lines: list[str] = []
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
            if line[:1] in ("\t", " "):
                recipe_lines.append(line.strip())
            elif variable := _VARIABLE_ASSIGNMENT.fullmatch(line):
                self._variables[variable[1]] = variable[2].strip("\"' ")
            elif header := _RULE_HEADERS[program].match(line):
                recipe_lines = self._add_rule(header.groupdict(""))

    def iter_recipe_lines(self, targets: Sequence[str]) -> Iterator[RecipeLine]:
        """Yield the commands of `targets`, or of the default target, and of their prerequisites."""
        pending_targets = list(targets) or [name for name in self.rules if name[0] != "."][:1]
        visited_targets = set()
        while pending_targets:
            target = pending_targets.pop(0)
            if target in visited_targets or target not in self.rules:
                continue
            visited_targets.add(target)
            pending_targets += self.rules[target].prerequisites
            for line in self.rules[target].recipe_lines:
                script = line.lstrip("@-+ ")
                ignores_failure = "-" in line.removesuffix(script) or ".IGNORE" in self.rules
                yield RecipeLine(self._expand_variables(script), not ignores_failure)

    def _add_rule(self, header: dict[str, str]) -> list[str]:
        """Record each target in `header`, and return the list that collects their recipe."""
        recipe_lines = [header["command"].strip()] if header.get("command") else []
        parameters = _JUST_PARAMETER.findall(header.get("parameters", ""))
        for target in header["targets"].split():
            rule = self.rules.setdefault(target, MakeRule())
            rule.prerequisites += self._expand_variables(header["prerequisites"]).split()
            rule.recipe_lines = rule.recipe_lines or recipe_lines
            rule.requires_arguments = any(not re.search(r"[*=]", name) for name in parameters)
        return recipe_lines

    def _expand_variables(self, text: str) -> str:
        for _ in range(_MAX_VARIABLE_DEPTH):
            text = _VARIABLE_REFERENCE.sub(
                lambda match: self._variables.get(match[1] or match[2], "$_"), text
            )
        return text.replace("$$", "$")
