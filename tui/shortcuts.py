"""The dashboard's keyboard shortcuts: the source of the bindings, help and command palette."""

from typing import NamedTuple

from textual.binding import Binding, BindingType


class Shortcut(NamedTuple):
    key: str
    action: str
    description: str
    footer_label: str = ""


SHORTCUT_GROUPS = {
    "Act": (
        Shortcut("r", "run_gates", "Run the selection's gates", "Run"),
        Shortcut("R", "run_phase", "Run the phase's gates"),
        Shortcut("x", "cancel", "Cancel what is running", "Cancel"),
        Shortcut("d", "record", "Record the step or phase", "Record"),
        Shortcut("b", "block", "Block the step"),
        Shortcut("o", "reopen", "Reopen the step"),
        Shortcut("c", "copy_prompt", "Copy the phase's prompt", "Prompt"),
        Shortcut("e", "edit", "Open in $EDITOR"),
    ),
    "Check": (
        Shortcut("a", "audit", "Audit the four files"),
        Shortcut("f", "fix", "Fix the marker and copies"),
        Shortcut("v", "verify", "Verify the build", "Verify"),
        Shortcut("s", "sign_off", "Sign off a manual gate"),
        Shortcut("A", "approve", "Review and approve changes"),
    ),
    "Find": (
        Shortcut("m", "go_to_marker", "Go to the resume marker"),
        Shortcut("/", "search", "Search steps and gates", "Search"),
        Shortcut("p", "app.pick", "Choose another build"),
        Shortcut("M", "app.recall", "Recall from memory"),
        Shortcut("P", "app.proposals", "Review memory proposals"),
    ),
    "View": (
        Shortcut("z", "zoom", "Zoom the focused pane"),
        Shortcut("|", "sidebar", "Hide or show the steps"),
        Shortcut("t", "app.switch_theme", "Light or dark theme"),
        Shortcut("?", "app.help", "Keys and symbols", "Help"),
        Shortcut("q", "app.quit", "Quit"),
    ),
}
NAVIGATION_KEYS = (
    ("j k", "Down, up (or arrows)"),
    ("h l", "Fold, unfold a phase"),
    ("g G", "First, last"),
    ("^d ^u", "Half a page down, up"),
    ("tab", "Next pane"),
    ("1-6", "Show a pane, then focus it"),
    (": ^p", "Command palette"),
    ("esc", "Back to the steps"),
)
ALL_SHORTCUTS = [shortcut for group in SHORTCUT_GROUPS.values() for shortcut in group]


def build_bindings() -> list[BindingType]:
    return [
        Binding(
            shortcut.key, shortcut.action, shortcut.footer_label, show=bool(shortcut.footer_label)
        )
        for shortcut in ALL_SHORTCUTS
    ]
