"""A model that answers through files, once for each request, whoever writes them."""

import json
import re
import sys
import time
from collections import defaultdict
from pathlib import Path

from backtrail.base.uids import stable_uid
from backtrail.llm.failures import NotAsked
from backtrail.llm.request import Completion, Request


class RecordedAnswers:
    def __init__(self, folder: Path, jobs: list[str]) -> None:
        """If any jobs are named, rules stand in for the others."""
        self._folder, self._jobs = folder, jobs
        self._tokens: dict[str, dict[str, int]] = defaultdict(dict)  # These are by job and request.
        folder.mkdir(parents=True, exist_ok=True)

    def cost(self) -> dict[str, int]:
        found = {}
        for job, requests in self._tokens.items():
            found[f"Model requests for {job}"] = len(requests)
            found[f"Model input for {job}, in tokens"] = sum(requests.values())
        return found

    def put(self, request: Request) -> Path:
        """Write the request out unless it has an answer, and return where that belongs."""
        name = f"{request.job}-{request.prompt_version}-{stable_uid(request.system, *request.uids)}"
        self._tokens[request.job][name] = request.tokens
        if not (answer := self._folder / f"{name}.answer").exists():
            answer.with_suffix(".ids").write_text(json.dumps(dict(request.citations)))
            answer.with_suffix(".request").write_text(f"{request.system}\n\n{request.user}\n")
            print(f"Waiting for {answer}", file=sys.stderr, flush=True)
        return answer

    def __call__(self, request: Request, schema: object, settings: object) -> Completion:
        if self._jobs and request.job not in self._jobs:
            raise NotAsked("it is outside the sample")
        answer = self.put(request)
        while not (answer.exists() and answer.stat().st_size):
            time.sleep(0.2)
        if not request.citations:
            return Completion(answer.read_text(), request.tokens)
        # The answer cites the ids of the run that first asked.
        then = json.loads(answer.with_suffix(".ids").read_text())
        now = {uid: citation for citation, uid in request.citations.items()}
        text = re.sub(r"\bm\d+\b", lambda m: now.get(then.get(m[0]), ""), answer.read_text())
        return Completion(text, request.tokens)
