"""The scripted LLM: Anthropic's and OpenAI's protocols, on loopback."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GOOD_ANSWER = {
    "observations": [
        {
            "type": "bugfix",
            "title": "Cart total ignored quantity",
            "narrative": "total() summed prices alone.",
            "facts": ["AssertionError: 3 != 6"],
            "concepts": ["checkout"],
            "files": ["cart.py"],
        }
    ],
    "changes": [],  # This makes it an answer about the lessons too.
    "summary": {
        "request": "Mend the cart's total",
        "completed": "The total multiplies by quantity.",
        "next_steps": "Add a discount test.",
    },
}


@dataclass
class Asked:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        parts = [self.body.get("system", ""), *(m["content"] for m in self.body["messages"])]
        return "\n".join(parts)


class StubModel(ThreadingHTTPServer):
    """Gives `answers` in turn, and then the last for ever. A number is an HTTP status.

    A pair is a status and the whole body, and None hangs up.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.requests, self.error_headers = [GOOD_ANSWER], [], {}
        self.finish_reason = "stop"
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def about_turns(self):
        return [asked for asked in self.requests if '"observations"' in asked.text]

    def settings(self, provider="openai"):
        return {"provider": provider, "base_url": self.url, "model": "m", "api_key": "chosen-key-1"}

    def close(self):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A worker that was killed no longer reads its answer."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = Asked(self.path, {name.lower(): v for name, v in self.headers.items()}, body)
        model.requests.append(asked)
        model.may_answer.wait()
        answer = model.answers.pop(0) if len(model.answers) > 1 else model.answers[0]
        answer = answer(asked) if callable(answer) else answer
        if answer is None:
            return None
        if isinstance(answer, tuple):
            return self._send(*answer)
        if isinstance(answer, int):
            refused = f"refused {asked.headers.get('authorization')}"
            return self._send(answer, {"error": {"message": refused}}, model.error_headers)
        text = answer if isinstance(answer, str) else json.dumps(answer)
        read, written = len(asked.text) // 4, len(text) // 4
        if self.path.partition("?")[0].endswith("/messages"):
            usage = {"input_tokens": read, "output_tokens": written}
            return self._send(200, {"content": [{"type": "text", "text": text}], "usage": usage})
        usage = {"prompt_tokens": read, "completion_tokens": written}
        return self._send(
            200,
            {
                "choices": [{"message": {"content": text}, "finish_reason": model.finish_reason}],
                "usage": usage,
            },
        )

    def _send(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass
