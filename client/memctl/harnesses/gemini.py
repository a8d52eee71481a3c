"""Gemini CLI."""

from memctl.harnesses.base import Harness, Registration
from memctl.settings.json_editors import JsonServer


class Gemini(Harness):
    """Gemini CLI, which runs only the MCP bridge."""

    name = "gemini"
    title = "Gemini CLI"
    client_name = "gemini"

    default_home = "~/.gemini"

    def registrations(self) -> list[Registration]:
        return [Registration(self.home() / "settings.json", "mcp", JsonServer(defaults={}))]
