"""Several machines with one repository, and a hub between them."""

import random
import uuid
from collections import Counter
from contextlib import closing

from backtrail import trust
from backtrail.store import records
from backtrail.sync.connection import Address, Connection
from backtrail.sync.hub import Hub
from tests.support.memory import Memory
from tests.support.payloads import git
from tests.support.postgres import Line

REMOTE = "git@git.example.com:acme/shop.git"


class Machine(Memory):
    def __init__(self, folder, url, remote=REMOTE):
        super().__init__(folder)
        git(self.repo, "remote", "add", "origin", remote)
        self.configure(sync_url=url, sync_projects=["shop"])

    def try_sync(self):
        return self.parts.syncer.sync(self.caller, self.parts.settings.current.sync_projects)

    def sync(self):
        outcome = self.try_sync()
        assert outcome.problems == []
        return dict(+outcome.tally)

    def everything(self):
        with self.parts.store.reading() as db:
            return records.select(db, "r.kind != 'digest' order by r.id")

    def record(self, text):
        (found,) = (record for record in self.everything() if record.text == text)
        return found

    def versions(self):
        """Each text, with that of its successor."""
        texts = {record.id: record.text for record in self.everything()}
        return {record.text: texts.get(record.superseded_by) for record in self.everything()}

    def observe(self, text, replaces=None):
        """As the distiller stores what a model wrote."""
        uid = uuid.uuid4().hex
        line = {"uid": uid, "kind": "observation", "made_by": "model", "text": text}
        self.add(
            line, *([{"uid": replaces.uid, "text": "x", "superseded_by": uid}] if replaces else [])
        )
        return self.record(text)

    def waiting(self):
        return [one.record.text for one in self.parts.review.waiting()]


class Team:
    def __init__(self, postgres, folder):
        self.postgres, self._folder, self.machines = postgres, folder, []
        self.database = postgres.add_database()
        self.set_up()

    def set_up(self):
        with closing(Connection(Address(self.url("admin")))) as connection:
            Hub(connection)

    def url(self, role, **parts):
        return self.postgres.url(role, self.database, **parts)

    def sql(self, statement, *values, role="admin"):
        return self.postgres.sql(statement, *values, role=role, database=self.database)

    def admit(self, role, project="shop"):
        self.postgres.add_role(role)
        if project:
            self.sql(
                "insert into backtrail.grants values (%s, %s) on conflict do nothing", role, project
            )
        return self.url(role)

    def machine(self, role, project="shop", remote=REMOTE, **parts):
        self.admit(role, project)
        folder = self._folder / f"{role}-{len(self.machines)}"
        self.machines.append(Machine(folder, self.url(role, **parts), remote))
        return self.machines[-1]

    def settle(self):
        for machine in self.machines * 2:
            machine.sync()

    def close(self):
        for machine in self.machines:
            machine.parts.store.close()


class Scramble:
    """Random writes, supersedes, forgets, cut connections and crashes of the hub."""

    def __init__(self, team, replicas, seed):
        self.team, self.random = team, random.Random(seed)
        self.line = Line(team.postgres.port)
        # Most people have two machines.
        self.roles = {}
        for number in range(replicas):
            role = f"member{number * 2 // 3}"
            self.roles[team.machine(role, port=self.line.port)] = role
        self.written, self.forgotten, self.done = {}, set(), Counter()

    def run(self, steps):
        """Gives the numbers of machines that differ, and of records lost and brought back."""
        actions = {"write": 25, "supersede": 25, "forget": 8, "sync": 25, "cut": 14, "approve": 3}
        self.team.settle()
        for step in range(steps):
            (action,) = self.random.choices(list(actions), list(actions.values()))
            getattr(self, f"_{action}")(self.random.choice(self.team.machines), f"Text {step}")
            self.done[action] += 1
            if step % 100 == 50:
                self._crash()
        self.team.settle()
        # Until its author has answered, a request to replace a note is granted only elsewhere.
        while asked := [machine for machine in self.team.machines if machine.waiting()]:
            self._approve(asked[0], "")
            self.team.settle()
        self.line.close()
        states = [machine.versions() for machine in self.team.machines]
        expected = self.written.keys() - self.forgotten
        return {
            "differing": sum(state != states[0] for state in states),
            "lost": sum(len(expected - state.keys()) for state in states),
            "brought back": sum(len(self.forgotten & state.keys()) for state in states),
        }

    def _write(self, machine, text, replaces=None):
        if self.random.random() < 0.5:
            machine.remember(text, supersedes=[replaces.id] if replaces else [])
        else:
            machine.observe(
                text, None if not replaces or trust.is_a_persons(replaces) else replaces
            )
        self.written[text] = self.roles[machine]

    def _supersede(self, machine, text):
        """Of the same few, so that people often replace one record unaware of each other."""
        oldest = sorted(machine.records("note", "observation"), key=lambda record: record.at)[:4]
        self._write(machine, text, self.random.choice(oldest) if oldest else None)

    def _forget(self, machine, _):
        if own := [record for record in machine.everything() if not record.author]:
            record = self.random.choice(own)
            machine.forget(record.id)
            self.forgotten.add(record.text)

    def _approve(self, machine, _):
        for waiting in machine.parts.review.waiting():
            machine.parts.review.approve(machine.caller, [waiting.record.id])

    def _sync(self, machine, _):
        machine.sync()

    def _cut(self, machine, _):
        self.line.allowance = self.random.randrange(12_000)
        self.done["broken off"] += bool(machine.try_sync().problems)
        self.line.allowance = float("inf")

    def _crash(self):
        self.team.postgres.crash()
        assert self.random.choice(self.team.machines).try_sync().problems
        self.team.postgres.start()
        self.done["crash"] += 1
