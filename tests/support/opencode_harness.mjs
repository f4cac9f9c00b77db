// Calls a plugin's handlers as opencode would. Reads [handler, input, output] steps from stdin,
// and prints each output as the plugin left it, with the toasts.
import { readFileSync } from "node:fs"

const { Backtrail } = await import(process.argv[2])
const toasts = []
const client = {
  session: { get: async ({ path }) => ({ data: { id: path.id, directory: process.cwd() } }) },
  tui: { showToast: async ({ body }) => toasts.push(body.message) },
}
const handlers = await Backtrail({ client })
const steps = JSON.parse(readFileSync(0, "utf8"))
for (const [name, input, output] of steps) await handlers[name](input, output)
await handlers.dispose()
console.log(JSON.stringify({ toasts, outputs: steps.map((step) => step[2]) }))
process.exit()
