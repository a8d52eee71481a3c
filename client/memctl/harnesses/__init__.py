"""The agent harnesses that memd plugs into.

`base.Harness` lists what memd needs to know about a harness. Each harness has a file with one
subclass, which holds all of its facts, and `known.HARNESSES` lists them. All other code asks a
`Harness`, and never tests its name. To add a harness, write its file and add it to that list.

`hooks` answers a harness's session hooks, and `checks` tries out what `memctl setup` registered.
Every hook and every MCP bridge loads the whole list, so a harness's file must be cheap to import.
"""
