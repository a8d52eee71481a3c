"""Gathering the files that `memctl import` sends to the daemon.

`gathering` is the entry point: it works out whose memory a path holds, and reads it. `walking`
lists a folder's files, and `includes` follows an instruction file's `@path` lines.
"""
