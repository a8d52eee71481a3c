"""What the scripted model can do, in words that suit every harness."""

from dataclasses import dataclass, field


@dataclass
class Step:
    # With this, the reply reports so many tokens that the harness compacts the conversation.
    fills_context: bool = field(default=False, kw_only=True)


@dataclass
class Say(Step):
    text: str


@dataclass
class CallMemd(Step):
    tool: str
    arguments: dict


@dataclass
class Shell(Step):
    command: str


@dataclass
class Read(Step):
    path: str


@dataclass
class Create(Step):
    path: str
    line: str


@dataclass
class Delegate(Step):
    """Start a subagent, which answers at once."""

    task: str
