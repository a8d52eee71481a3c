"""Activity: what was published, and undoing it."""

from flask import Blueprint, render_template, request
from werkzeug.wrappers import Response

from memctl.panel import daemon
from memctl.panel.display import Paging

blueprint = Blueprint("activity", __name__)


@blueprint.get("/activity")
def show() -> str:
    """List the revisions that pass the address's filters, newest first."""
    client, paging = daemon.connect(), Paging.asked(30)
    memory_id, scope = daemon.chosen_memory()
    page = client.log(
        agent=request.args.get("agent") or None,
        session_id=request.args.get("session") or None,
        memory_id=memory_id,
        scope=scope,
        limit=paging.size,
        offset=paging.start,
    )
    return render_template("activity.html", page=page, paging=paging)


@blueprint.post("/undo/<int:rev>")
def undo(rev: int) -> Response:
    """Undo one revision."""
    daemon.say_undone("Undone.", daemon.connect().undo(rev))
    return daemon.go_to()


@blueprint.post("/undo-session/<session>")
def undo_session(session: str) -> Response:
    """Undo all that a session did."""
    daemon.say_undone("The session is undone.", daemon.connect().undo(session_id=session))
    return daemon.go_to()
