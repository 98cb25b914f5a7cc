"""Compare the speed of scaffold with that of its peers."""

import statistics
from functools import partial

from tests.benchmarks.environments import ensure_peer_installed
from tests.benchmarks.peers import BashLoop, Gsd, OpenSpec, PlanAuditor, Prysk
from tests.benchmarks.timing import format_benchmark_table, format_duration, measure_medians
from tests.benchmarks.workload import STEPS_PER_PHASE, ScaffoldBuild

_PEERS = (PlanAuditor, Gsd, OpenSpec)
_OPERATIONS = {
    "status": "status",
    "next": "next",
    "session_start": "session-start hook",
    "stop": "stop hook",
    "audit": "audit",
    "record": "record a step",  # Last, because it advances the build.
}
_ROUNDS = 5
_GATE_ROUNDS = 3
_NOT_INSTALLED = "not installed"


def compare_commands(temp_directory, sizes):
    if ensure_peer_installed(Gsd.package):
        for size in reversed(sizes):
            yield _build_cycle_table(temp_directory / f"cycle-{size}", size)
    for size in sizes:
        directory = temp_directory / str(size)
        scaffold_build = ScaffoldBuild(directory / "scaffold", size).set_up()
        peers = _set_up_peers(_PEERS, directory, size)
        for build in (scaffold_build, *peers.values()):
            build.advance(size // 2)
        yield _build_comparison_table(f"{size:,} steps, halfway", scaffold_build, peers)


def _build_cycle_table(directory, size):
    """Time what an agent does for each step of one phase, halfway through the build."""
    scaffold_build = ScaffoldBuild(directory / "scaffold", size).set_up()
    gsd_build = Gsd(directory / Gsd.name, size).set_up()
    builds = (scaffold_build, gsd_build)
    for build in builds:
        build.advance(size // 2 // STEPS_PER_PHASE * STEPS_PER_PHASE)
    samples = {build: [] for build in builds}
    for _ in range(STEPS_PER_PHASE - 1):
        for build in builds:
            samples[build].append(_time_step(build))
    rows = {
        label: [statistics.median(sample[label] for sample in samples[build]) for build in builds]
        for label in samples[scaffold_build][0]
    }
    rows["`done` that ends a phase (one run)"] = [
        build.record().measure_seconds() for build in builds
    ]
    return format_benchmark_table(
        f"The edit, `done`, `next` cycle at {size:,} steps",
        ("Operation", "scaffold", Gsd.name, f"÷ {Gsd.name}"),
        [
            (label, format_duration(own), format_duration(peer), f"{own / peer:.2f}")
            for label, (own, peer) in rows.items()
        ],
    )


def _time_step(build):
    done_seconds = build.record().measure_seconds()  # `record` first writes the step's file.
    next_seconds = build.next().measure_seconds()
    audit_seconds = build.audit().measure_seconds()
    build.edit_by_hand()
    return {
        "**The cycle: `done`, then `next`**": done_seconds + next_seconds,
        "`done` on a step that ends no phase": done_seconds,
        "`next` after `done`": next_seconds,
        "`audit`": audit_seconds,
        "`next` after a hand edit": build.next().measure_seconds(),
    }


def _set_up_peers(peer_classes, directory, size):
    installed = (
        peer_class for peer_class in peer_classes if ensure_peer_installed(peer_class.package)
    )
    return {
        peer_class.name: peer_class(directory / peer_class.name, size).set_up()
        for peer_class in installed
    }


def _build_comparison_table(title, scaffold_build, peers):
    changes = {
        "After a file is saved": scaffold_build.touch_step_file,
        "After a hand edit": scaffold_build.edit_by_hand,
    }
    scaffold_columns = ["scaffold", *changes]
    rows = []
    for operation, label in _OPERATIONS.items():
        trials = {"scaffold": getattr(scaffold_build, operation)}
        for column, change in changes.items():
            trials[column] = partial(_prepare_after_change, change, trials["scaffold"])
        peer_trials = {
            name: getattr(p, operation) for name, p in peers.items() if hasattr(p, operation)
        }
        times = measure_medians(trials | peer_trials, _ROUNDS)
        fastest = min((times[name] for name in peer_trials), default=None)
        cells = [format_duration(times[name]) for name in scaffold_columns]
        cells += [_format_peer_cell(peer, operation, times) for peer in _PEERS]
        rows.append((label, *cells, f"{times['scaffold'] / fastest:.2f}" if fastest else "–"))
    scaffold_build.require_working_hooks()
    return format_benchmark_table(
        title, ("Operation", *scaffold_columns, *(p.name for p in _PEERS), "÷ fastest peer"), rows
    )


def _prepare_after_change(change, operation):
    change()
    return operation()


def _format_peer_cell(peer, operation, times):
    if not hasattr(peer, operation):
        return "has none"
    return format_duration(times[peer.name]) if peer.name in times else _NOT_INSTALLED


def compare_gates(temp_directory, sizes):
    columns = ("scaffold", "Bash loop", Prysk.name, PlanAuditor.name)
    rows = []
    for size in sizes:
        times = _time_gates(temp_directory / str(size), size)
        cells = (
            format_duration(times[name]) if name in times else _NOT_INSTALLED for name in columns
        )
        rows.append((f"{size:,}", *cells, f"{times['scaffold'] / times['Bash loop']:.2f}"))
    yield format_benchmark_table("Trivial gates", ("Gates", *columns, "÷ bash loop"), rows)


def _time_gates(directory, size):
    scaffold_build = ScaffoldBuild(directory / "scaffold", size).set_up()
    scaffold_build.implement_steps(size)
    builds = {"scaffold": scaffold_build, "Bash loop": BashLoop(directory / "loop", size)}
    builds |= _set_up_peers((Prysk, PlanAuditor), directory, size)
    trials = {name: build.gates for name, build in builds.items()}
    # Once only, since it takes longer than all the other runs together.
    slow = {name: trials.pop(name) for name in (PlanAuditor.name,) if name in trials}
    return measure_medians(trials, _GATE_ROUNDS) | measure_medians(slow, 1)
