"""Classify each search in a script by whether "no match" counts as a failure."""

from typing import NamedTuple

from gates.shell.parser import Pipeline, PipelineStage, get_command_argv, list_statements
from gates.shell.searches import get_no_match_status, is_count_command, is_quiet_search

_JUMP_COMMANDS = ("exit", "return", "continue", "break", "false")


class SearchContext(NamedTuple):
    expects_no_match: bool
    expects_zero_count: bool
    is_condition: bool = False  # The script branches on the exit status.
    is_loop_condition: bool = False  # A polled file may not exist yet.
    in_function: bool = False


def classify_search_role(
    stage: PipelineStage,
    pipeline: Pipeline,
    later_pipelines: list[Pipeline],
    context: SearchContext,
) -> str:
    """Return a role letter followed by the "no match" exit status of `stage` (0 for a non-search).

    `y`: no match is a success. `n`: it is a failure. `m`: the script handles any search failure.
    """
    no_match_status = get_no_match_status(stage.argv)
    is_last = stage is pipeline.stages[-1]
    if not no_match_status:
        return "n0"
    if pipeline.negation:
        return f"{'n' if is_last else 'y'}{no_match_status}"
    if context.is_loop_condition or (
        pipeline.operator == "||" and _is_fallback(later_pipelines[0], context)
    ):
        return f"m{no_match_status}"
    # Empty output from a quiet search proves nothing, and a search that controls flow must keep its
    # exit status.
    is_silent = is_quiet_search(stage.argv) or stage.redirects_stdout
    controls_flow = context.is_condition or any(map(_prints_or_jumps, later_pipelines))
    accepts_no_match = (
        not is_silent and not controls_flow and _expects_no_match(stage, pipeline, context)
    )
    return (
        f"{'y' if accepts_no_match or _is_count_tested(stage, pipeline) else 'n'}{no_match_status}"
    )


def _expects_no_match(stage: PipelineStage, pipeline: Pipeline, context: SearchContext) -> bool:
    may_count = is_count_command(stage.argv) or len(pipeline.stages) > 1
    return context.expects_no_match or (context.expects_zero_count and may_count)


def _is_count_tested(stage: PipelineStage, pipeline: Pipeline) -> bool:
    """Return whether the last stage tests a count, as in `grep -c old file | grep -qx 0`."""
    *earlier_stages, last_stage = pipeline.stages[pipeline.stages.index(stage) :]
    is_test = get_no_match_status(last_stage.argv) or "test" in last_stage.argv
    return bool(is_test) and any(
        is_count_command(earlier_stage.argv) for earlier_stage in earlier_stages
    )


def _is_fallback(pipeline: Pipeline, context: SearchContext) -> bool:
    if pipeline.stages[0].argv[:1] in (["true"], [":"]):
        return not context.expects_no_match
    return pipeline.stages[0].redirects_stdout or not _prints_or_jumps(pipeline)


def _prints_or_jumps(pipeline: Pipeline) -> bool:
    return pipeline.stages[0].argv[:1] in (["echo"], ["printf"]) or ends_with_jump(pipeline)


def ends_with_jump(pipeline: Pipeline) -> bool:
    """Return whether the last command of `pipeline` is one of `_JUMP_COMMANDS`."""
    node = pipeline.stages[-1].node
    if node.kind() in ("compound_statement", "subshell") and (
        inner_statements := list_statements(node)
    ):
        node = inner_statements[-1]
    return node.kind() == "command" and (get_command_argv(node) or [""])[0] in _JUMP_COMMANDS
