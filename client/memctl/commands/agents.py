"""The two commands that harnesses run: the MCP bridge, and the hook."""

import os
import signal
import sys

import msgspec

from memctl import terminal
from memctl.command import Context, command, option
from memctl.harnesses import hooks
from memctl.harnesses.known import HARNESSES, UNIDENTIFIED


@command("--root ~/memory")
def mcp(context: Context) -> None:
    """Serve MCP on stdin and stdout, until the input ends."""
    from memctl.mcp.bridge import Bridge
    from memctl.mcp.protocol import serve

    # Harnesses end a server with any signal. The daemon publishes when the connection drops.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve(sys.stdin.buffer, sys.stdout.buffer, Bridge(context))


@command("--harness codex", option("--harness", choices=HARNESSES, help="whose size cap to fit"))
def hook(context: Context) -> None:
    """Answer the hook event on stdin.

    Whatever happens, it exits with 0 and in time, so that memd never stalls or fails a harness.
    """

    def give_up(*_: object) -> None:
        terminal.say("memctl hook: memd did not answer in time; run `memctl doctor`")
        os._exit(0)

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, hooks.Event().seconds_allowed)
    try:
        event = msgspec.json.decode(sys.stdin.buffer.read().strip() or b"{}", type=hooks.Event)
        signal.setitimer(signal.ITIMER_REAL, event.seconds_allowed)
        harness = HARNESSES.get(context.args.harness, UNIDENTIFIED)
        output, remark = hooks.answer(event, harness, context.connect)
    except Exception as error:
        output, remark = "", f"memctl hook: {error}"
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.buffer.write(f"{output}\n".encode() if output else b"")
    if remark:
        terminal.say(terminal.one_line(remark))
