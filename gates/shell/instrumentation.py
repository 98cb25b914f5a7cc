"""Instrument a bash script to detect the failures that `set -e` and `pipefail` miss.

Those options ignore a negated command, the left side of `&&` and a substitution in an argument.
They also treat SIGPIPE and an expected "no match" as failures. The script therefore runs under an
ERR trap, with calls inserted around those constructs. Line numbers are preserved.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from gates.models import GateSpec
from gates.shell.parser import (
    Pipeline,
    check_syntax_with_bash,
    get_command_argv,
    get_end_offset,
    get_start_offset,
    is_valid_bash_tree,
    list_simple_commands,
    list_statements,
    parse_bash,
    split_pipelines,
)
from gates.shell.search_roles import SearchContext, classify_search_role, ends_with_jump
from gates.shell.searches import expects_empty_output, expects_zero_output, is_count_command
from gates.shell.unparsed import find_unparsed_spans, mask_spans

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Works in bash 3.2, though before bash 5 the trap cannot report the failed line. $1 is the script's
# path; failures are appended to $1.failed, even from subshells. `__gate_judge LINE NEGATED ROLES
# STATUS...` returns a pipeline's exit status; ROLES has one word per stage, from
# `classify_search_role`.
DRIVER_SCRIPT = r"""
__gate_file=$1 __gate_place=early; shift;
__gate_fail() { echo "$1 $2 ${3:-$__gate_place}" >>"$__gate_file.failed"; exit "$1"; };
__gate_need() { case $1 in 0) ;; 141) exit 141 ;; *) __gate_fail "$@" ;; esac; };
__gate_mark() { local status=$?; __gate_place=last; return $status; };
__gate_is() { return "$1"; };
__gate_trap() {
  local status=$1 line=$2 stage; shift 2;
  if [[ $status != 141 || $# = 1 || ${!#} != 0 ]]; then __gate_need "$status" "$line"; fi;
  for stage in "$@"; do [ "$stage" = 141 ] || __gate_need "$stage" "$line"; done;
};
__gate_judge() {
  local line=$1 negated=$2 roles="$3 " role status result=0; shift 3;
  while [ $# -gt 0 ]; do
    status=$1 role=${roles%% *} roles=${roles#* }; shift;
    if [[ $status = 0 || ( $status = 141 && $# -gt 0 ) || $role = y$status ]]; then continue; fi;
    if [[ $role != m* && $role != ?0 && $role != ?$status ]]; then
      __gate_fail "$status" "$line" search;
    fi;
    if [[ $negated = 1 && ( $# -gt 0 || $status = 12[67] ) ]]; then
      __gate_fail "$status" "$line" early;
    fi;
    if [[ $result = 0 || $role = ?0 ]]; then result=$status; fi;
  done;
  if [ "$negated" = 1 ]; then return $((result == 0)); fi;
  return "$result";
};
set -E -o pipefail;
trap '__gate_trap "$?" "$((BASH_VERSINFO > 4 ? LINENO : 0))" "${PIPESTATUS[@]}"' ERR;
eval "$(<"$__gate_file")"
""".replace("\n", " ")  # On one line, so that bash numbers the script's lines from 1.
# An uninstrumented pipeline leaves status 141 even though the trap accepted it.
_STATUS_CHECK = "__gate_is $(($? == 141 ? 0 : $?)); "
_CONDITIONAL_EXIT_PATTERN = re.compile(r"&&\s*(?:\{[^}]*)?\b(?:exit|return)\b")
_SUBSTITUTION_KINDS = ("command_substitution", "process_substitution")
_BLOCK_KINDS = (
    "program",
    "subshell",
    "compound_statement",
    "do_group",
    "if_statement",
    "elif_clause",
    "else_clause",
    "while_statement",
    "case_item",
    *_SUBSTITUTION_KINDS,
)
# Returns status 1 when it evaluates to 0.
_INCREMENT_PATTERN = re.compile(r"\(\(\s*\w+\s*(?:\+\+|--|[-+]=[^<>=]*)\s*\)\)")


def instrument_script(script: str, spec: GateSpec) -> str:
    """Return `script` with failure checks inserted.

    A statement that the grammar cannot parse is left unchanged and checked by its exit status.
    """
    tree, unparsed_spans = parse_bash(script), []
    if not (is_valid := is_valid_bash_tree(tree)):
        script += "\n"  # So that its last statement ends as the others do.
        unparsed_spans = find_unparsed_spans(script)
        tree = parse_bash(mask_spans(script, unparsed_spans))
    top_statements = list_statements(tree)
    fallback_script = f"__gate_place=last; {script}\n{_STATUS_CHECK}"
    if not top_statements or not (is_valid or is_valid_bash_tree(tree)):
        return fallback_script
    rewriter = _ScriptRewriter(script, spec, unparsed_spans)
    if spec.exit:  # A declared status is the last statement's; an earlier failure is no match.
        rewriter.insert_text(get_start_offset(top_statements[-1]), "__gate_mark && :; ")
    rewriter.visit_node(tree, SearchContext(expects_empty_output(spec), expects_zero_output(spec)))
    instrumented = rewriter.apply_edits()
    may_be_misparsed = not is_valid or "<<" in script or "\\\n" in script
    return (
        fallback_script
        if may_be_misparsed and check_syntax_with_bash(instrumented)
        else instrumented
    )


class _ScriptRewriter:
    def __init__(self, script: str, spec: GateSpec, unparsed_spans: list[range]) -> None:
        self._script = script
        self._unparsed_spans = unparsed_spans
        self._checks_output = bool(spec.contains or spec.matches or spec.output)
        self._edits: list[tuple[int, int, str]] = [
            (span.stop, span.stop, _STATUS_CHECK)
            for span in unparsed_spans
            if not _CONDITIONAL_EXIT_PATTERN.search(script, span.start, span.stop)
        ]

    def insert_text(self, offset: int, text: str) -> None:
        if not any(span.start < offset < span.stop for span in self._unparsed_spans):
            self._edits.append((offset, offset, text))

    def apply_edits(self) -> str:
        pieces, offset = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[0]):
            pieces += [self._script[offset:start], text]
            offset = max(offset, end)
        return "".join(pieces) + self._script[offset:]

    def visit_node(self, node: SgNode, context: SearchContext) -> None:
        kind = node.kind()
        if kind == "function_definition":
            context = context._replace(in_function=True)
        elif kind in _SUBSTITUTION_KINDS:
            if node.text().startswith(("`", "$((", "$(<")):
                return
            if context.is_condition and list_statements(node):  # Bash 3.2 would keep the trap here.
                self.insert_text(get_start_offset(node) + 2, "trap - ERR; ")
            context = self._get_substitution_context(node, context)
        is_arithmetic = kind == "compound_statement" and node.text().startswith("((")
        if kind in _BLOCK_KINDS and not is_arithmetic:
            self._visit_block(node, context)
        else:
            for child in node.children():
                self.visit_node(child, context)

    def _replace_node(self, node: SgNode, text: str) -> None:
        self._edits.append((get_start_offset(node), get_end_offset(node), text))

    def _get_substitution_context(self, node: SgNode, context: SearchContext) -> SearchContext:
        """Return the context inside `node`, where compared or counted output may be empty."""
        parent = next(
            (
                ancestor
                for ancestor in node.ancestors()
                if ancestor.kind() not in ("string", "concatenation")
            ),
            node,
        )
        if parent.kind() == "variable_assignment":
            if context.is_condition:
                return context
            is_compared = " -z " in self._script
        elif parent.kind() == "command" and node.kind() == "command_substitution":
            is_compared = get_command_argv(parent)[:1] in (["test"], ["["])
        else:
            is_compared = True
        is_counted = any(
            is_count_command(get_command_argv(command)) for command in node.find_all(kind="command")
        )
        return context._replace(
            expects_no_match=context.expects_no_match or is_compared or is_counted,
            is_condition=False,
        )

    def _visit_block(self, block: SgNode, context: SearchContext) -> None:
        statement_offsets = {get_start_offset(statement) for statement in list_statements(block)}
        children = [child for child in block.children() if child.kind() != "comment"]
        in_condition = False
        for index, child in enumerate(children):
            next_nodes = children[index + 1 : index + 3]
            if child.kind() in ("if", "elif", "while", "until", "then"):
                in_condition = child.kind() != "then"
            elif get_start_offset(child) not in statement_offsets:
                self.visit_node(child, context)
            elif next_nodes and next_nodes[0].kind() == "&":
                self._visit_background_job(child, context)
            elif in_condition:
                is_loop = block.kind() == "while_statement"
                self._visit_statement(
                    child, context._replace(is_condition=True, is_loop_condition=is_loop)
                )
            elif self._reads_exit_status(
                next((sibling for sibling in next_nodes if sibling.is_named()), None)
            ):
                self.insert_text(split_pipelines(child)[-1].end, " && :")
            else:
                self._visit_statement(child, context)

    def _visit_background_job(self, statement: SgNode, context: SearchContext) -> None:
        """Instrument a job if a bare `wait` would discard its status.

        A job that the script kills is left unchanged, so that `$!` remains its pid.
        """
        commands = list_simple_commands(self._script)
        if ["wait"] in commands and "kill" not in self._script:
            chain = split_pipelines(statement)
            self.insert_text(chain[0].start, "{ ")
            self._visit_statement(statement, context)
            self.insert_text(chain[-1].end, "; __gate_is $?; }")

    def _reads_exit_status(self, statement: SgNode | None) -> bool:
        """Return whether `statement` reads `$?`, and so handles the preceding failure."""
        if statement is None or statement.kind() in ("else_clause", "elif_clause"):
            return False
        first_stage = split_pipelines(statement)[0].stages[0]
        if first_stage.node.kind() == "function_definition":
            return False
        if not re.search(r"\$\?|\$\{\?\}|PIPESTATUS", first_stage.node.text().split("\n")[0]):
            return False
        return self._checks_output or first_stage.argv[:1] not in (["echo"], ["printf"])

    def _visit_statement(self, statement: SgNode, context: SearchContext) -> None:
        chain = split_pipelines(statement)
        # `found && exit 1` is a condition. Any other chain that ends in && must run to its end.
        must_complete = (
            len(chain) > 1
            and chain[-2].operator == "&&"
            and not context.is_condition
            and not ends_with_jump(chain[-1])
        )
        # As separate statements, its parts stay under the trap. A function may be a condition.
        should_split = (
            must_complete
            and not context.in_function
            and all(pipeline.operator != "||" for pipeline in chain)
        )
        if must_complete:
            self.insert_text(chain[0].start, "{ ")
        for index, pipeline in enumerate(chain):
            later_pipelines = chain[index + 1 :]
            is_condition = context.is_condition or (bool(later_pipelines) and not should_split)
            self._visit_pipeline(
                pipeline, later_pipelines, context._replace(is_condition=is_condition)
            )
            if should_split and pipeline.operator_node:
                self._replace_node(
                    pipeline.operator_node, f"; __gate_need $? {self._get_line_number(pipeline)};"
                )
        if must_complete:
            self.insert_text(chain[-1].end, "; __gate_is $?; }")

    def _visit_pipeline(
        self, pipeline: Pipeline, later_pipelines: list[Pipeline], context: SearchContext
    ) -> None:
        prefix, suffix = self._build_pipeline_wrapper(pipeline, later_pipelines, context)
        self.insert_text(pipeline.start, prefix)
        if pipeline.negation:  # `__gate_judge` applies the negation.
            self._replace_node(pipeline.negation, "")
        stage_context = context._replace(
            is_condition=context.is_condition or pipeline.negation is not None
        )
        for stage in pipeline.stages:
            for node in (stage.node, *stage.redirects):
                self.visit_node(node, stage_context)
        self.insert_text(pipeline.end, suffix)

    def _build_pipeline_wrapper(
        self, pipeline: Pipeline, later_pipelines: list[Pipeline], context: SearchContext
    ) -> tuple[str, str]:
        roles = [
            classify_search_role(stage, pipeline, later_pipelines, context)
            for stage in pipeline.stages
        ]
        has_search = any(stage_role[1:] != "0" for stage_role in roles)
        if has_search or pipeline.negation or len(roles) > 1:
            # `&& :` keeps the trap and `set -e` quiet, and leaves a failure's PIPESTATUS alone.
            suppress_trap = (
                has_search or pipeline.negation or re.search(r"\bset -\w*e", self._script)
            )
            judge_arguments = (
                f"{self._get_line_number(pipeline)} "
                f"{int(pipeline.negation is not None)} '{' '.join(roles)}'"
            )
            judge_call = f'__gate_judge {judge_arguments} "${{PIPESTATUS[@]}}"'
            prefix = "{ set -o pipefail; " if "+o pipefail" in self._script else "{ "
            return prefix, f"{' && :' if suppress_trap else ''}; {judge_call}; }}"
        text = pipeline.stages[0].node.text()
        if not context.is_condition and _INCREMENT_PATTERN.fullmatch(text):
            return "{ ", " || :; }"
        if text.startswith(("[[", "(")):  # Bash 3.2 lets these fail without running the trap.
            return "{ ", "; __gate_is $?; }"
        return "", ""

    def _get_line_number(self, pipeline: Pipeline) -> int:
        return self._script.count("\n", 0, pipeline.start) + 1
