// Gives OpenCode 2 the memory server, the rules and the skills.
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { harmless } from "./channel.mjs"

const MEMORY_START_LIMIT_MS = 15000
const MEMORY_LISTING_LIMIT_MS = 3000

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

export async function equip(context, channel) {
  await harmless(connectMemory)(context, channel.mcp)
  await context.session.hook("context", harmless(async ({ system, sessionID }) => {
    await channel.ready?.(sessionID)
    system.push({ type: "text", text: readFileSync(channel.rules, "utf8") })
  }))
  const own = skillsIn(channel.skills)
  await context.skill.transform((skills) => own.forEach((skill) => skills.get(skill.id) || skills.add(skill)))
}
