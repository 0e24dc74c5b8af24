// The global plugin of `cully setup --always`: each conversation's events go to a recorder of its own.
import { existsSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { harmless, HOOK_LIMIT_MS, inOrder, runHook } from "./channel.mjs"
import { Cully } from "./plugin.mjs"
import second from "./plugin2.mjs"

// The shared service's environment is that of whichever terminal started it.
const environment = () => (process.argv.includes("--service") ? { ...process.env, CULLY_SESSION: "" } : process.env)

function standsDown({ hook, home }) {
  const { CULLY_SESSION: session, CULLY_HOME: otherHome = home, CULLY_ALWAYS: wanted = "" } = environment()
  const launched = session && [home, otherHome].some((folder) => existsSync(join(folder, "run", session)))
  return launched || /^(0|false|no|off)$/i.test(wanted) || !existsSync(hook[0])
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
    const deliver = async (payload, words) => {
      const conversation = await root
      conversations.add(conversation)
      return runHook([...wiring.hook, ...words], { ...payload, directory, conversation }, environment())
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
      const end = (conversation) => runHook([...wiring.hook, "end"], { conversation }, environment())
      await Promise.all([...conversations].map(end))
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

// Several machines may share this folder. HOME only chooses among those whose Cully is here.
function own(machines) {
  const present = machines.filter(({ hook }) => existsSync(hook[0]))
  return present.find(({ home }) => home.startsWith(`${homedir()}/`)) ?? present[0] ?? machines[0]
}

export const always = (machines) => ({
  id: "cully-always",
  server: (input) => server(own(machines), input),
  setup: harmless((context) => setup(own(machines), context)),
})
