"""The stdio MCP server.

`protocol` reads JSON-RPC lines, and hands each tool call to the `bridge`, which picks its memd
session. `tools` makes the call and words the result, or `advice` words the refusal. `catalogue`
describes the tools. It does without the MCP SDK, which would cost each agent 70 MB.
"""
