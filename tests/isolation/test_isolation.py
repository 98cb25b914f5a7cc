import os
import subprocess
import sys

import pytest

from scaffold.isolation.provision import provision_checkout
from scaffold.isolation.sandbox import create_sandbox

PRINT_ORIGIN = "import shop; print(shop.__file__)"
SETUPTOOLS_FINDER = """import sys
from importlib.util import spec_from_file_location
MAPPING = {{"shop": {package!r}}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


def add_worktree(project, path):
    project.commit_all()
    project.run_git("worktree", "add", "-q", "--detach", str(path))
    return path.resolve()


def run_python(environment, overrides, code):
    command = [environment / "bin/python", "-c", code]
    return subprocess.check_output(command, env=os.environ | overrides, cwd="/", text=True).strip()


@pytest.mark.parametrize("style", ["pth", "finder"])
@pytest.mark.parametrize("location", [".venv", "../external"])
@pytest.mark.parametrize("worktree_path", ["../worker", ".scaffold/.local/worker"])
def test_an_editable_install_imports_from_the_worktree(project, style, location, worktree_path):
    project.write_file(".gitignore", ".venv/\n.scaffold/\n")
    project.write_file("src/shop/__init__.py", "")
    environment = (project.root / location).resolve()
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (site,) = environment.glob("lib/*/site-packages")
    finder = SETUPTOOLS_FINDER.format(package=f"{project.root}/src/shop")
    (site / "__editable___shop_finder.py").write_text(finder)
    line = f"{project.root}/src" if style == "pth" else "import __editable___shop_finder"
    (site / "shop.pth").write_text(f"{line}\n")
    worktree = add_worktree(project, project.root / worktree_path)
    overrides = provision_checkout(project.root, worktree)
    expected = f"{worktree}/src/shop/__init__.py"
    assert run_python(environment, overrides, PRINT_ORIGIN) == expected
    if location == ".venv":
        assert run_python(worktree / ".venv", {}, PRINT_ORIGIN) == expected
    assert run_python(environment, {}, PRINT_ORIGIN) == f"{project.root}/src/shop/__init__.py"


def test_provisioning_redirects_workspace_links_and_variables(project, monkeypatch):
    project.write_file(".gitignore", "node_modules/\n.env\n")
    project.write_file("packages/a/index.js", "")
    project.write_file(".env", "A=1\n")
    project.write_file("packages/a/node_modules/.bin/tool", f"NODE_PATH={project.root}/lib\n")
    project.write_file("node_modules/dep/index.js", "")
    (project.root / "node_modules/absolute").symlink_to(project.root / "packages/a")
    (project.root / "node_modules/relative").symlink_to("../packages/a")
    monkeypatch.setenv("NODE_PATH", f"/other:{project.root}/lib:{project.root}-sibling")
    worktree = add_worktree(project, project.root.parent / "worker")
    overrides = provision_checkout(project.root, worktree, [".env"])
    assert overrides["NODE_PATH"] == f"/other:{worktree}/lib:{project.root}-sibling"
    for name in ("absolute", "relative"):
        assert (worktree / "node_modules" / name).resolve() == worktree / "packages/a"
    launcher = worktree / "packages/a/node_modules/.bin/tool"
    assert launcher.read_text() == f"NODE_PATH={worktree}/lib\n"
    (worktree / ".env").write_text("edited")
    assert provision_checkout(project.root, worktree, [".env"]) == overrides
    assert (worktree / ".env").read_text() == "edited"


def test_writes_in_a_sandbox_reach_no_real_file(project):
    project.write_file(".gitignore", "node_modules\n")
    for path in ("../shared/engine/engine.wasm", "../data/rows.csv", "../settings.ini"):
        project.write_file(path, "real")
    links = {"node_modules": "../shared", "data": "../data", "settings": "../settings.ini"}
    for name, destination in (links | {"parent": "..", "dangling": "../missing"}).items():
        (project.root / name).symlink_to(destination)
    (project.root / "../data/cycle").symlink_to(project.root.parent / "data")
    paths = ("node_modules/engine/engine.wasm", "data/rows.csv", "data/cycle/rows.csv", "settings")
    with create_sandbox(project.root) as sandbox:
        assert {(sandbox.root / path).read_text() for path in paths} == {"real"}
        for path in (*paths, "dangling"):
            (sandbox.root / path).write_text("changed")
        assert sorted(sandbox.omitted_paths) == ["dangling", "parent"]
        sandbox.reset()
        assert (sandbox.root / "data/rows.csv").read_text() == "real"
    assert {project.read_file(path) for path in paths} == {"real"}
    assert not (project.root.parent / "missing").exists()


def test_a_restored_file_is_smudged(project):
    project.run_git("config", "filter.case.clean", "tr A-Z a-z")
    project.run_git("config", "filter.case.smudge", "tr a-z A-Z")
    project.write_file(".gitattributes", "data/*.txt filter=case eol=crlf\n")
    project.write_file("data/name.txt", "OLD\r\n")
    project.commit_all()
    project.write_file("data/name.txt", "NEW\r\n")
    with create_sandbox(project.root) as sandbox:
        sandbox.restore_file("data/name.txt", b"old\n")
        assert (sandbox.root / "data/name.txt").read_bytes() == b"OLD\r\n"
