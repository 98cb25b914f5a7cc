import os
import re
import shutil
import sys

import pytest

from tests.builds import PlannedProject
from tests.support import REPOSITORY_ROOT

NODE_MODULES = REPOSITORY_ROOT / ".agents-bin/node_modules"
needs_tsc = pytest.mark.skipif(
    not (NODE_MODULES / "typescript").exists(), reason="run `make agents` to install tsc"
)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("python-billing", "verified in part"),
        pytest.param("typescript-slugs", "verified", marks=needs_tsc),
    ],
)
def test_an_example_is_built_with_only_next_and_done(tmp_path, name, verdict):
    example = REPOSITORY_ROOT / "examples" / name
    root = shutil.copytree(example / "before", tmp_path / name)
    shutil.copy(example / "plan.md", root)
    if (root / "package.json").exists():
        (root / "node_modules/.bin").mkdir(parents=True)
        (root / "node_modules/.bin/tsc").symlink_to(NODE_MODULES / "typescript/bin/tsc")
    project = PlannedProject(root)
    project.run_scaffold("plan", "plan.md")

    while step := project.run_json("next")["step"]:
        if removed_path := step["path"] if step["action"] == "delete" else step["source"]:
            (root / removed_path).unlink()
        if step["action"] != "delete":
            project.write_file(step["path"], (example / "after" / step["path"]).read_text())
        project.run_scaffold("done")

    assert project.run_json("verify")["verdict"] == verdict


def test_demo_detects_false_completion_and_keeps_its_directory(project, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(project.root))
    output = project.run_scaffold("demo").stdout
    assert (
        output.index("Not verified")
        < output.index("dead-import")
        < output.index("Verified in part")
    )
    rejection = output[output.index("Not verified") : output.index("Verified in part")]
    assert re.search(r"error +tests/test_invoice.py:\d+ +original-test-fails", rejection)
    assert re.search(r"was: .*\$6\.00.*\n +now: .*\$3\.50", rejection)
    assert re.search(r"✓ Steps +all 9 done or dropped", rejection)
    (demo_directory,) = project.root.glob("scaffold-demo-*")
    assert str(demo_directory) in output
    project.run_scaffold("verify", cwd=demo_directory.name)


def test_wheel_contains_demo_data(project, monkeypatch):
    build_script = "import hatchling.build, sys; hatchling.build.build_wheel(sys.argv[1])"
    completed = project.run_command(
        sys.executable, "-c", build_script, str(project.root), cwd=REPOSITORY_ROOT
    )
    assert completed.returncode == 0, completed.stderr
    (wheel,) = project.root.glob("*.whl")
    shutil.unpack_archive(wheel, project.root / "site", "zip")
    monkeypatch.setenv("PYTHONPATH", str(project.root / "site"), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(project.root))
    assert (
        str(project.root / "site/scaffold/demo/data/plan.md")
        == project.run_command(
            sys.executable,
            "-c",
            "from scaffold.demo.scenario import _DATA_DIRECTORY; "
            "print(_DATA_DIRECTORY / 'plan.md', end='')",
        ).stdout
    )
    project.run_scaffold("demo")
