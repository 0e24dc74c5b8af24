// Forwards OpenCode 1's events to the Cully session that launched it. decoder1.py gives them their meaning.
import { EDIT_ARGUMENTS, harmless, openChannel, pick } from "./channel.mjs"

const STATE_EVENTS = new Set([
  "session.compacted", "permission.asked", "permission.replied",
  "question.asked", "question.replied", "question.rejected",
])

// A finished tool call without the files that it read.
function summary(part) {
  const { input, metadata, output } = part.state
  const files = metadata?.files?.map?.((file) => pick(file, "filePath", "type", "movePath"))
  const state = {
    ...pick(part.state, "status", "error", "time"),
    input: pick(input, "command", "workdir", "filePath", ...EDIT_ARGUMENTS),
    metadata: { ...pick(metadata, "exit", "exists", "interrupted"), files },
    output: part.tool === "bash" ? output : undefined,
  }
  return { ...pick(part, "type", "tool", "callID", "sessionID"), state }
}

// What is worth sending of an event, if anything: most are fragments of a reply being streamed.
function essentials({ type, properties }, since) {
  const { part, info, sessionID, status, error } = properties
  if (type === "message.part.updated" && part.type === "tool") {
    // Forking or compacting a conversation announces its old calls again.
    const { end, compacted } = part.state.time ?? {}
    return end >= since && !compacted && { part: summary(part) }
  }
  if (type === "message.updated" && info.role === "assistant" && info.tokens?.total && info.time.created >= since) {
    return { info: pick(info, "role", "sessionID", "providerID", "modelID", "summary", "tokens") }
  }
  if (type === "session.created" || (type === "session.updated" && info.parentID)) {
    return { info: pick(info, "id", "parentID") }
  }
  if (type === "session.status") return { sessionID, status: pick(status, "type") }
  if (type === "session.error") return { sessionID, error: { name: error?.name, statusCode: error?.data?.statusCode } }
  return STATE_EVENTS.has(type) && { sessionID }
}

export const Cully = async ({ client, directory, channel = openChannel() }) => {
  if (!channel) return {}

  const since = Date.now()
  const nudges = new Map()
  const lastReplies = new Map()
  const sentBack = new Set()
  let previous

  function send(sessionID, payload, part) {
    const text = JSON.stringify([sessionID, payload])
    if (text === previous) return
    previous = text
    channel.of(sessionID).send(payload).then((reply) => reply?.nudge && part && nudges.set(part.id, reply.nudge))
  }

  // OpenCode is also idle after an interruption, a refusal or an error: the last reply tells them apart.
  async function endTurn(sessionID) {
    const last = lastReplies.get(sessionID)
    lastReplies.delete(sessionID)
    previous = undefined
    const finished = last?.finish === "stop" && !last.error && !last.summary && !channel.unattended
    const properties = { sessionID, finished, again: sentBack.delete(sessionID) }
    const reply = await channel.of(sessionID).send({ type: "session.idle", properties })
    if (!reply?.sendBack) return
    sentBack.add(sessionID)
    // Without these it would go on as the default agent, which may have more permissions.
    const same = { ...pick(last, "agent", "variant"), model: pick(last, "providerID", "modelID") }
    const parts = [{ type: "text", text: reply.sendBack }]
    await client.session.promptAsync({ path: { id: sessionID }, body: { ...same, parts } })
  }

  return {
    // In the injected configuration, this list would replace the user's own.
    config: harmless((config) => {
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), channel.skills] }
    }),
    event: harmless(({ event }) => {
      const { info, part, sessionID = part?.sessionID ?? info?.sessionID ?? info?.id } = event.properties
      if (event.type === "session.idle") return void harmless(endTurn)(sessionID)
      if (event.type === "message.updated" && info.role === "assistant") lastReplies.set(info.sessionID, info)
      const properties = essentials(event, since)
      if (properties) send(sessionID, { type: event.type, properties, directory }, part)
    }),
    "tool.execute.before": harmless(async ({ tool, sessionID, callID }, { args }) => {
      const properties = { sessionID, callID, time: Date.now(), input: pick(args, "command", "workdir") }
      if (tool === "bash") await channel.of(sessionID).start({ type: "shell.starting", properties, directory })
    }),
    "chat.params": harmless(({ sessionID, model }) => send(sessionID, { model: pick(model, "id", "providerID", "limit") })),
    // A nudge follows the result that prompted it, in every later request, so that prompt caches stay valid.
    "experimental.chat.messages.transform": harmless(async (_, { messages }) => {
      await channel.of(messages[0]?.info?.sessionID).delivered()
      for (const part of nudges.size ? messages.flatMap((message) => message.parts) : []) {
        const nudge = nudges.get(part.id)
        if (nudge && !part.state.output.endsWith(nudge)) {
          part.state = { ...part.state, output: `${part.state.output}\n\n${nudge}` }
        }
      }
    }),
    dispose: harmless(async () => void (await channel.close())),
  }
}
