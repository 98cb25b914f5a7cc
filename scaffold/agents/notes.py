"""Where projects keep notes for agents. `recall` imports this on each query, so it is only data."""

# Personal files such as CLAUDE.local.md are omitted: a committed session doc may quote these.
AGENT_NOTE_PATHS = (
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "MEMORY.md",
    "NOTES.md",
    "memory-bank",
    ".agents/notes",
    ".claude/CLAUDE.md",
    ".claude/agent-memory",
    ".claude/memory",
    ".claude/rules",
    ".github/copilot-instructions.md",
    ".github/instructions",
    ".kiro/steering",
    ".serena/memories",
)
