"""A scripted model on loopback that speaks chat completions, for the clients that do."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}


def says(text):
    return {"content": text}


def calls(tool, narration=None, /, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    return {"content": narration, "tool_calls": [call]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request, message = json.loads(text), says("Untitled")
        # A request with no tools is a chore, such as a title for the session.
        if request.get("tools") and self.server.script:
            self.server.requests.append(text)
            message = self.server.script.pop(0)
        else:
            self.server.chores.append(text)
        message = {"role": "assistant", **message}
        end = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        common = {"id": uuid.uuid4().hex, "created": 0, "model": request.get("model")}
        if request.get("stream"):
            common["object"], kind = "chat.completion.chunk", "text/event-stream"
            chunks = [
                common | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
                common | {"choices": [end | {"delta": {}}], "usage": USAGE},
            ]
            body = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, chunks), "[DONE]"))
        else:
            common["object"], kind = "chat.completion", "application/json"
            body = json.dumps(common | {"choices": [end | {"message": message}], "usage": USAGE})
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def chat_model(script):
    """Gives the server, with its `url` and the bodies of its `requests` and `chores`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as model:
        model.script, model.requests, model.chores = list(script), [], []
        model.url = f"http://127.0.0.1:{model.server_port}/v1"
        threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
    assert model.script == [], "the client ended before the script did"
