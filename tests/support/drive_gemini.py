"""The real Gemini CLI, against a scripted model on loopback."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "tools": {"useRipgrep": False},  # which it would download
}


def says(text):
    return [{"text": text}]


def calls(tool, /, **arguments):
    """Steps can be added, for one message with several parts."""
    return [{"functionCall": {"name": tool, "args": arguments}}]


def command(text):
    return calls("run_shell_command", command=text)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text, parts = self.rfile.read(int(self.headers["Content-Length"])).decode(), says("{}")
        if is_streamed := "streamGenerateContent" in self.path:  # the rest are the client's chores
            self.server.requests.append(text)
            parts = self.server.script.pop(0) if self.server.script else says("Unscripted.")
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        body = json.dumps({"candidates": [candidate], "usageMetadata": {"totalTokenCount": 20}})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\n" if is_streamed else body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def gemini_model(script):
    """Gives the server, with the `env` that leads to it and the bodies of its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as model:
        model.script, model.requests = list(script), []
        model.env = {
            "GEMINI_API_KEY": "made-up",
            "GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{model.server_port}",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }
        threading.Thread(target=model.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
    assert model.script == [], "the client ended before the script did"


def run_gemini(gemini, box, prompt, script, *flags):
    """Gives the model's requests, and what the client told the user apart from the reply."""
    with gemini_model(script) as model:
        done = subprocess.run(
            [gemini, "-p", prompt, "--yolo", "-m", "gemini-2.5-flash", *flags],
            cwd=box.repo,
            env=box.env | model.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
    return model.requests, done.stderr
