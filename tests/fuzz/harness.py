"""Runs a target under atheris, which is not a dependency: `pip install atheris` first.

    python -m tests.fuzz.documents -max_total_time=180

Arguments go to libFuzzer. An input that fails, or takes over five seconds, is saved to a file.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

MARKDOWN_TOKENS = [
    "```",
    "~~~",
    "<!--",
    "-->",
    "\r\n",
    "\r",
    "\n\n",
    "\n## ",
    "\n- ",
    "\n> ",
    "\ufeff",
]


def instrument_imports():
    return atheris.instrument_imports(include=["scaffold", "gates", "mistletoe"])


def run_fuzzer(target, seeds, tokens=()):
    """Fuzz `target`, which takes text and may raise only ScaffoldError."""
    from scaffold.core.errors import ScaffoldError

    def run_input(content):
        with suppress(ScaffoldError):
            target(content.decode(errors="ignore"))

    with tempfile.TemporaryDirectory() as directory:
        corpus, dictionary = Path(directory, "corpus"), Path(directory, "dictionary")
        corpus.mkdir()
        for number, seed in enumerate(seeds):
            (corpus / str(number)).write_bytes(seed.encode())
        escaped = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in tokens)
        dictionary.write_text("".join(f'"{token}"\n' for token in escaped))
        options = ["-timeout=5", "-max_len=3000", f"-dict={dictionary}", str(corpus)]
        atheris.Setup([sys.argv[0], *options, *sys.argv[1:]], run_input)
        atheris.Fuzz()
