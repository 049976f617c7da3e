// Identity Substrate's hooks for OpenCode. `substrate connect opencode` writes this file, and overwrites any edit.
//
// OpenCode has plugins in place of hooks. This one hands each event to `substrate hook opencode`, in the shape that
// Claude Code gives it. Any error that leaves a handler stops the call, so only a pause is let out.

import { execFile, spawnSync } from "node:child_process"

const COMMAND = []
const LIMITS = { timeout: 10_000, windowsHide: true }
const SERVED = Symbol.for("identity-substrate.folders")

// A debrief that the hook starts must go to the provider that saw the session.
function optionsFor({ model }) {
  return { ...LIMITS, env: { ...process.env, _SUBSTRATE_OPENCODE_MODEL: model ?? "" } }
}

function ask(event) {
  return new Promise((resolve) => {
    const child = execFile(COMMAND[0], COMMAND.slice(1), optionsFor(event), (_, output) => resolve(output))
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  })
    .then((output) => JSON.parse(output))
    .catch(() => ({}))
}

// For the events that OpenCode does not wait for: `opencode run` would exit before the hook had read them.
function tell(event) {
  spawnSync(COMMAND[0], COMMAND.slice(1), { ...optionsFor(event), input: JSON.stringify(event) })
}

function harmless(handler) {
  return (...given) => handler(...given).catch(() => {})
}

export const IdentitySubstrate = async ({ client, directory }) => {
  // The user's copy of this file and a project's are both loaded.
  const served = (globalThis[SERVED] ??= new Set())
  if (served.has(directory)) return {}
  served.add(directory)

  const sessions = new Map()

  function sessionOf(id) {
    if (!sessions.has(id)) sessions.set(id, { id, reply: new Map(), reported: new Set() })
    return sessions.get(id)
  }

  function eventOf(name, session, fields) {
    let top = session
    while (top.parent) top = sessionOf(top.parent)
    const subagent = session.parent ? { agent_id: session.id } : {}
    return { hook_event_name: name, session_id: top.id, cwd: directory, model: top.model, ...subagent, ...fields }
  }

  async function contextFor(name, session, fields) {
    const answer = await ask(eventOf(name, session, fields))
    if (answer.systemMessage) {
      client.tui.showToast({ body: { message: answer.systemMessage, variant: "info" } }).catch(() => {})
    }
    return answer.hookSpecificOutput?.additionalContext
  }

  async function onPrompt({ sessionID }, { message, parts }) {
    const session = sessionOf(sessionID)
    session.model = message.model && `${message.model.providerID}/${message.model.modelID}`
    const texts = []
    if (!session.started) {
      session.started = true
      if (!session.isNew) session.parent = (await client.session.get({ path: { id: sessionID } })).data?.parentID
      texts.push(await contextFor("SessionStart", session, { source: session.isNew ? "startup" : "resume" }))
    }
    session.working = true
    session.reply.clear()
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text)
    texts.push(await contextFor("UserPromptSubmit", session, { prompt: typed.join("\n") }))
    const text = texts.filter(Boolean).join("\n")
    if (!text) return
    // Parts are sorted by id. A synthetic one reaches the model and is not shown as the person's.
    const id = `${parts.at(-1).id}s`
    parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
  }

  async function beforeTool({ tool, sessionID, callID }, { args }) {
    const session = sessionOf(sessionID)
    const answer = await ask(eventOf("PreToolUse", session, { tool_name: tool, tool_input: args }))
    if (answer.hookSpecificOutput?.permissionDecision !== "deny") return
    session.reported.add(callID)
    throw new Error(answer.hookSpecificOutput.permissionDecisionReason)
  }

  async function afterTool({ tool, sessionID, args }, result) {
    // A command that timed out or was stopped has null for its exit code.
    const exit = result.metadata?.exit
    const name = exit === undefined || exit === 0 ? "PostToolUse" : "PostToolUseFailure"
    const text = await contextFor(name, sessionOf(sessionID), { tool_name: tool, tool_input: args })
    if (!text) return
    // The result of an MCP tool is a list of blocks.
    if (Array.isArray(result.content)) result.content.push({ type: "text", text })
    else result.output += `\n\n${text}`
  }

  function onPart(part) {
    const session = sessionOf(part.sessionID)
    if (part.type === "text" && part.messageID === session.answer) session.reply.set(part.id, part.text)
    if (part.type === "tool" && part.state.status === "error" && !session.reported.has(part.callID)) {
      session.reported.add(part.callID)
      tell(eventOf("PostToolUseFailure", session, { tool_name: part.tool, tool_input: part.state.input }))
    }
  }

  function onMessage(message) {
    const session = sessionOf(message.sessionID)
    if (message.role !== "assistant" || message.summary || message.time.completed) return
    if (session.answer !== message.id) session.reply.clear()
    session.answer = message.id
  }

  function endTurn(session) {
    if (!session.working) return
    session.working = false
    session.reported.clear()
    tell(eventOf("Stop", session, { last_assistant_message: [...session.reply.values()].join("\n\n") }))
  }

  async function onEvent({ event: { type, properties } }) {
    if (type === "session.created") {
      Object.assign(sessionOf(properties.info.id), { isNew: true, parent: properties.info.parentID })
    }
    if (type === "message.updated") onMessage(properties.info)
    if (type === "message.part.updated") onPart(properties.part)
    if (type === "session.idle") endTurn(sessionOf(properties.sessionID))
    if (type === "session.compacted") tell(eventOf("PreCompact", sessionOf(properties.sessionID)))
  }

  async function dispose() {
    served.delete(directory)
    for (const session of sessions.values()) {
      endTurn(session)
      if (session.started && !session.parent) tell(eventOf("SessionEnd", session))
    }
    sessions.clear()
  }

  return {
    "chat.message": harmless(onPrompt),
    "tool.execute.before": beforeTool,
    "tool.execute.after": harmless(afterTool),
    event: harmless(onEvent),
    dispose: harmless(dispose),
  }
}
