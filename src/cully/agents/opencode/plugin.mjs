// Forwards OpenCode's events to the Cully session that launched it. decoder.py gives them their meaning.
import { readFileSync } from "node:fs"
import { connect } from "node:net"

const TIME_LIMIT_MS = 2000
const STATE_EVENTS = new Set([
  "session.idle", "session.compacted", "permission.asked", "permission.replied",
  "question.asked", "question.replied", "question.rejected",
])

const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object?.[key]]))

// An exception in a hook would fail the agent's own work.
const harmless = (hook) => async (...values) => {
  try {
    await hook(...values)
  } catch {}
}

// A plain socket, because fetch() would send the payload to the user's HTTP_PROXY.
function post(channel, payload) {
  return new Promise((resolve) => {
    const url = new URL(channel.url)
    const body = JSON.stringify(payload)
    const headers = {
      ...channel.headers, Host: url.host, Connection: "close",
      "Content-Type": "application/json", "Content-Length": Buffer.byteLength(body),
    }
    const head = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`).join("")
    const chunks = []
    const socket = connect(Number(url.port), url.hostname)
    const timer = setTimeout(() => socket.destroy(), TIME_LIMIT_MS)
    socket.on("data", (chunk) => chunks.push(chunk))
    socket.on("error", () => {})
    socket.on("close", () => {
      clearTimeout(timer)
      resolve(Buffer.concat(chunks).toString().split("\r\n\r\n")[1])
    })
    socket.write(`POST ${url.pathname}${url.search} HTTP/1.1\r\n${head}\r\n${body}`)
  })
}

// A finished tool call without the contents of files.
function summary(part) {
  const { input, metadata, output } = part.state
  const patchText = input?.patchText?.split?.("\n").filter((line) => line.startsWith("*** ")).join("\n")
  const files = metadata?.files?.map?.((file) => pick(file, "filePath", "type", "movePath"))
  const state = {
    ...pick(part.state, "status", "error", "time"),
    input: { ...pick(input, "command", "workdir", "filePath"), patchText },
    metadata: { ...pick(metadata, "exit", "exists", "interrupted"), files },
    output: part.tool === "bash" ? output : undefined,
  }
  return { ...pick(part, "type", "tool", "callID", "sessionID"), state }
}

// What is worth sending of an event, if anything: most are fragments of a reply being streamed.
function essentials({ type, properties }, since) {
  const { part, info, sessionID, status } = properties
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
  return STATE_EVENTS.has(type) && { sessionID }
}

export const Cully = async ({ directory }) => {
  let channel
  try {
    channel = JSON.parse(readFileSync(new URL("cully-channel.json", import.meta.url), "utf8"))
  } catch {}
  // The configuration is inherited by any OpenCode started from this one.
  if (!channel || channel.session !== process.env.CULLY_SESSION) return {}

  const since = Date.now()
  const nudges = new Map()
  let queue = Promise.resolve()
  let previous

  function send(payload, part) {
    const text = JSON.stringify(payload)
    if (text === previous) return
    previous = text
    const deliver = async () => {
      const { nudge } = JSON.parse(await post(channel, payload))
      if (nudge && part) nudges.set(part.id, nudge)
    }
    queue = queue.then(harmless(deliver))
  }

  function delivered() {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, TIME_LIMIT_MS)
      queue.then(() => resolve(clearTimeout(timer)))
    })
  }

  return {
    // In the injected configuration, this list would replace the user's own.
    config: harmless((config) => {
      config.skills = { ...config.skills, paths: [...(config.skills?.paths ?? []), channel.skills] }
    }),
    event: harmless(({ event }) => {
      const properties = essentials(event, since)
      if (properties) send({ type: event.type, properties, directory }, event.properties.part)
    }),
    "chat.params": harmless(({ model }) => send({ model: pick(model, "id", "providerID", "limit") })),
    // A nudge follows the result that prompted it, in every later request, so that prompt caches stay valid.
    "experimental.chat.messages.transform": harmless(async (_, { messages }) => {
      await delivered()
      for (const part of nudges.size ? messages.flatMap((message) => message.parts) : []) {
        const nudge = nudges.get(part.id)
        if (nudge && !part.state.output.endsWith(nudge)) {
          part.state = { ...part.state, output: `${part.state.output}\n\n${nudge}` }
        }
      }
    }),
    dispose: harmless(delivered),
  }
}
