"""Find Go imports that `go.mod` does not require."""

import re
from collections.abc import Iterator

from scaffold.languages.dependencies.model import UndeclaredImport, find_nearest_file
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.syntax import get_field_text, get_node_line, parse_source_file

_MODULE_PATH = re.compile(r"^\s*(?:(?:module|require)\s+)?\"?([\w-]+\.[\w./~-]+)", re.MULTILINE)


def find_undeclared_imports(snapshot: FileSnapshot, path: str) -> Iterator[UndeclaredImport]:
    source = snapshot.read_file(path)
    manifest = find_nearest_file(snapshot, path, "go.mod")
    if not manifest or b"//go:build ignore" in source:
        return
    manifests = [manifest]
    if find_nearest_file(snapshot, path, "go.work"):
        manifests = [file for file in snapshot.files if file.endswith("go.mod")]
    text = b"\n".join(map(snapshot.read_file, manifests)).decode(errors="replace")
    prefixes = tuple(f"{module}/" for module in _MODULE_PATH.findall(text))
    for node in parse_source_file(path, source).find_all(kind="import_spec"):
        package = get_field_text(node, "path").strip('"`')
        is_standard = "." not in package.partition("/")[0]
        if not is_standard and not f"{package}/".startswith(prefixes):
            yield UndeclaredImport(package, get_node_line(node), manifest)
