"""The real Codex CLI, against a scripted model on loopback. Opt in with REAL_CODEX=PATH."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import memctl, run

CODEX = os.environ.get("REAL_CODEX")
FACT = "The bakery's ovens are preheated to 231 degrees."
# Everything that would reach beyond this machine is off.
CONFIG = """\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics = {{ enabled = false }}
feedback = {{ enabled = false }}
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
api_key_model_discovery = false
unbounded_connection_retries = false
enable_request_compression = false

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:{port}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


class Model(BaseHTTPRequestHandler):
    """Saves the fact when asked to, and otherwise just says that it is done."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        said = json.dumps(request["input"])
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Done."}],
        }
        if "Save the fact" in said and "function_call_output" not in said:
            arguments = json.dumps({"action": "add", "text": FACT})
            item = {
                "type": "function_call",
                "call_id": "c1",
                "namespace": "mcp__memd",
                "name": "memory",
                "arguments": arguments,
            }
        events = [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(
            "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()
        )

    def log_message(self, *arguments):
        pass


@pytest.mark.skipif(not CODEX, reason="set REAL_CODEX to run the real Codex CLI")
def test_what_one_run_saves_the_next_has_in_its_context(memd, home):
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (home / ".codex").mkdir()
        (home / ".codex/config.toml").write_text(CONFIG.format(port=server.server_port))
        memctl("setup", "codex", "--yes")
        # The only hooks in this scratch home are the ones that setup has just written.
        codex = [CODEX, "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
        try:
            run(*codex, "Save the fact. From now on, weigh flour in grams.")
            assert "staged: add entry" in json.dumps(server.requests[-1]["input"])
            assert memd.texts() == [FACT] and memd.owner.status().sessions == []
            assert len({row.session_id for row in memd.owner.audit().rows}) == 1
            [candidate] = json.loads(memctl("digest", "--json").stdout)["candidates"]
            assert candidate["body"] == "From now on, weigh flour in grams."
            server.requests.clear()
            run(*codex, "Hello.")
            assert FACT in json.dumps(server.requests[0]["input"])
        finally:
            server.shutdown()
