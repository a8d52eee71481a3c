"""The `memctl` command, the `mem_*` shims, the MCP bridge and the hooks. All of it is private.

`cli` finds the command in its table, imports that one module of `commands/`, and runs it with a
`command.Context`. A command talks to the daemon through `memd_client`, prints through `terminal`,
and fails by raising a `MemdError`.

The other packages deal with the world outside: `harnesses` knows each agent harness, `settings`
edits their files, `logs` reads their logs, `sources` finds files to import, `mcp` serves their
tools, `hook` answers their events, `sync` runs git, and `supervisors` runs memd as a service.
"""
