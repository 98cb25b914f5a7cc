"""Determine whether a Rust file is part of its crate."""

import re
from collections.abc import Iterable

from scaffold.languages.dependencies.model import find_nearest_file
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.file_types import get_directory, get_file_name, get_file_stem, join_path

# Cargo finds these targets by their path in the crate.
_CRATE_ROOT = re.compile(r"src/(lib|main)\.rs|src/bin/([^/]+|[^/]+/main)\.rs")
_CUSTOM_ROOT = re.compile(rb"path\s*=\s*.src/(?!lib\.rs|main\.rs|bin/)")
_COMMENT = re.compile(rb"//.*|/\*(?s:.*?)\*/")


def is_module_undeclared(snapshot: FileSnapshot, path: str) -> bool:
    """Return whether `path` is under a crate's `src`, and no `mod` item includes it."""
    if not (manifest := find_nearest_file(snapshot, path, "Cargo.toml")):
        return False
    crate_directory = get_directory(manifest)
    crate_path = path.removeprefix(crate_directory).lstrip("/")
    if not crate_path.startswith("src/") or _CRATE_ROOT.fullmatch(crate_path):
        return False
    module = get_directory(path) if get_file_name(path) == "mod.rs" else path.removesuffix(".rs")
    directory = get_directory(module)
    parents = snapshot.files & {
        f"{directory}.rs",
        *(f"{directory}/{name}.rs" for name in ("mod", "lib", "main")),
    }
    name = re.escape(get_file_stem(module)).encode()
    declaration = re.compile(
        rb"\bmod\s+(r#)?%b\s*;|\bautomod::|![({]\s*(\w+,\s*)*%b\s*[,)}]" % (name, name)
    )

    def has_declaration(files: Iterable[str]) -> bool:
        return any(
            declaration.search(_COMMENT.sub(b"", snapshot.read_file(file))) for file in files
        )

    if has_declaration(parents):
        return False
    source_directory = join_path(crate_directory, "src/")
    sources = [file for file in snapshot.files if file.startswith(source_directory)]
    # Under an inline `mod` block or a custom crate root, the parent may be any file.
    if (not parents or _CUSTOM_ROOT.search(snapshot.read_file(manifest))) and has_declaration(
        sources
    ):
        return False
    # `#[path]`, `include!` and a target in the manifest name the file in a string.
    mention = re.compile(rb'["/]%b"' % re.escape(path.removeprefix(f"{directory}/")).encode())
    return not any(mention.search(snapshot.read_file(file)) for file in (manifest, *sources))
