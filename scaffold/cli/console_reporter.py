"""Progress of `run`, on stderr."""

import sys
import threading

from scaffold.cli.output import print_progress, prompt_yes_no
from scaffold.progress.gate_runner import GateRun
from scaffold.render.gates import format_gate_run_line
from scaffold.render.run import format_run_header
from scaffold.render.style import cyan, dim, indent_lines, red
from scaffold.runner.models import RunObserver, RunPreview, RunStopped


class ConsoleReporter(RunObserver):
    """Prints the run loop's events. In a parallel run, each line starts with its phase."""

    def __init__(self) -> None:
        self._last_activities: dict[str, str] = {}
        self._print_lock = threading.Lock()

    def on_start(self, preview: RunPreview) -> None:
        print_progress(f"{format_run_header(preview)}\n")

    def on_message(self, message: str, phase: str = "") -> None:
        with self._print_lock:
            print_progress(indent_lines(message, cyan(f"[{phase}] ")) if phase else message)

    def on_activity(self, activity: str, phase: str = "") -> None:
        if activity != self._last_activities.get(phase):
            self._last_activities[phase] = activity
            self.on_message(dim(f"  {activity}"), phase)

    def on_gate_finished(self, run: GateRun, phase: str = "") -> None:
        self.on_message(f"  {format_gate_run_line(run)}", phase)

    def on_phase_stopped(self, phase: str, stop: RunStopped) -> None:
        self.on_message(f"{red('Stopped.')} {stop.message}", phase)
        notify_terminal(stop.message)

    def confirm_next_phase(self, phase: str) -> bool:
        question = f"Go on to phase {phase}?"
        notify_terminal(question)
        return prompt_yes_no(question, non_interactive_fix="Leave out --step.")


def notify_terminal(message: str) -> None:
    """Raise a desktop notification (OSC 9) and ring the bell, if stderr is a terminal."""
    if sys.stderr.isatty():
        text = "".join(filter(str.isprintable, message))
        sys.stderr.write(f"\x1b]9;scaffold: {text}\x1b\\\a")
        sys.stderr.flush()
