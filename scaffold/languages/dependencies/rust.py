"""Find the crates that a Rust file uses and `Cargo.toml` does not declare."""

import re
from collections.abc import Iterator

from scaffold.languages.dependencies.model import (
    UndeclaredImport,
    collect_path_stems,
    find_nearest_file,
)
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.syntax import get_node_line, parse_source_file

_BUILT_IN_ROOT = re.compile(
    r"std|core|alloc|proc_macro|test|crate|self|super|clippy|rustfmt|diagnostic"
    r"|[iuf](\d+|size)|str|char|bool"
)
_PATH_ROOT = re.compile(r"[a-z][a-z\d_]*(?=::[\w{*])")


def find_undeclared_imports(snapshot: FileSnapshot, path: str) -> Iterator[UndeclaredImport]:
    if not (manifest := find_nearest_file(snapshot, path, "Cargo.toml")):
        return
    manifest_text = re.sub("#.*", "", snapshot.read_file(manifest).decode(errors="replace"))
    declared_words = set(re.findall(r"\w+", manifest_text.replace("-", "_")))
    root = parse_source_file(path, snapshot.read_file(path))
    imports = root.find_all(kind="use_declaration")
    import_text = "\n".join(node.text() for node in imports)
    # A glob import from another module may bring any module name into scope.
    has_glob = re.search(r"(?<!super)::\*", import_text) or re.search(
        r"^use super::\*", root.text(), re.MULTILINE
    )
    for node in imports if has_glob else imports + root.find_all(kind="scoped_identifier"):
        match = _PATH_ROOT.match(re.sub(r"^(pub\S* )?use ", "", node.text()))
        if not match or _BUILT_IN_ROOT.fullmatch(crate := match[0]) or crate in declared_words:
            continue
        is_in_scope = re.search(rf"(::|[{{,]\s*|as |use (?=\w+;)){crate}\b", import_text)
        is_module = crate in collect_path_stems(snapshot.files) or re.search(
            rf"\bmod {crate}\b", root.text()
        )
        is_prefixed = any(word.endswith(f"_{crate}") for word in declared_words)
        if not (is_in_scope or is_module or is_prefixed):
            yield UndeclaredImport(crate, get_node_line(node), manifest)
