// Forwards OpenCode 2's events to the Cully session that launched it. decoder2.py gives them their meaning.
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { EDIT_ARGUMENTS, harmless, openChannel, pick, TURN_END_LIMIT_MS } from "./channel.mjs"

const MEMORY_START_LIMIT_MS = 15000
const MEMORY_LISTING_LIMIT_MS = 3000

const STATE_EVENTS = new Set([
  "session.execution.started", "session.execution.succeeded", "session.execution.failed",
  "session.execution.interrupted", "session.compaction.ended", "permission.asked", "permission.replied",
  "form.created", "form.replied", "form.cancelled",
])

// A finished tool call without the files that it read.
function summary({ tool, status, input, result, error }) {
  return {
    tool, status,
    input: pick(input, "command", "workdir", "path", ...EDIT_ARGUMENTS),
    output: pick(result?.output, "existed", ...(tool === "shell" ? ["exit", "output", "status", "shellID"] : [])),
    cause: error?.error?._tag,
  }
}

// Their descriptions are in the rules already. This lets the model open one without leaving the project.
function skillsIn(folder) {
  return readdirSync(folder)
    .map((id) => ({ id, name: id, path: join(folder, id, "SKILL.md") }))
    .filter(({ path }) => existsSync(path))
    .map((skill) => ({ ...skill, content: readFileSync(skill.path, "utf8") }))
}

async function until(holds, limit) {
  const end = performance.now() + limit
  while (!(await holds()) && performance.now() < end) await sleep(25)
}

// The tools are listed a moment after the server connects, unless another plugin removes them.
async function memoryStarted(context) {
  const status = async () => (await context.mcp.list()).data.find(({ name }) => name === "cully")?.status.status
  const listed = async () => (await context.tool.list()).some(({ id }) => id.startsWith("cully_"))
  await until(async () => (await status()) !== "pending", MEMORY_START_LIMIT_MS)
  if ((await status()) === "connected") await until(listed, MEMORY_LISTING_LIMIT_MS)
}

async function connectMemory(context, command) {
  // Outside Code Mode, so that the tools have the names that the rules use.
  const server = { type: "local", command: [command], environment: { CULLY_AGENT: "opencode" }, codemode: false }
  let added, started
  await context.mcp.transform((servers) => {
    added = !servers.get("cully")
    if (added) servers.set("cully", server)
  })
  // The rules ask for a recall first, and OpenCode does not wait for a server before it asks the model.
  await context.session.hook("prompt", harmless(async () => {
    if (added) await (started ??= memoryStarted(context))
  }))
}

async function equip(context, channel) {
  await harmless(connectMemory)(context, channel.mcp)
  await context.session.hook("context", harmless(async ({ system, sessionID }) => {
    await channel.ready?.(sessionID)
    system.push({ type: "text", text: readFileSync(channel.rules, "utf8") })
  }))
  const own = skillsIn(channel.skills)
  await context.skill.transform((skills) => own.forEach((skill) => skills.get(skill.id) || skills.add(skill)))
}

async function setup(context, given) {
  // The shared service has other terminals' work in it, even if it inherited this session's environment.
  const channel = given?.of ? given : !process.argv.includes("--service") && openChannel()
  if (!channel) return

  const { directory } = context.location
  const subagents = new Map()
  const starts = new Map()
  const models = new Map()
  const sentBack = new Set()
  const stopped = new AbortController()

  // Asked, because a conversation may be older than this plugin.
  const isSubagent = (sessionID) => {
    const ask = harmless(async () => Boolean((await context.session.get({ sessionID })).parentID))
    if (sessionID && !subagents.has(sessionID)) subagents.set(sessionID, ask())
    return subagents.get(sessionID)
  }

  async function send(type, sessionID, data, limit) {
    channel.of(sessionID).send({ version: 2, type, sessionID, subagent: await isSubagent(sessionID), directory, data }, limit)
  }

  const windowOf = harmless(async ({ id, providerID }) => {
    const { data } = await context.model.list()
    return data.find((model) => model.id === id && model.providerID === providerID).limit.context
  })

  const forward = harmless(async ({ type, data, location }) => {
    if (location && location.directory !== directory) return // that folder has its own copy of this plugin
    const { sessionID, item } = data
    if (STATE_EVENTS.has(type)) await send(type, sessionID, data.error && { error: pick(data.error, "type", "status") })
    if (type === "session.step.started") models.set(sessionID, data.model)
    if (type === "session.step.ended") {
      await send(type, sessionID, { tokens: data.tokens, window: await windowOf(models.get(sessionID)) })
    }
    if (type === "session.inbox.enqueued" && item.payload?.metadata?.source === "shell") {
      await send("shell.finished", sessionID, pick(item.payload, "text", "metadata"))
    }
  })

  await context.tool.hook("execute.before", harmless(({ id }) => void starts.set(id, Date.now())))
  await context.tool.hook("execute.after", harmless(async (call) => {
    const milliseconds = Date.now() - starts.get(call.id)
    starts.delete(call.id)
    if (call.tool === "execute" && call.result?.metadata?.toolCalls?.length) return // each was a step
    await send("tool", call.sessionID, { ...summary(call), milliseconds })
    const { nudge } = await channel.of(call.sessionID).delivered()
    if (nudge) call.result = { ...call.result, content: [...call.result.content, { type: "text", text: nudge }] }
  }))
  await harmless(() => context.session.hook("experimental.idle", harmless(async ({ sessionID, background }) => {
    if (background.some((job) => job.sessionID === sessionID)) return // its end wakes the conversation
    await send("idle", sessionID, { again: sentBack.delete(sessionID) }, TURN_END_LIMIT_MS)
    const { sendBack } = await channel.of(sessionID).delivered(TURN_END_LIMIT_MS)
    if (!sendBack) return
    sentBack.add(sessionID)
    await context.session.synthetic({ sessionID, text: sendBack, description: sendBack })
  })))()
  await harmless(equip)(context, channel)
  harmless(async () => {
    for await (const event of context.event.subscribe({ signal: stopped.signal })) await forward(event)
  })()

  return harmless(async () => {
    await channel.close()
    stopped.abort()
  })
}

export default { id: "cully", setup: harmless(setup) }
