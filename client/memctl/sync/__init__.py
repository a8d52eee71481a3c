"""The client's half of sync: running the user's own git, for the daemon, which uses no network.

`rounds` takes one round from the fetch to the push, with `git` on a bare repository in `.memd/`.
`state` is the remote's address and how the last round went. `background` starts a round from a
hook. `memd/sync` describes the merge.
"""
