"""Cursor."""

from memctl.harnesses.base import Harness, Registration
from memctl.settings.json_editors import JsonServer


class Cursor(Harness):
    """Cursor, which runs only the MCP bridge."""

    name = "cursor"
    title = "Cursor"
    client_name = "cursor"

    default_home = "~/.cursor"

    def registrations(self) -> list[Registration]:
        return [Registration(self.home() / "mcp.json", "mcp", JsonServer(defaults={}))]
