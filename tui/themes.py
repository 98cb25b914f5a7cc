"""The dark and light themes."""

from textual.theme import Theme

DARK_THEME = Theme(
    name="scaffold-dark",
    primary="#5b9cf5",
    secondary="#3fb8c4",
    accent="#b184f7",
    success="#3cc179",
    warning="#e8a62e",
    error="#f2495c",
    foreground="#dde2ee",
    background="#11141d",
    surface="#1a1e2b",
    panel="#252b3d",
)
LIGHT_THEME = Theme(
    name="scaffold-light",
    primary="#2a72ec",
    secondary="#0f8fa3",
    accent="#8445ee",
    success="#17a34f",
    warning="#dc8400",
    error="#e62e42",
    foreground="#1c2130",
    background="#fbfaf7",
    surface="#f1efe9",
    panel="#e2dfd6",
    dark=False,
)
