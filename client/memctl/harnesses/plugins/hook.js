import { spawn } from "node:child_process"

// `memctl hook` gives up by itself well before this.
const TIMEOUT_MS = 10_000

// Passes an event to `memctl hook`, and resolves to the text to add or the reason to refuse.
// It never rejects: without memd, the harness carries on as it would have.
function hook(name, fields) {
  return new Promise((resolve) => {
    const options = { stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS, killSignal: "SIGKILL" }
    const child = spawn(COMMAND[0], COMMAND.slice(1), options)
    let output = ""
    child.on("error", () => resolve(""))
    child.on("close", () => resolve(output))
    child.stdout.setEncoding("utf8").on("data", (data) => (output += data))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ hook_event_name: name, ...fields }))
  })
    .then((output) => JSON.parse(output).hookSpecificOutput)
    .then((said) => ({ context: said.additionalContext, refusal: said.permissionDecisionReason }))
    .catch(() => ({}))
}

// Fetches the text for the system message. That is built afresh for each request, so to memd every
// start is a new context, which needs the whole prompt.
async function fetchPrompt(identity) {
  const event = identity.agent_id ? "SubagentStart" : "SessionStart"
  return (await hook(event, { ...identity, source: "clear" })).context ?? ""
}
