"""Converters between memd's records and other tools' formats. Pure: they convert, and never infer.

Each built-in adapter is a module with the same attributes that a third party's has.
"""

from memd.adapters import auto_memory, envelope, hermes, instructions, mcp_memory, mem0
from memd.adapters.registry import Registry

__all__ = ["Registry", "with_built_ins"]


def with_built_ins() -> Registry:
    registry = Registry()
    for module in (envelope, mem0, hermes, instructions, auto_memory, mcp_memory):
        registry.register(module)
    return registry
