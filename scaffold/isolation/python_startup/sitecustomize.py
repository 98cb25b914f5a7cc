"""Redirect editable installs from the original checkout to an isolated one.

The project's interpreter imports this at startup, through PYTHONPATH. It covers environments
outside the repository, which are not copied. SCAFFOLD_PATH_MAP holds pairs of lines: a source
root, then its target root.
"""

import os
import sys


def _remap_path(path: str) -> str:
    roots = os.environ.get("SCAFFOLD_PATH_MAP", "").splitlines()
    real_path = os.path.realpath(path)
    if not os.path.isabs(path) or _is_under(real_path, os.path.realpath(sys.base_prefix) + "/lib"):
        return path
    while roots:
        source, target, *roots = roots
        if _is_under(real_path, source) and not _is_under(real_path, target):
            path = real_path = target + real_path[len(source) :]
    return path


def _is_under(path: str, directory: str) -> bool:
    return (path + "/").startswith(directory + "/")


def _redirect_editable_installs() -> None:
    own_directory = os.path.dirname(__file__)
    sys.path[:] = [
        path if path.endswith("site-packages") else _remap_path(path)
        for path in sys.path
        if path != own_directory
    ]
    for name, module in list(sys.modules.items()):
        mapping: dict[str, str] = {}
        if name.startswith("__editable__"):  # The import hook of setuptools.
            mapping = getattr(module, "MAPPING", {})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_remap_path, paths)
        elif name == "editables.redirector":  # The import hook of hatchling and PDM.
            mapping = getattr(module.RedirectingFinder, "_redirections", {})
        mapping.update({package: _remap_path(path) for package, path in mapping.items()})


def _import_shadowed_module() -> None:
    """Run the interpreter's own `sitecustomize`, if it has one."""
    own_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = own_module


if __name__ == "sitecustomize":
    _redirect_editable_installs()
    _import_shadowed_module()
