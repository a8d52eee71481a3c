"""The Markdown files and the head, kept equal in both directions.

The journal remembers each file's *last known text*: what memd last read from it or wrote to it.
Everything here compares a file with that, and never with the head, which may be ahead of it.

A hand edit comes in through three files:

    watch.py         hints that a file has changed
    read_edits.py    compares it with its last known text (reader.py), and gives edits
    apply_edits.py   merges those edits into the head, as a revision by `external`

A revision goes out through one. It has marked its files unwritten, and `write_files.py` renders
each from the head and replaces it.

`mirror.py` decides when each of these runs, and `folder.py` makes every call to the file system.
"""
