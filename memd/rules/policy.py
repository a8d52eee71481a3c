"""Which of the gate's policies applies to an agent's change."""

from memd.config import Gate, Policy
from memd.records import Change, Entry, scope_of

_STRICTNESS: list[Policy] = ["auto", "ask", "off"]


def policy_for(change: Change, agent: str, gate: Gate) -> Policy:
    """Return the strictest policy that any part of a change falls under.

    Clients choose their own agent and source names, so an override on those can only tighten.
    """
    if not gate.overrides:
        return gate.policy
    policies = {gate.overrides.get(f"agent:{agent}", "auto")}
    # A record that moves is under the policies of both its old place and its new one.
    for record in (side for edit in change.edits for side in (edit.before, edit.after) if side):
        category = record.track if isinstance(record, Entry) else "note"
        source = record.source if isinstance(record, Entry) else agent
        policies.add(gate.overrides.get(f"{category}/{scope_of(record.memory)}", gate.policy))
        policies.add(gate.overrides.get(f"source:{source}", "auto"))
    if change.source:
        policies.add(gate.overrides.get(f"source:{change.source}", "auto"))
    strictest: Policy = max(policies, key=_STRICTNESS.index)
    return strictest
