"""The stdio MCP server. It does without the SDK, which would cost each agent 70 MB."""
