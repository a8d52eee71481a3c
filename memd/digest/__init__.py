"""Finds what is worth saving in a conversation or a document.

Messages go in, and candidates for notes come out. Nothing is stored here: the caller chooses what
to write. The functions are pure, and work by pattern, with no model.

- `extraction` finds the passages of one message that are marked as worth keeping.
- `directives` spots the sentences in which a person gives a standing instruction.
- `candidates` is the entry point. It orders the passages, drops repeats, and gives each a topic.
"""
