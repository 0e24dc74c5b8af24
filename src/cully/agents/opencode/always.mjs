// The global plugin of `cully setup --always`: each conversation's events go to a recorder of its own.
import { spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { harmless, inOrder } from "./channel.mjs"
import { Cully } from "./plugin.mjs"
import second from "./plugin2.mjs"

const HOOK_LIMIT_MS = 30000

// The shared service's environment is that of whichever terminal started it.
const environment = () => (process.argv.includes("--service") ? { ...process.env, CULLY_SESSION: "" } : process.env)

function standsDown({ hook, home }) {
  const { CULLY_SESSION: session, CULLY_HOME: otherHome = home, CULLY_ALWAYS: wanted = "" } = environment()
  const launched = session && [home, otherHome].some((folder) => existsSync(join(folder, "run", session)))
  return launched || /^(0|false|no|off)$/i.test(wanted) || !existsSync(hook[0])
}

function runHook([program, ...words], payload) {
  return new Promise((resolve) => {
    const child = spawn(program, words, { env: environment(), stdio: ["pipe", "pipe", "ignore"], timeout: HOOK_LIMIT_MS })
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {})
    child.on("error", () => resolve())
    child.on("close", () => resolve(Buffer.concat(chunks).toString()))
    child.stdin.end(JSON.stringify(payload))
  })
}

function openChannels(wiring, directory, parentOf) {
  const lines = new Map()
  const conversations = new Set()
  const rootOf = async (sessionID) => {
    const parent = await harmless(parentOf)(sessionID)
    return parent ? rootOf(parent) : sessionID
  }
  const open = (sessionID) => {
    const root = rootOf(sessionID)
    const deliver = async (payload) => {
      const conversation = await root
      conversations.add(conversation)
      return runHook(wiring.hook, { ...payload, directory, conversation })
    }
    return inOrder(sessionID ? deliver : async () => {}, HOOK_LIMIT_MS)
  }
  const of = (sessionID) => lines.get(sessionID) ?? lines.set(sessionID, open(sessionID)).get(sessionID)
  return {
    ...wiring,
    unattended: process.argv.includes("run"),
    of,
    // A recorder brings the rules up to date as it starts.
    ready: (sessionID) => (lines.has(sessionID) ? of(sessionID).delivered() : of(sessionID).send({ type: "ready" })),
    async close() {
      await Promise.all([...lines.values()].map((line) => line.delivered()))
      await Promise.all([...conversations].map((conversation) => runHook([...wiring.hook, "end"], { conversation })))
    },
  }
}

async function server(wiring, input) {
  if (standsDown(wiring)) return {}
  const parentOf = async (id) => (await input.client.session.get({ path: { id } })).data.parentID
  const channel = openChannels(wiring, input.directory, parentOf)
  const hooks = await Cully({ ...input, channel })
  const config = harmless(async (config) => {
    config.mcp = { cully: { type: "local", command: [wiring.mcp], environment: { CULLY_AGENT: "opencode" } }, ...config.mcp }
    config.instructions = [...(config.instructions ?? []), wiring.rules]
    await hooks.config(config)
  })
  return { ...hooks, config, "chat.message": harmless(async ({ sessionID }) => void (await channel.ready(sessionID))) }
}

function setup(wiring, context) {
  // OpenCode 1 calls this too, with a context that has no tools.
  if (standsDown(wiring) || !context.tool?.hook) return
  const parentOf = async (sessionID) => (await context.session.get({ sessionID })).parentID
  return second.setup(context, openChannels(wiring, context.location.directory, parentOf))
}

export const always = (wiring) => ({
  id: "cully-always",
  server: (input) => server(wiring, input),
  setup: harmless((context) => setup(wiring, context)),
})
