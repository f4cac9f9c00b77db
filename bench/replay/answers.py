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
    def __init__(self, folder: Path, catches_up: bool, jobs: list[str], later: list[str]) -> None:
        """A sample of sessions does not catch up on the ones before it.

        The requests of the jobs in `later` do not depend on earlier answers, so one run writes them
        all, and a second uses their answers.
        """
        self._folder, self._catches_up, self._jobs, self._later = folder, catches_up, jobs, later
        self.tokens: dict[str, dict[str, int]] = defaultdict(dict)  # by job and request
        folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, request: Request, schema: object, settings: object) -> Completion:
        is_other_job = self._jobs and request.job not in self._jobs
        if is_other_job or (request.catching_up and not self._catches_up):
            raise NotAsked("it is outside the sample")
        name = f"{request.job}-{request.prompt_version}-{stable_uid(*request.uids)}"
        asked, ids, answer = (
            self._folder / f"{name}.{end}" for end in ("request", "ids", "answer")
        )
        self.tokens[request.job][name] = request.tokens
        if not answer.exists():
            ids.write_text(json.dumps(dict(request.citations)))
            asked.write_text(f"{request.system}\n\n{request.user}\n")
            if request.job in self._later:
                raise NotAsked("it is answered later")
            print(f"Waiting for {answer}", file=sys.stderr, flush=True)
        while not (answer.exists() and answer.stat().st_size):
            time.sleep(0.2)
        # The answer cites the ids of the run that first asked.
        then, now = json.loads(ids.read_text()), {uid: m for m, uid in request.citations.items()}
        text = re.sub(r"\bm\d+\b", lambda m: now.get(then.get(m[0]), ""), answer.read_text())
        return Completion(text, request.tokens)
