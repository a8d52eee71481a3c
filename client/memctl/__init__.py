"""The `memctl` command, the `mem_*` shims, the MCP bridge and the hooks. All of it is private."""
