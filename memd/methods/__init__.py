"""The handlers: a request comes in, and a result goes out.

A handler is `async def name(service, peer, request)`, and `table.py` says which socket offers it.
No file here imports another, except that table. What two handlers share belongs in a lower package.

A handler that reads gets its caller from `service.caller_of_read`, and looks through a `View`. A
handler that writes passes two named steps to `service.writes.submit`: a *plan*, which puts the
request's edits in a draft, and a *result*, which builds the reply. Both run on the writer thread.
"""
