"""Parses and renders the files under the root.

A file's text goes in and records come out, or the reverse. The functions are pure: `memd.mirror`
does the reading and writing. People edit these files, so text that memd doesn't understand is kept
and written back. A file that can't be parsed raises ParseError, and one in a newer format raises
StoreUnsupportedVersion.

- `layout` says which file a record belongs in.
- `index` handles MEMORY.md, which lists the notes.
- `detail` handles a note's own file.
- `bullets` handles the files of entries.
- `places` handles workspace.json.
- `fields` cleans and parses the values that these formats share.
"""
