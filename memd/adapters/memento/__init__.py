"""The formats that dsh-memento imports and exports, in the forms that it accepts.

It is stricter than memd: it takes only entries, at most 1,000 at a time, and counts a tag's length
in UTF-16 units. What one of its formats has no field for goes into the entry's text.

- `carrying` has the rules that the three formats share.
- `strict_envelope`, `bullets` and `facts` are the formats.
"""

from memd.adapters.memento import bullets, facts, strict_envelope

ADAPTERS = (strict_envelope, bullets, facts)
