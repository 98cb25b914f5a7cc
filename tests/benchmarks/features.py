"""Benchmark the remaining commands on a small input and on one ten times larger."""

import json
import re
import shutil
from datetime import date, timedelta
from functools import partial

from tests.benchmarks.environments import SCAFFOLD
from tests.benchmarks.recall import write_archive
from tests.benchmarks.timing import (
    format_benchmark_table,
    format_duration,
    format_growth_table,
    measure_medians,
)
from tests.benchmarks.workload import PROGRESS_PATH, STEPS_PER_PHASE, ScaffoldBuild

_ROUNDS = 3


def benchmark_build_commands(temp_directory, sizes):
    def create_builds(name):
        return [ScaffoldBuild(temp_directory / f"{name}-{size}", size) for size in sizes]

    rows = _time_operations(create_builds("unplanned"), _PLAN_OPERATIONS)
    halfway = [build.set_up().advance(build.size // 2) for build in create_builds("halfway")]
    rows |= _time_operations(halfway, _BUILD_OPERATIONS)
    finished = [build.set_up().advance(build.size) for build in create_builds("finished")]
    rows |= _time_operations(finished, _FINISHED_OPERATIONS)
    graphs = [build.declare_dependencies().set_up() for build in create_builds("graph")]
    rows |= _time_operations(graphs, _GRAPH_OPERATIONS)
    yield format_growth_table("Other commands", "steps", sizes, rows)
    times = measure_medians(
        {
            name: partial(operation, halfway[0])
            for name, operation in _FIXED_SIZE_OPERATIONS.items()
        },
        _ROUNDS,
    )
    rows = [(name, format_duration(seconds)) for name, seconds in times.items()]
    yield format_benchmark_table("Commands with no input", ("Operation", "Time"), rows)


def benchmark_memory_commands(temp_directory, sizes):
    builds = [
        populate_memory(ScaffoldBuild(temp_directory / str(size), size).set_up()) for size in sizes
    ]
    yield format_growth_table(
        "Memory", "sessions", sizes, _time_operations(builds, _MEMORY_OPERATIONS)
    )


def _time_operations(builds, operations):
    """Return median times. A median of three discards the run that fills a cache."""
    return {
        name: measure_medians(
            {build.size: partial(operation, build) for build in builds}, _ROUNDS
        ).values()
        for name, operation in operations.items()
    }


def _prepare_plan(source, build):
    for directory in ("plans", ".scaffold"):
        shutil.rmtree(build.root / directory, ignore_errors=True)
    return build.plan(source)


def _prepare_audit_fix(build):
    build.write_file(
        PROGRESS_PATH, re.sub(r".*RESUME HERE.*\n", "", build.read_file(PROGRESS_PATH))
    )
    return build.prepare_command(
        "audit", "--fix", expected_pattern=r"\+`>>> RESUME HERE.*Audit passed"
    )


def _prepare_amend(build):
    plan, path = json.loads(build.read_file("../plan.json")), f"more/amended{next(build.serial)}.py"
    step = {"action": "create", "path": path}
    gates = [{"command": f"sh check.sh {path}"}]
    plan["phases"].append({"title": f"Add {path}", "steps": [step], "gates": gates})
    build.write_file("../plan.json", json.dumps(plan))
    return build.prepare_command(
        "amend", "../plan.json", "--reason", "More", "--yes", expected_pattern=path
    )


def _prepare_add(build):
    path = f"more/added{next(build.serial)}.py"
    return build.prepare_command("add", path, "--action", "create", expected_pattern=path)


def _prepare_block(build):
    step = build.steps.pop()
    return build.prepare_command(
        "block", step.id, "--reason", "Needs a key", expected_pattern=re.escape(step.id)
    )


def _prepare_false_tick(build):
    step = build.steps[-1]
    pending_row, ticked_row = f"| {step.id} | [ ]", f"| {step.id} | [x]"
    build.write_file(PROGRESS_PATH, build.read_file(PROGRESS_PATH).replace(ticked_row, pending_row))
    build.session_start().measure_seconds()
    build.replace_in_file(PROGRESS_PATH, pending_row, ticked_row)
    return build.stop()._replace(expected_pattern=f'"block".*ticks {re.escape(step.id)}')


def _prepare_verify(build):
    return build.prepare_command("verify", expected_pattern=f"Gates +all {build.size} passed")


def _prepare_sealed_verify(build):
    return build.prepare_command(
        "verify", "--seal-from", "HEAD", expected_pattern=f"Gates +all {build.size} passed"
    )


def _prepare_reopen(build):
    step = build.steps[next(build.serial)]
    return build.prepare_command("reopen", step.id, expected_pattern=re.escape(step.id))


def _prepare_phase_end(build):
    *earlier_steps, last_step = build.implement_steps(STEPS_PER_PHASE)
    build.run_checked(SCAFFOLD, "done", *(step.id for step in earlier_steps))
    return build.prepare_command(
        "done", last_step.id, expected_pattern=rf"Proven: {re.escape(last_step.id)}\b"
    )


def _prepare_substitution(build):
    (step,) = build.implement_steps(1)
    actual_path = step.path.replace("module", "renamed")
    (build.root / step.path).rename(build.root / actual_path)
    return build.prepare_command(
        "done", step.id, "--as", actual_path, expected_pattern=rf"Proven: {re.escape(step.id)}\b"
    )


def _prepare_phase_selection(build):
    phase = len(build.phases) - next(build.serial) % 2
    return build.prepare_command(
        "next", "--phase", phase, expected_pattern=rf"package{phase}/module1\.py"
    )


def _prepare_graph_status(build):
    build.touch_step_file()
    return build.status()


_FINISHED_OPERATIONS = {
    "`verify`": _prepare_verify,
    "`verify --seal-from REF`": _prepare_sealed_verify,
    "`reopen`": _prepare_reopen,
}
_GRAPH_OPERATIONS = {
    "`done`, with the phase's findings": _prepare_phase_end,
    "`done --as PATH`": _prepare_substitution,
    "`status`, with phase dependencies": _prepare_graph_status,
    "`audit`, with phase dependencies": ScaffoldBuild.audit,
    "`next --phase N`": _prepare_phase_selection,
}
_PLAN_OPERATIONS = {
    "`plan`, markdown": partial(_prepare_plan, "../plan.md"),
    "`plan`, JSON": partial(_prepare_plan, "../plan.json"),
}
_BUILD_OPERATIONS = {
    "`status --plan NAME`": lambda build: build.status("--plan", "bench"),
    "`prompt`": lambda build: build.prepare_command(
        "prompt", expected_pattern=re.escape(build.current_step.path)
    ),
    "`gate`, one": lambda build: build.prepare_command(
        "gate", "1.1", expected_pattern="1 of 1 gates? passed"
    ),
    "`note`": lambda build: build.prepare_command(
        "note", f"Finding {next(build.serial)}", expected_pattern="Noted"
    ),
    "`audit --fix`": _prepare_audit_fix,
    "`doctor`": lambda build: build.prepare_command("doctor", expected_pattern="session-start"),
    "stop hook, on a false tick": _prepare_false_tick,
    "`amend`": _prepare_amend,
    "`add`": _prepare_add,
    "`block`": _prepare_block,
}


def _prepare_init(build):
    build.prepare_command("init", "--remove", expected_pattern="").measure_seconds()
    return build.prepare_command(
        "init", "--agent", "claude", expected_pattern=r"\.claude/settings\.json"
    )


_FIXED_SIZE_OPERATIONS = {
    "`--help`": lambda build: build.prepare_command("--help", expected_pattern="Usage: scaffold"),
    "`init`": _prepare_init,
    "`demo`": lambda build: build.prepare_command(
        "demo", expected_pattern="All of that really ran"
    ),
}


def populate_memory(build):
    """Add sessions, daily logs, decisions and open turns to `build`, in proportion to its size."""
    build.environment["SCAFFOLD_SESSION"] = "bench"
    build.prepare_command("memory", "init", expected_pattern="").measure_seconds()
    words = write_archive(build, build.size)
    build.question = f"why did the agent {words[0]} a {words[40]} for {words[900]}"
    messages = [" ".join(words[n * 12 : n * 12 + 12]) for n in range(build.size)]
    days = [date.today() - timedelta(n + 1) for n in range(build.size)]
    for day, text in zip(days, messages, strict=True):
        build.write_file(f"memory/daily-logs/{day}.md", f"# {day}\n\n## Summary\n\n{text}\n")
        build.append_text("memory/decisions.md", f"- [{day}] {text}\n")
    build.commit_all()
    build.prepare_command("session", "new", "Open talk", expected_pattern="").measure_seconds()
    (build.doc_path,) = build.root.glob("sessions/*/*/*_open-talk.md")
    turn = "{0}\n\n===\n\n**Agent:**\n\n{0}\n\n===\n\n**User:**\n\n"
    build.append_text(build.doc_path, "".join(map(turn.format, messages[: build.size // 2])))
    return build


def _prepare_session_go(build):
    message = f"Question {next(build.serial)}"
    build.append_text(build.doc_path, f"{message}\n")
    return build.prepare_command("session", "go", expected_pattern=message)


def _prepare_session_say(build):
    _prepare_session_go(build).measure_seconds()
    return build.prepare_command(
        "session", "say", f"Answer {next(build.serial)}", expected_pattern="open-talk"
    )


def _prepare_flush(build):
    number = next(build.serial)
    summary = f"## Summary\nPart {number} works.\n\n## Decisions\n- Keep {number} in cents\n"
    return build.prepare_command(
        "flush", "-", "--offline", stdin=summary, expected_pattern="decisions"
    )


_MEMORY_OPERATIONS = {
    "`boot`": lambda build: build.prepare_command("boot", expected_pattern="Where we left off"),
    "session-start hook, with memory": lambda build: build.session_start()._replace(
        expected_pattern="RULES"
    ),
    "`recall`": lambda build: build.prepare_command(
        "recall", build.question, expected_pattern="_talk-"
    ),
    "`session go`": _prepare_session_go,
    "`session say`": _prepare_session_say,
    "`flush`": _prepare_flush,
}
