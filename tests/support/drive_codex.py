"""The real Codex CLI, against a scripted model on loopback."""

import json
import subprocess
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FLAGS = "-m gpt-5.5 -s danger-full-access"


def command(text, **options):
    arguments = json.dumps({"cmd": text, **options})
    return {"type": "function_call", "name": "exec_command", "arguments": arguments}


def polled_command(text):
    """From a script, which is how the default model calls its tools."""
    arguments = json.dumps({"cmd": text, "yield_time_ms": 300})
    script = f"""const run = await tools.exec_command({arguments});
        text(await tools.write_stdin({{session_id: run.session_id, chars: ""}}))"""
    return {"type": "custom_tool_call", "name": "exec", "input": script}


def patch(text):
    return {"type": "custom_tool_call", "name": "apply_patch", "input": text}


def memory_tool(name, **arguments):
    call = {"type": "function_call", "namespace": "mcp__backtrail", "name": name}
    return call | {"arguments": json.dumps(arguments)}


def spawn(task):
    call = {"type": "function_call", "namespace": "multi_agent_v1", "name": "spawn_agent"}
    return call | {"arguments": json.dumps({"message": task})}


def message(text):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content}


def narrated(text, call):
    return call | {"narration": [message(text) | {"phase": "commentary"}]}


def filling_the_window(item):
    """Codex compacts after it, and takes the next item for its summary."""
    return item | {"usage": {"input_tokens": 10**6, "output_tokens": 1, "total_tokens": 10**6}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        item = dict(self.server.scripts["x-openai-subagent" in self.headers].pop(0))
        self.server.keys.append(self.headers["Authorization"])
        if "status" in item:
            self.send_response(item.pop("status"))
            self.end_headers()
            self.wfile.write(json.dumps(item).encode())
            return
        response = {"id": uuid.uuid4().hex, "usage": item.pop("usage", None)}
        narration = item.pop("narration", [])
        item = item if item["type"] == "message" else item | {"call_id": f"call_{response['id']}"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": one} for one in (*narration, item)),
            {"type": "response.completed", "response": response},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def scripted_model(items, subagent_items=()):
    """An item with a `status` is an HTTP error."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as model:
        model.scripts, model.requests, model.keys = [list(items), list(subagent_items)], [], []
        model.url = f"http://127.0.0.1:{model.server_port}/v1"
        threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


def run_codex(codex, box, prompt, items, subagent_items=(), resumes=False, flags=FLAGS):
    """Gives the bodies of the model's requests, a subagent's among them."""
    with scripted_model(items, subagent_items) as model:
        options = [
            'model_provider="mock"',
            f'model_providers.mock={{name="mock",base_url="{model.url}",env_key="MOCK_KEY"}}',
            *("analytics.enabled=false", "check_for_update_on_startup=false"),
            "features.plugins=false",
        ]
        arguments = ["exec", *flags.split()]
        arguments += ["--dangerously-bypass-hook-trust", *(f"--config={o}" for o in options)]
        done = subprocess.run(
            [codex, *arguments, *(["resume", "--last"] if resumes else []), prompt],
            cwd=box.repo,
            env=box.env | {"MOCK_KEY": "made-up"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert (done.returncode, model.scripts) == (0, [[], []]), done.stderr
    return model.requests
