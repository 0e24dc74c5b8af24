// How both plugins reach the Cully session that launched OpenCode.
import { spawn } from "node:child_process"
import { readFileSync } from "node:fs"

export const HOOK_LIMIT_MS = 30000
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

// This gives the text of Cully's reply.
export function runHook([program, ...words], payload, env = process.env) {
  return new Promise((resolve) => {
    const child = spawn(program, words, { env, stdio: ["pipe", "pipe", "ignore"], timeout: HOOK_LIMIT_MS })
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {})
    child.on("error", () => resolve())
    child.on("close", () => resolve(Buffer.concat(chunks).toString()))
    child.stdin.end(JSON.stringify(payload))
  })
}

// `deliver` runs the hook for a payload, with any more words for it.
export function inOrder(deliver, least) {
  let queue = Promise.resolve()
  const line = {
    // This gives Cully's reply, if there is one.
    send(payload, ...words) {
      return (queue = queue.then(harmless(async () => JSON.parse(await deliver(payload, words)))))
    },
    // The reply to the last payload, or null if it takes too long.
    delivered(limit = least) {
      return new Promise((resolve) => {
        const timer = setTimeout(resolve, Math.max(limit, least), null)
        queue.then((reply) => {
          clearTimeout(timer)
          resolve(reply)
        })
      })
    },
    // Cully must hear of a start while the command still waits, or not at all.
    async start(payload) {
      if ((await line.delivered()) !== null) await line.send(payload, "start")
    },
  }
  return line
}

// Nothing, if the session is over or is another: any OpenCode started from this one inherits the plugin.
export function openChannel() {
  let channel
  try {
    channel = JSON.parse(readFileSync(process.env.CULLY_OPENCODE_CHANNEL, "utf8"))
  } catch {}
  if (!channel || channel.session !== process.env.CULLY_SESSION) return

  const line = inOrder((payload, words) => runHook([channel.hook, "opencode", ...words], payload), TIME_LIMIT_MS)
  // One launch is one session, whichever of its conversations an event is from.
  return { ...pick(channel, "skills", "rules", "mcp"), of: () => line, close: () => line.delivered(TURN_END_LIMIT_MS) }
}
