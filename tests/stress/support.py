"""Run the real entry point in a forked process, which avoids each command's startup time."""

import os
import pkgutil
import signal
import sys
import tempfile
import traceback
from functools import cache
from importlib import import_module
from typing import NamedTuple

from gates.process import watchdog
from scaffold.__main__ import main

_PRELOADED_PACKAGES = (
    "audit",
    "cli",
    "documents",
    "memory",
    "plan",
    "planning",
    "progress",
    "render",
    "status",
    "storage",
)
_WRITE_AUDIT_EVENTS = ("os.rename", "os.link", "os.remove", "os.chmod")


class ForkResult(NamedTuple):
    exit_code: int  # Negative after a signal.
    output: str


class ForkedCommand:
    """`prepare` runs in the child, before the command."""

    def __init__(self, root, *arguments, prepare=lambda: None):
        _preload_packages()
        self._output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._pid = os.fork()
        if not self._pid:
            try:
                os._exit(self._run_main(root, arguments, prepare))
            finally:
                traceback.print_exc()
                os._exit(70)

    def wait(self):
        exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        with self._output as output:
            output.seek(0)
            return ForkResult(exit_code, output.read())

    def _run_main(self, root, arguments, prepare):
        os.chdir(root)
        sys.argv = ["scaffold", *arguments]
        sys.stdout = sys.stderr = self._output
        self._output.reconfigure(line_buffering=True)
        watchdog._start_watchdog.cache_clear()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(120)
        prepare()
        try:
            main()
        except SystemExit as system_exit:
            return system_exit.code or 0
        return 0


def run_forked(root, *arguments, expected_status=(0,), **options):
    result = ForkedCommand(root, *arguments, **options).wait()
    assert expected_status is None or result.exit_code in expected_status, (arguments, *result)
    return result


def install_write_hook(action):
    """Calls `action` before this process opens a file to write, or moves or removes one."""

    def handle_audit_event(event, details):
        if event in _WRITE_AUDIT_EVENTS or (event == "open" and details[2] & os.O_WRONLY):
            action()

    sys.addaudithook(handle_audit_event)


def schedule_kill(write_index, call_delay):
    """Send SIGKILL to this process `call_delay` calls after write number `write_index` begins."""
    writes, calls = iter(range(write_index)), iter(range(call_delay))

    def count_down(*_):
        if next(calls, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)

    install_write_hook(lambda: next(writes, None) is None and sys.setprofile(count_down))


@cache
def _preload_packages():
    for name in _PRELOADED_PACKAGES:
        package = import_module(f"scaffold.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
