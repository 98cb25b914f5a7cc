"""Install scaffold and each peer into its own environment under `.bench/`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import REPOSITORY_ROOT

BENCH_DIRECTORY = REPOSITORY_ROOT / ".bench"
PYPI_PEERS = {"plan-auditor": "2.6.3", "prysk": "0.20.0"}
NPM_PEERS = {
    "@fission-ai/openspec": "1.13.2",
    "get-shit-done-cc": "1.42.3",
    "ralph-tui": "0.11.0",
    "bun": "1.5.0",
}
PEER_VERSIONS = PYPI_PEERS | NPM_PEERS
SCAFFOLD_BIN = BENCH_DIRECTORY / "scaffold/bin"
SCAFFOLD = SCAFFOLD_BIN / "scaffold"
_PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--compile")
# GSD's optional dependencies are agent programs, which nothing here runs.
_OMITS_OPTIONAL = ("get-shit-done-cc",)
_NPM_OPTIONS = ("--ignore-scripts", "--no-package-lock", "--no-audit")


def get_install_directory(package):
    return BENCH_DIRECTORY / f"{Path(package).name}-{PEER_VERSIONS[package]}"


def install_scaffold():
    """Build and install a new wheel, so that the working tree is what is measured."""
    with tempfile.TemporaryDirectory() as temp_directory:
        _run_command(
            sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", temp_directory
        )
        (wheel,) = Path(temp_directory).glob("*.whl")
        python = _ensure_virtualenv(SCAFFOLD_BIN.parent)
        _run_command(python, "-m", "pip", "uninstall", "--yes", "build-scaffold")
        _run_command(python, *_PIP_INSTALL, "-c", "constraints.txt", wheel)


def ensure_peer_installed(package):
    """Install `package` if necessary. On failure, print the error and return False."""
    directory, version = get_install_directory(package), PEER_VERSIONS[package]
    if (directory / ".installed").exists():
        return True
    try:
        if package in PYPI_PEERS:
            _run_command(
                _ensure_virtualenv(directory),
                *_PIP_INSTALL,
                "--only-binary=:all:",
                f"{package}=={version}",
            )
        else:
            options = (*_NPM_OPTIONS, *["--omit=optional"] * (package in _OMITS_OPTIONAL))
            _run_command("npm", "install", "--prefix", directory, *options, f"{package}@{version}")
    except OSError as error:
        print(f"{package} {version} could not be installed: {error}", file=sys.stderr)
        return False
    (directory / ".installed").touch()
    return True


def _ensure_virtualenv(directory):
    python = directory / "bin/python"
    if not python.exists():
        _run_command(sys.executable, "-m", "venv", directory)
    return python


def _run_command(*command):
    process = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True)
    if process.returncode:
        raise OSError(f"`{' '.join(map(str, command))}` failed:\n{process.stderr[-2000:]}")
