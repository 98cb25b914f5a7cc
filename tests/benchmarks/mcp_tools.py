"""Benchmark the MCP tools through the official client and the installed stdio server."""

import asyncio
import re
import statistics
import time
from collections import defaultdict
from contextlib import AsyncExitStack

from mcp import Client, StdioServerParameters

from tests.benchmarks.environments import SCAFFOLD
from tests.benchmarks.features import populate_memory
from tests.benchmarks.timing import format_growth_table, require_condition
from tests.benchmarks.workload import ScaffoldBuild

_ROUNDS = 3


def _prepare_done(build):
    (step,) = build.implement_steps(1)
    return {"steps": [step.path]}, f"Proven: {re.escape(step.id)}"


def _prepare_block(build):
    step = build.steps.pop()
    return {"step": step.id, "reason": "Needs a key"}, re.escape(step.id)


# Each returns the arguments of a call and a pattern for its reply.
_HALFWAY_TOOLS = {
    "next": lambda build: ({}, re.escape(build.current_step.path)),
    "audit": lambda build: ({}, "Audit passed"),
    "recall": lambda build: ({"query": build.question}, "_talk-"),
    "done": _prepare_done,
    "note": lambda build: ({"text": f"Finding {next(build.serial)}"}, "Noted"),
    "block": _prepare_block,
}
_FINISHED_TOOLS = {"verify": lambda build: ({}, f"Gates +all {build.size} passed")}


def benchmark_mcp_tools(temp_directory, sizes):
    def create_build(name, size, completed_count):
        return (
            ScaffoldBuild(temp_directory / f"{name}-{size}", size).set_up().advance(completed_count)
        )

    halfway = [populate_memory(create_build("halfway", size, size // 2)) for size in sizes]
    finished = [create_build("finished", size, size) for size in sizes]
    timings = defaultdict(lambda: defaultdict(list))
    asyncio.run(_time_tools(halfway, _HALFWAY_TOOLS, timings))
    asyncio.run(_time_tools(finished, _FINISHED_TOOLS, timings))
    rows = {name: map(statistics.median, by_size.values()) for name, by_size in timings.items()}
    yield format_growth_table("MCP tools", "steps", sizes, rows)


async def _time_tools(builds, tools, timings):
    async with AsyncExitStack() as stack:
        clients = {}
        for build in builds:
            start_time = time.perf_counter()
            clients[build] = await stack.enter_async_context(
                Client(_build_server_parameters(build))
            )
            await clients[build].list_tools()
            timings["start, and list the tools"][build.size].append(
                time.perf_counter() - start_time
            )
        for tool, prepare in tools.items():
            for build in builds * _ROUNDS:
                seconds = await _time_tool_call(clients[build], tool, *prepare(build))
                timings[f"`{tool}`"][build.size].append(seconds)


def _build_server_parameters(build):
    options = {"env": build.environment, "cwd": build.root}
    return StdioServerParameters(command=str(SCAFFOLD), args=["mcp"], **options)


async def _time_tool_call(client, tool, arguments, expected_pattern):
    start_time = time.perf_counter()
    reply = await client.call_tool(tool, arguments)
    seconds = time.perf_counter() - start_time
    reply_text = reply.content[0].text
    require_condition(
        not reply.is_error and re.search(expected_pattern, reply_text),
        f"{tool} output does not match {expected_pattern}",
        reply_text,
    )
    return seconds
