"""Sessions fire real hooks while things break. The same seed picks the same faults."""

import os
import random
import resource
import signal
import sqlite3
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from glob import glob
from itertools import pairwise

import psutil

from tests.support.sandbox import wait_for
from tests.support.stub_model import GOOD_ANSWER

FAKETIME = next(iter(glob("/usr/lib/*/faketime/libfaketime.so.1")), None)
# A `claude` that passes its prompt to the scripted model.
PROVIDER = """#!{python} -IS
import json, sys, urllib.request
body = json.dumps({{"messages": [{{"content": sys.stdin.read()}}]}}).encode()
opener = urllib.request.build_opener(urllib.request.ProxyHandler({{}}))
answer = json.load(opener.open("{url}/messages", body))
print(json.dumps({{"result": answer["content"][0]["text"]}}))
"""


@dataclass
class Outcome:
    lost: int
    doubled: int
    out_of_order: int  # by their times, as they are shown
    stored_late: int  # after the next one, because a busy machine held up the spooling
    misfiled: int  # turns with other events than their own five
    undistilled: int  # turns with no summary
    left_over: int  # processes
    faults: Counter
    hook_seconds: list = field(repr=False)


class Storm:
    def __init__(self, box, model, seed):
        self.box, self.model, self.random = box, model, random.Random(seed)
        self.faults, self.times, self.clock, self.clocks = Counter(), [], {}, {}

    def use_a_provider_process(self):
        (script := self.box.folder / "bin" / "claude").parent.mkdir()
        script.write_text(PROVIDER.format(python=sys.executable, url=self.model.url))
        script.chmod(0o755)
        self.box.env["PATH"] = f"{script.parent}:{self.box.env['PATH']}"
        self.box.configure(provider="claude-cli", daily_token_budget=10**9)

    def run(self, sessions, turns, faults):
        """Each turn is five events. The faults are spread evenly over them, in a seeded order."""
        self.box.start()
        self.random.shuffle(faults := list(faults))
        total = sessions * turns * 5
        with ThreadPoolExecutor(sessions) as pool:
            self.allowed = total // (len(faults) + 1)
            played = [pool.submit(self._play, number, turns) for number in range(sessions)]
            try:
                for number, fault in enumerate(faults, 2):
                    self.allowed = total * number // (len(faults) + 1)
                    wait_for(self.box.home.worker, 120)
                    with suppress(psutil.NoSuchProcess, ProcessLookupError, AttributeError):
                        getattr(self, fault)(psutil.Process(self.box.home.worker().pid))
                        self.faults[fault] += 1
                    self._await_events()
            finally:
                self.allowed = total + sessions
            sent = [session.result() for session in played]
        return self._outcome(sent)

    def _await_events(self):
        """Sessions run a little ahead, so that each fault meets events in flight."""
        wait_for(lambda: len(self.times) >= self.allowed - 10, 300)
        self.box.session().start("resume")  # a hook is what starts the worker again

    def _play(self, number, turns):
        session, sent = self.box.session(), []
        for step in range(turns * 5):
            wait_for(lambda: len(self.times) < self.allowed, 600)
            text, began = f"s{number}e{step}", time.monotonic()
            session.env = {n: v for n, v in session.env.items() if "FAKE" not in n} | self.clock
            (session.prompt, *[session.bash] * 3, session.reply)[step % 5](text)
            self.clocks[text] = session.env.get("FAKETIME")
            self.times.append(time.monotonic() - began)
            sent.append(text)
        return sent

    def _outcome(self, sent):
        self.model.answers = [GOOD_ANSWER]
        self.box.run("flush", "--retry", "--timeout", 600)
        self.box.cli("stop")
        with closing(sqlite3.connect(self.box.home.database)) as db:
            sql = """select ltrim(text, '$ '), at, turn_id from records
                where made_by is null order by id"""
            rows = db.execute(sql).fetchall()
            (undistilled,) = db.execute("""select count(*) from turns where not exists
                (select 1 from records where turn_id = turns.id and kind = 'summary')""").fetchone()
        place = {text: (position, at) for position, (text, at, _) in enumerate(rows)}
        pairs = [(a, b) for texts in sent for a, b in pairwise(texts) if a in place and b in place]
        timed = [(a, b) for a, b in pairs if self.clocks[a] == self.clocks[b]]
        with suppress(AssertionError):
            wait_for(lambda: not self._ours(), 10)
        return Outcome(
            lost=sum(text not in place for texts in sent for text in texts),
            doubled=len(rows) - len(place),
            out_of_order=sum(place[a][1] > place[b][1] for a, b in timed),
            stored_late=sum(place[a][0] > place[b][0] for a, b in pairs),
            misfiled=sum(size != 5 for size in Counter(turn for *_, turn in rows).values()),
            undistilled=undistilled,
            left_over=len(self._ours()),
            faults=self.faults,
            hook_seconds=self.times,
        )

    def _ours(self):
        processes = psutil.process_iter(["environ"])
        return [
            p for p in processes if (p.info["environ"] or {}).get("HOME") == str(self.box.user_home)
        ]

    def _for_a_while(self):
        time.sleep(self.random.uniform(0.6, 1.5))

    def _freeze(self, processes):
        for process in processes:
            process.suspend()
        self._for_a_while()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()

    def _children(self, worker, part):
        def found():
            with suppress(psutil.NoSuchProcess):
                return [child for child in worker.children() if part in " ".join(child.cmdline())]

        with suppress(AssertionError):
            return wait_for(found, 5)
        raise ProcessLookupError  # there was none to hit, so the fault does not count

    def kill_worker(self, worker):
        time.sleep(self.random.uniform(0, 0.15))
        worker.kill()

    def freeze_worker(self, worker):
        self._freeze([worker])

    def kill_vectors(self, worker):
        os.kill(self._children(worker, "vectors.child")[0].pid, signal.SIGKILL)

    def freeze_vectors(self, worker):
        self._freeze(self._children(worker, "vectors.child"))

    def kill_provider(self, worker):
        self._children(worker, "bin/claude")[0].kill()

    def freeze_provider(self, worker):
        self._freeze(self._children(worker, "bin/claude"))

    def fill_disk(self, worker):
        """For the worker, every write to a file now fails."""
        worker.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        self._for_a_while()
        for process in (worker, *worker.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    def lock_database(self, worker):
        with closing(sqlite3.connect(self.box.home.database, timeout=30)) as db:
            db.execute("begin immediate")
            time.sleep(2.5)

    def move_clock(self, worker):
        """That of the hooks, which gives each event its time."""
        offset = f"{self.random.choice('+-')}{self.random.randint(1, 72)}h"
        self.clock = {"LD_PRELOAD": FAKETIME, "FAKETIME": offset, "DONT_FAKE_MONOTONIC": "1"}

    def hang_model(self, worker):
        self.model.may_answer.clear()
        self._for_a_while()
        self.model.may_answer.set()

    def upset_model(self, worker):
        self.model.answers = [401, "Please sign in", 429, {"summary": []}, GOOD_ANSWER]


FAULTS = [
    *("kill_worker", "freeze_worker", "kill_vectors", "freeze_vectors", "kill_provider"),
    *("freeze_provider", "fill_disk", "lock_database", "move_clock", "hang_model", "upset_model"),
]
