// How both plugins reach the Cully session that launched OpenCode.
import { readFileSync } from "node:fs"
import { connect } from "node:net"

const TIME_LIMIT_MS = 2000
// At the end of a turn, Cully may look at the work tree before it replies.
export const TURN_END_LIMIT_MS = 5000

export const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object?.[key]]))

// The arguments of the file tools from which Cully counts an edit's lines. It keeps none of the text.
export const EDIT_ARGUMENTS = ["oldString", "newString", "replaceAll", "content", "patchText"]

// An exception in a hook would fail the agent's own work.
export const harmless = (hook) => async (...values) => {
  try {
    return await hook(...values)
  } catch {}
}

// A plain socket, because fetch() would send the payload to the user's HTTP_PROXY.
function post(channel, payload, limit) {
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
    const timer = setTimeout(() => socket.destroy(), limit)
    socket.on("data", (chunk) => chunks.push(chunk))
    socket.on("error", () => {})
    socket.on("close", () => {
      clearTimeout(timer)
      resolve(Buffer.concat(chunks).toString().split("\r\n\r\n")[1])
    })
    socket.write(`POST ${url.pathname}${url.search} HTTP/1.1\r\n${head}\r\n${body}`)
  })
}

// `deliver` gives the text of Cully's reply.
export function inOrder(deliver, least) {
  let queue = Promise.resolve()
  return {
    // This gives Cully's reply, if there is one.
    send(payload, limit = least) {
      return (queue = queue.then(harmless(async () => JSON.parse(await deliver(payload, limit)))))
    },
    // The reply to the last payload, or nothing if it takes too long.
    delivered(limit = least) {
      return new Promise((resolve) => {
        const timer = setTimeout(resolve, Math.max(limit, least))
        queue.then((reply) => {
          clearTimeout(timer)
          resolve(reply)
        })
      })
    },
  }
}

// Nothing, if the session is over or is another: any OpenCode started from this one inherits the plugin.
export function openChannel() {
  let channel
  try {
    channel = JSON.parse(readFileSync(process.env.CULLY_OPENCODE_CHANNEL, "utf8"))
  } catch {}
  if (!channel || channel.session !== process.env.CULLY_SESSION) return

  const line = inOrder((payload, limit) => post(channel, payload, limit), TIME_LIMIT_MS)
  // One launch is one session, whichever of its conversations an event is from.
  return { ...pick(channel, "skills", "rules", "mcp"), of: () => line, close: () => line.delivered() }
}
