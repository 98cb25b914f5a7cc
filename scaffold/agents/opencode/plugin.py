"""The plugin that gives opencode the `session-start` context, since it has no command hooks."""

PLUGIN_SOURCE = """\
// Written by `scaffold init`. Adds the current build's next step to the system prompt.
import { spawnSync } from "node:child_process"

export const ScaffoldPlugin = async ({ directory }) => {
  const contexts = new Map() // Keyed by session id.

  const readContext = (sessionID, source) => {
    const input = JSON.stringify({ session_id: sessionID, cwd: directory, source })
    const options = { input, shell: true, encoding: "utf8", timeout: 30_000 }
    const { stdout } = spawnSync("SESSION_START_COMMAND", options)
    return stdout?.trim() ? JSON.parse(stdout).additionalContext : ""
  }

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.compacted") {
        contexts.set(properties.sessionID, readContext(properties.sessionID, "compact"))
      }
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!contexts.has(sessionID)) contexts.set(sessionID, readContext(sessionID, "startup"))
      if (contexts.get(sessionID)) system.push(contexts.get(sessionID))
    },
  }
}
"""
