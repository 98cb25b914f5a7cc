"""Times `scaffold verify` on a 200-file build, in repositories of several sizes.

    python -m tests.benchmarks.verify [FILES...] [--keep DIRECTORY]

Files are about 100 lines long, half Python and half TypeScript, and import one another. The build
modifies 120, creates 40, deletes 20 and renames 20. Its one gate takes a millisecond.
"""

import argparse
import json
import os
import resource
import statistics
import tempfile
import time
from pathlib import Path

from tests.builds import make_phase
from tests.support import Project

RUNS = 5
FUNCTIONS_PER_FILE = 20
# Each file imports one of these modules, some of which the build modifies.
SHARED_MODULE_COUNT = 100
PYTHON_TEMPLATE = """
def f{k}(items, limit={n}):
    kept = [item * {k} for item in items if item < limit]
    return base_{n}(kept)

"""
TYPESCRIPT_TEMPLATE = """
export function f{k}(items: number[], limit = {n}): number {{
  const kept = items.filter((item) => item < limit).map((item) => item * {k});
  return base_{n}(kept);
}}
"""


def get_module_path(index, stem="m"):
    return (
        f"web/p{index // 50}/{stem}{index}.ts"
        if index % 2
        else f"app/p{index // 50}/{stem}{index}.py"
    )


def generate_source(index, function_count=FUNCTIONS_PER_FILE):
    imported_index = (index + 2) % SHARED_MODULE_COUNT
    if index % 2:
        import_line = (
            f"import {{ f0 as base_{index} }} from "
            f'"../p{imported_index // 50}/m{imported_index}";\n'
        )
    else:
        import_line = (
            f"from app.p{imported_index // 50}.m{imported_index} import f0 as base_{index}\n"
        )
    return import_line + "".join(
        (TYPESCRIPT_TEMPLATE if index % 2 else PYTHON_TEMPLATE).format(n=index, k=k)
        for k in range(function_count)
    )


def create_finished_build(root, size):
    project = Project(root)
    for n in range(size):
        project.write_file(get_module_path(n), generate_source(n))
    project.commit_all()
    modified, created = range(80, 200), range(size, size + 40)
    deleted, renamed = range(200, 220), range(220, 240)
    steps = [
        *(f"modify {get_module_path(n)}" for n in modified),
        *(f"create {get_module_path(n)}" for n in created),
        *(f"delete {get_module_path(n)}" for n in deleted),
        *(f"rename {get_module_path(n)} {get_module_path(n, 'moved')}" for n in renamed),
    ]
    plan = {
        "title": "Large",
        "phases": [make_phase(*steps, gates=[f"test -s {get_module_path(size)}"])],
    }
    project.run_scaffold(
        "plan", str(project.write_file("../plan.json", json.dumps(plan))), "--no-detect"
    )
    project.commit_all("plan")
    for n in (*modified, *created):
        project.write_file(get_module_path(n), generate_source(n, FUNCTIONS_PER_FILE + 1))
    for n in deleted:
        (root / get_module_path(n)).unlink()
    for n in renamed:
        (root / get_module_path(n)).rename(root / get_module_path(n, "moved"))
    project.run_scaffold("done", "--phase", "1")
    project.commit_all()
    return project


def time_verify(project):
    def read_cpu_time():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_time, start_cpu_time = time.perf_counter(), read_cpu_time()
    project.run_scaffold("verify")
    return time.perf_counter() - start_time, read_cpu_time() - start_cpu_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_250, 5_000, 20_000])
    parser.add_argument("--keep", type=Path, help="Leave the repositories here, for profiling.")
    options = parser.parse_args()
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
    with tempfile.TemporaryDirectory() as directory:
        for size in options.sizes:
            project = create_finished_build((options.keep or Path(directory)) / str(size), size)
            wall, cpu = map(
                statistics.median, zip(*(time_verify(project) for _ in range(RUNS)), strict=True)
            )
            print(f"{size:>7,} files  {wall:.2f} s  ({cpu:.2f} s of processor time)")


if __name__ == "__main__":
    main()
