// Forwards OpenCode 2's events to the Cully session that launched it. decoder2.py gives them their meaning.
import { randomUUID } from "node:crypto"
import { EDIT_ARGUMENTS, harmless, openChannel, pick, TURN_END_LIMIT_MS } from "./channel.mjs"
import { equip } from "./equip2.mjs"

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

// OpenCode's own id is not enough: some providers number their calls afresh in each reply.
const shellKey = ({ sessionID, id, tool, input }) => JSON.stringify([sessionID, id, tool, input?.command])

async function setup(context, given) {
  // The shared service has other terminals' work in it, even if it inherited this session's environment.
  const channel = given?.of ? given : !process.argv.includes("--service") && openChannel()
  if (!channel) return

  const { directory } = context.location
  const subagents = new Map()
  const starts = new Map()
  const shells = new Map()
  const models = new Map()
  const sentBack = new Set()
  const stopped = new AbortController()

  // Asked, because a conversation may be older than this plugin.
  const isSubagent = (sessionID) => {
    const ask = harmless(async () => Boolean((await context.session.get({ sessionID })).parentID))
    if (sessionID && !subagents.has(sessionID)) subagents.set(sessionID, ask())
    return subagents.get(sessionID)
  }

  const payload = async (type, sessionID, data) => (
    { version: 2, type, sessionID, subagent: await isSubagent(sessionID), directory, data }
  )

  async function send(type, sessionID, data) {
    channel.of(sessionID).send(await payload(type, sessionID, data))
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

  await context.tool.hook("execute.before", harmless(async (call) => {
    starts.set(call.id, Date.now())
    if (call.tool !== "shell" || shells.has(shellKey(call))) return
    const data = { id: randomUUID(), input: pick(call.input, "command", "workdir") }
    shells.set(shellKey(call), data.id)
    await channel.of(call.sessionID).start(await payload("shell.starting", call.sessionID, data))
  }))
  await context.tool.hook("execute.after", harmless(async (call) => {
    const milliseconds = Date.now() - starts.get(call.id)
    const id = shells.get(shellKey(call))
    starts.delete(call.id)
    shells.delete(shellKey(call))
    if (call.tool === "execute" && call.result?.metadata?.toolCalls?.length) return // each was a step
    await send("tool", call.sessionID, { ...summary(call), id, milliseconds })
    const { nudge } = await channel.of(call.sessionID).delivered()
    if (nudge) call.result = { ...call.result, content: [...call.result.content, { type: "text", text: nudge }] }
  }))
  await harmless(() => context.session.hook("experimental.idle", harmless(async ({ sessionID, background }) => {
    const busy = background.some((job) => job.sessionID === sessionID)
    await send("idle", sessionID, { again: sentBack.delete(sessionID), busy })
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
