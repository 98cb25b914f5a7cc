"""The scaffold commands and MCP tools that `init` allows, and the files hidden from critics."""

# `audit` has no wildcard, because `audit --run` executes gates.
GATE_FREE_COMMANDS = (
    "status *",
    "next *",
    "note *",
    "block *",
    "recall *",
    "audit",
    "audit --json",
)
GATE_RUNNING_COMMANDS = ("done *", "gate *", "verify *")
USER_ONLY_COMMANDS = ("approve", "signoff", "amend", "close*--abandon")
GATE_FREE_TOOLS = ("next", "block", "note", "audit", "recall")
GATE_RUNNING_TOOLS = ("done", "verify")

SECRET_FILE_PATTERNS = (
    ".env",
    ".env.*",
    "*.env",
    "*.pem",
    "*.key",
    "*.p12",
    ".netrc",
    ".npmrc",
    "id_rsa*",
)
