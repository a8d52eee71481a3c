"""The stdio MCP server.

`protocol` reads JSON-RPC lines, and hands each tool call to the `bridge`, which picks its memd
session. `tools` checks the call against the `catalogue`, and picks one of the actions in `reading`,
`notes` and `entries`. The action words its result with `wording`, or `advice` words the refusal.
It does without the MCP SDK, which would cost each agent 70 MB.
"""
