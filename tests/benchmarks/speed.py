"""Times scaffold beside its peers, then each of its other features. Prints markdown tables.

make bench
make bench BENCH="gates mcp --steps 600"
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.comparison import compare_commands, compare_gates
from tests.benchmarks.environments import PEER_VERSIONS, install_scaffold
from tests.benchmarks.features import benchmark_build_commands, benchmark_memory_commands
from tests.benchmarks.mcp_tools import benchmark_mcp_tools
from tests.benchmarks.parallel import compare_parallel_runs

BENCHMARKS = {
    "peers": compare_commands,
    "gates": compare_gates,
    "parallel": compare_parallel_runs,
    "features": benchmark_build_commands,
    "memory": benchmark_memory_commands,
    "mcp": benchmark_mcp_tools,
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--steps", type=int, default=60, help="the small size; default 60")
    options = parser.parse_args()
    if unknown := set(options.parts) - BENCHMARKS.keys():
        parser.error(
            f"no part named {', '.join(sorted(unknown))}; choose from {', '.join(BENCHMARKS)}"
        )
    if options.steps < 60 or options.steps % 20:
        parser.error("--steps must be a multiple of 20, and at least 60")
    return options


def describe_environment():
    node = "no Node"
    if shutil.which("node"):
        node = f"Node {subprocess.check_output(['node', '--version'], text=True).strip()[1:]}"
    peers = ", ".join(f"{name} {version}" for name, version in PEER_VERSIONS.items())
    return (
        f"{platform.system()} on {os.cpu_count()} {platform.machine()} cores, load average "
        f"{os.getloadavg()[0]:.1f}; Python {platform.python_version()}, {node}.\nPeers: {peers}.\n"
    )


def main():
    options = parse_arguments()
    print(describe_environment(), flush=True)
    install_scaffold()
    for part in options.parts or BENCHMARKS:
        start_time = time.monotonic()
        with tempfile.TemporaryDirectory() as temp_directory:
            for table in BENCHMARKS[part](
                Path(temp_directory), (options.steps, options.steps * 10)
            ):
                print(table, flush=True)
        print(f"({part} took {time.monotonic() - start_time:.0f} s)\n", file=sys.stderr)


if __name__ == "__main__":
    main()
