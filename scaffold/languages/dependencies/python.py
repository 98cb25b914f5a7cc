"""Find Python imports that no manifest declares."""

import re
import sys
from collections.abc import Iterator

from scaffold.languages.dependencies.model import (
    UndeclaredImport,
    collect_path_stems,
    find_nearest_file,
)
from scaffold.languages.file_snapshot import FileSnapshot
from scaffold.languages.memoize import memoize_per_run
from scaffold.languages.python.source import parse_python_source

_MANIFEST_NAMES = ("requirements.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile")
_DEPENDENCY_FILE = re.compile(
    r"(^|/)([\w-]*requirements[^/]*(/[^/]*)?\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile"
    r"|environment[\w-]*\.ya?ml|pixi\.toml|tox\.ini)$"
)
_DEPENDENCY_TABLE = re.compile(rb"^\[project\]|dependencies|install_requires|\[packages\]", re.M)
# Comments, and the keys of prose, can name a package without declaring it.
_PROSE_LINE = re.compile(r"(^|\s)#.*|^(description|keywords)\b.*", re.MULTILINE)
# For a module whose name is not part of its distribution's, the distributions that install it.
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "Bio": "biopython",
    "git": "gitpython",
    "fitz": "pymupdf",
    "attr": "attrs",
    "Crypto": "pycryptodome",
    "MySQLdb": "mysqlclient",
    "bson": "pymongo|motor",
    "grpc": "grpcio",
    "google": "protobuf",
    "googleapiclient": "google-api-python-client",
    "rest_framework": "djangorestframework",
    "corsheaders": "django-cors-headers",
    "mpl_toolkits": "matplotlib",
    "botocore": "boto3",
    "starlette": "fastapi",
    "pydantic": "fastapi",
    **dict.fromkeys(("werkzeug", "jinja2", "click", "itsdangerous", "markupsafe"), "flask"),
}
# Installed with the tools, or in the standard library of another Python version.
_AMBIENT_MODULES = {"pytest", "setuptools", "pkg_resources", "pip", "annotationlib", "compression"}


def find_undeclared_imports(snapshot: FileSnapshot, path: str) -> Iterator[UndeclaredImport]:
    source = parse_python_source(snapshot.read_file(path))
    references = [
        reference._replace(module=module)
        for reference in (binding.reference for binding in (source.bindings if source else ()))
        if (module := reference.module.partition(".")[0]) and not reference.is_optional
        if module not in sys.stdlib_module_names and module not in _AMBIENT_MODULES
        if not module.startswith("_")
    ]
    manifest = find_nearest_file(snapshot, path, *_MANIFEST_NAMES)
    if not references or not manifest or b"# /// script" in snapshot.read_file(path):
        return
    if not manifest.endswith(".txt") and not _DEPENDENCY_TABLE.search(snapshot.read_file(manifest)):
        return
    for reference in references:
        if not _is_local_module(snapshot, reference.module) and not _is_declared(
            snapshot, reference.module
        ):
            yield UndeclaredImport(reference.module, reference.line, manifest)


def _is_local_module(snapshot: FileSnapshot, module: str) -> bool:
    """Return whether any project path has that name, since code may extend `sys.path`."""
    return module in collect_path_stems(snapshot.files) or module.endswith(("_pb2", "_pb2_grpc"))


@memoize_per_run(max_size=2)
def _read_declarations(snapshot: FileSnapshot) -> str:
    contents = map(snapshot.read_file, filter(_DEPENDENCY_FILE.search, snapshot.files))
    return _PROSE_LINE.sub("", b"\n".join(contents).decode(errors="replace"))


def _is_declared(snapshot: FileSnapshot, module: str) -> bool:
    text = _read_declarations(snapshot)
    names = "|".join(filter(None, (module.replace("_", "[-_.]?"), _DISTRIBUTIONS.get(module))))
    return bool(re.search(rf"(?<![a-z])(py|python)?({names})(py|python)?(?![a-z])", text, re.I))
