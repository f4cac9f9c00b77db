// Written by Backtrail, whose `uninstall` removes it. It hands opencode's events to Backtrail's
// hooks, and their answers to the model. What an event means is decided there.
import { spawn } from "node:child_process"

const LAUNCHER = "HOOK_LAUNCHER"
// Milliseconds. A hook ends sooner by itself; one that does not is left behind.
const PATIENCE = 1500
const START_PATIENCE = 5500
const SCRIPTS = {
  SessionStart: "session_start",
  SubagentStart: "session_start",
  UserPromptSubmit: "user_prompt",
  PreToolUse: "tool_use before",
  PostToolUse: "tool_use",
  Refusal: "tool_use",
  PreCompact: "compact",
  PostCompact: "compact",
  Narration: "stop",
  SubagentStop: "stop",
  Stop: "stop",
  SessionEnd: "session_end",
}
const HELD_TOOLS = ["bash", "edit", "write", "apply_patch"]

/** Its value, or an empty object if it fails or is late. */
function within(milliseconds, promise) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds, {})
    promise.then(resolve, () => resolve({})).finally(() => clearTimeout(timer))
  })
}

function modelName(model) {
  return `${model?.providerID}/${model?.modelID ?? model?.id}`
}

async function runHook(payload) {
  const env = { ...process.env, BACKTRAIL_AGENT: "opencode", BACKTRAIL_CLIENT_PID: `${process.pid}` }
  const hook = spawn(LAUNCHER, SCRIPTS[payload.hook_event_name].split(" "), {
    env,
    stdio: ["pipe", "pipe", "ignore"],
  })
  let printed = ""
  await new Promise((resolve, reject) => {
    hook.on("error", reject).on("close", resolve)
    hook.stdout.setEncoding("utf8").on("data", (text) => (printed += text))
    hook.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
  return JSON.parse(printed || "{}")
}

class Session {
  #queue = Promise.resolve()
  briefing = "" // opencode keeps no system text, so each request is given it
  hints = [] // that wait for a result or a prompt to go with
  models = new Set() // that were prompted; titles and compactions may go to another provider

  constructor(client, info, parent) {
    this.client = client
    this.info = info
    this.root = parent?.root ?? this
    this.isSubagent = Boolean(parent)
    this.awaitsTitle = /^New session/.test(info.title)
  }

  /** One hook at a time, so that events are stored in their order. Gives the model's context. */
  async send(name, fields) {
    const { id, directory, permission } = this.root.info
    const payload = { hook_event_name: name, session_id: id, cwd: directory, permission }
    Object.assign(payload, { prompt_id: this.turn, mode: process.argv[2] === "run" ? "run" : "" }, fields)
    if (this.isSubagent) payload.agent_id = this.info.id
    const patience = name === "SessionStart" ? START_PATIENCE : PATIENCE
    this.root.#queue = this.root.#queue.then(() => within(patience, runHook(payload)))
    return within(patience, this.root.#queue)
  }

  async start(source) {
    const answer = await this.send(this.isSubagent ? "SubagentStart" : "SessionStart", { source })
    this.briefing = answer.hookSpecificOutput?.additionalContext ?? ""
    if (answer.systemMessage) {
      const body = { message: answer.systemMessage, variant: "info", duration: 8000 }
      within(PATIENCE, (async () => this.client.tui.showToast({ body }))())
    }
  }

  async report(name, fields) {
    const hint = (await this.send(name, fields)).hookSpecificOutput?.additionalContext
    if (hint) this.hints.push(hint)
  }

  /** Only what follows the agent's words shows whether they were narration or its reply. */
  goesOn() {
    if (this.words && !this.isSubagent) this.send("Narration", this.words)
    this.words = undefined
  }

  async prompted(message, parts) {
    this.models.add(modelName(message.model))
    if (parts.every((part) => part.synthetic)) return // opencode woke the agent by itself
    const source = this.isInACommand ? "system" : undefined // the text is the command's template
    this.isInACommand = false
    this.prompt = message.id
    await this.report("UserPromptSubmit", { parts, source, prompt_id: message.id })
    // The title model is sent the first prompt with all its parts.
    if (this.awaitsTitle) this.briefing = [this.briefing, ...this.hints.splice(0)].join("\n\n").trim()
    this.awaitsTitle = false
    for (const [index, text] of this.hints.splice(0).entries()) {
      const place = { id: `${parts.at(-1).id}${index}`, sessionID: this.info.id, messageID: message.id }
      parts.push({ ...place, type: "text", text, synthetic: true })
    }
  }

  called(part) {
    this.goesOn()
    // First, so that what is private in the user's reason is known when the call is stored.
    if (part.state.error?.includes("following feedback")) this.send("Refusal", { part })
    return this.report("PostToolUse", { part })
  }

  wrote(text) {
    if (this.step?.summary) {
      if (this.isSubagent) return
      this.send("PostCompact", { compact_summary: text })
      this.started = this.start("compact")
    } else {
      this.goesOn()
      this.words = { last_assistant_message: text, prompt_id: this.turn }
    }
  }

  hear({ type, properties: { info, part } }) {
    if (type === "message.updated" && info.role === "assistant" && !info.time.completed) {
      // A prompt that is typed meanwhile counts from the model's next step.
      if (info.id !== this.step?.id) [this.step, this.turn] = [info, this.prompt]
    } else if (type === "message.updated" && info.role === "user") {
      this.models.add(modelName(info.model)) // opencode writes some prompts itself
    } else if (type === "session.idle") {
      this.send(this.isSubagent ? "SubagentStop" : "Stop", this.words)
      this.words = undefined
    } else if (part?.type === "text" && part.time?.end && part.messageID === this.step?.id) {
      if (part.text.trim()) this.wrote(part.text)
    } else if (part?.state?.status === "error") {
      this.called(part) // a tool that throws skips tool.execute.after
    }
  }
}

export const Backtrail = async ({ client }) => {
  const sessions = new Map()

  async function open(id) {
    const { data: info } = await within(START_PATIENCE, client.session.get({ path: { id } }))
    const session = new Session(client, info, info.parentID && (await open(info.parentID)))
    if (sessions.has(id)) return sessions.get(id)
    sessions.set(id, session)
    if (/\(fork #\d+\)$/.test(info.title)) session.send("SessionStart", { source: "fork" })
    // Not "startup", which would say that Backtrail is installed: this code outlives an uninstall.
    session.started = session.start("new")
    return session
  }

  async function begun(id) {
    const session = sessions.get(id) ?? (await open(id))
    await session.started
    return session
  }

  /** Why an enforced lesson holds the call, if one does. */
  async function objection({ sessionID, tool }, { args }) {
    if (!HELD_TOOLS.includes(tool)) return
    const session = await begun(sessionID)
    const answer = await session.send("PreToolUse", { part: { tool, state: { input: args } } })
    return answer.hookSpecificOutput?.permissionDecisionReason
  }

  const handlers = {
    async "command.execute.before"({ sessionID }) {
      const session = await begun(sessionID)
      session.isInACommand = true
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      await (await begun(sessionID)).prompted(message, parts)
    },
    async "experimental.chat.system.transform"({ sessionID, model }, { system }) {
      if (!sessions.get(sessionID)?.models.has(modelName(model))) return
      if (system[0]?.startsWith("You are a title generator")) return
      const { briefing } = await begun(sessionID)
      // Some models take only one system message.
      if (briefing) system.push([...system.splice(-1), briefing].join("\n\n"))
    },
    async "tool.execute.after"({ sessionID, tool, callID, args }, result) {
      const session = await begun(sessionID)
      const output = result.output ?? result.content.flatMap((one) => one.text ?? []).join("\n\n")
      const state = { input: args, output, metadata: result.metadata }
      await session.called({ messageID: session.step?.id, callID, tool, state })
      if (result.output !== undefined) {
        result.output = [result.output, ...session.hints.splice(0)].join("\n\n")
      }
    },
    async "experimental.session.compacting"({ sessionID }) {
      const session = await begun(sessionID)
      if (!session.isSubagent) session.send("PreCompact")
    },
    async event({ event }) {
      sessions.get(event.properties.sessionID)?.hear(event)
    },
    async dispose() {
      const roots = [...sessions.values()].filter((session) => !session.isSubagent)
      await Promise.all(roots.map((session) => session.send("SessionEnd", { reason: "other" })))
    },
  }
  // Whatever a handler throws, opencode would take for a failure of the prompt or the tool.
  const harmless = ([name, handle]) => [name, (...given) => handle(...given).catch(() => {})]
  return {
    ...Object.fromEntries(Object.entries(handlers).map(harmless)),
    async "tool.execute.before"(...given) {
      const reason = await objection(...given).catch(() => {})
      if (reason) throw new Error(reason) // the model gets it as the call's result
    },
  }
}
