"""Learn which test files call each Python function, so that a pytest gate can run those first.

The selection reaches pytest through PYTEST_ADDOPTS, so the gate's command is unchanged.
"""

import ast
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from scaffold.isolation.sandbox import Sandbox
from scaffold.languages.discovery import is_collected_test_file
from scaffold.languages.early_returns import Insertion
from scaffold.languages.file_types import is_python_path
from scaffold.languages.python.early_returns import insert_python_statement
from scaffold.languages.syntax import parse_python
from scaffold.verify.mutation.mutants import Mutant, insert_code

_TRACE_FILE_NAME = "calls.log"
_TRACE_FUNCTION = """def _scaffold_trace(index, seen=set(), os=__import__("os")):
    line = "%d %s\\n" % (index, os.environ.get("PYTEST_CURRENT_TEST", ""))
    if line not in seen:
        seen.add(line)
        descriptor = os.open({path!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, os.fsencode(line))
        os.close(descriptor)
"""
_MAX_OPTIONS_LENGTH = 100_000  # Linux limits an environment variable to 128 KB.

# The test files that call each traced mutant, most frequent caller first.
CallingFiles = dict[Mutant, list[str]]


def insert_call_tracing(sandbox: Sandbox, mutants: Sequence[Mutant]) -> None:
    trace_file = sandbox.repository_root.with_name(_TRACE_FILE_NAME)
    trace_file.write_bytes(b"")
    insertions_by_path = defaultdict(list)
    for index, mutant in enumerate(mutants):
        if mutant.node and is_python_path(mutant.change.path):
            insertion = insert_python_statement(mutant.node, f"_scaffold_trace({index})")
            insertions_by_path[mutant.change.path].append(insertion)
    for path, insertions in insertions_by_path.items():
        index = _find_first_code_index((sandbox.real_root / path).read_bytes())
        definition = Insertion(index, _TRACE_FUNCTION.format(path=str(trace_file)))
        insert_code(sandbox, path, [definition, *insertions])


def read_calling_files(sandbox: Sandbox, mutants: Sequence[Mutant]) -> CallingFiles:
    """Return the callers of `mutants`. A call outside any test has an empty path."""
    counts: defaultdict[Mutant, Counter[str]] = defaultdict(Counter)
    trace = sandbox.repository_root.with_name(_TRACE_FILE_NAME).read_text(errors="replace")
    for line in trace.split("\n")[:-1]:
        index, _, test_id = line.partition(" ")
        if index.isdecimal() and int(index) < len(mutants):
            counts[mutants[int(index)]][test_id.partition("::")[0]] += 1
    return {
        mutant: [path for path, _ in counts[mutant].most_common()]
        for mutant in mutants
        if mutant.node and is_python_path(mutant.change.path)
    }


def build_pytest_options(sandbox: Sandbox, selected_files: Collection[str] = ()) -> str:
    """Return options that stop at the first failure, and ignore all but `selected_files` if any."""
    suffixes = tuple(f"/{path}" for path in selected_files)
    options = " ".join(
        shlex.quote(f"--ignore={sandbox.repository_root}/{path}")
        for path in (sandbox.files if selected_files else ())
        if is_python_path(path) and is_collected_test_file(path)
        if not f"/{path}".endswith(suffixes)
    )
    return f"-x {options}" if len(options) < _MAX_OPTIONS_LENGTH else "-x"


def _find_first_code_index(source: bytes) -> int:
    """Return the index of the first line after the docstring and `__future__` imports."""
    module, line_count = parse_python(source), 0
    for position, node in enumerate(module.body if module else ()):
        is_docstring = not position and isinstance(getattr(node, "value", None), ast.Constant)
        if not is_docstring and getattr(node, "module", None) != "__future__":
            break
        line_count = node.end_lineno or 0
    lines = source.decode("utf-8-sig", "surrogateescape").split("\n")
    return sum(len(line) + 1 for line in lines[:line_count])
