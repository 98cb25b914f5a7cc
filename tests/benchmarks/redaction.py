"""List what redaction would remove from the markdown files of git repositories.

Usage: python -m tests.benchmarks.redaction GIT_DIRECTORY...
"""

import subprocess
import sys
import tarfile
import time
from io import BytesIO

from scaffold.core.secrets import find_secrets


def iter_markdown_files(repository):
    command = ["git", "-C", repository, "archive", "HEAD", "*.md"]
    archive_bytes = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=BytesIO(archive_bytes)) as archive:
        for member in archive:
            if member.isfile():
                yield member.name, archive.extractfile(member).read().decode(errors="replace")


def main():
    for repository in sys.argv[1:]:
        files = list(iter_markdown_files(repository))
        start_time = time.process_time()
        spans = [(path, text, span) for path, text in files for span in find_secrets(text)]
        cpu_seconds = time.process_time() - start_time
        line_count = sum(text.count("\n") for _, text in files)
        print(f"{repository}: {len(spans)} spans in {line_count} lines, {cpu_seconds:.2f} s")
        for path, text, span in spans:
            label = text[max(span.start - 30, 0) : span.start]
            print(f"  {path}: {label!r} {text[span.start : span.end][:12]!r}")


if __name__ == "__main__":
    main()
