"""Checks of the store and the running worker."""

import tempfile
import time
import uuid
from pathlib import Path
from typing import Literal

from backtrail.base.errors import BacktrailError
from backtrail.base.finding import Finding, passed
from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.cli.common import get, post
from backtrail.cli.doctor.machine_checks import installations
from backtrail.cli.syncing import describe_sync
from backtrail.clock import Clock
from backtrail.events import spool
from backtrail.events.pauses import Pauses
from backtrail.hosts.claude_code.install import fire_hook
from backtrail.launch import client, release, starter
from backtrail.memory.database_file import DatabaseFile
from backtrail.settings import SettingsFile

PROBE_SECONDS = 10


def worker(home: Home) -> Finding:
    address = starter.ensure_worker(home)
    assert address
    try:
        client.request(address, "/health", timeout=5)
    except BacktrailError as error:
        return Finding(
            "FAIL", str(error), f"Run {home.command('stop')}.", lambda: client.stop_worker(home)
        )
    if (wanted := SettingsFile(home).current.port) not in (0, address.port):
        remedy = f"Pick another with {home.command('config port NUMBER')}."
        return Finding("WARN", f"Port {wanted} is taken, so it is on {address.port}.", remedy)
    return passed(f"It answers on port {address.port}.")


def database(home: Home) -> Finding:
    try:
        fault = DatabaseFile(home, Clock()).damage()
    except BacktrailError as error:
        return Finding("FAIL", str(error), "Fix that cause. The file itself shows no damage.")
    if not fault:
        return passed("The database is intact.")

    def recover() -> None:
        home.suspect.touch()
        client.stop_worker(home)
        starter.ensure_worker(home)

    remedy = f"{home.command('doctor --fix')} sets it aside, and goes back to the newest backup."
    return Finding("FAIL", fault, remedy, recover)


def full_text_index(home: Home) -> Finding:
    file = DatabaseFile(home, Clock())
    if file.full_text_agrees():
        return passed("It agrees with the records.")
    return Finding(
        "FAIL",
        "It does not agree with the records.",
        f"Run {home.command('doctor --fix')}.",
        file.rebuild_full_text,
    )


def vector_index(home: Home) -> Finding:
    if (vectors := get("/internal/status")["vectors"])["state"] == "off":
        return passed("It is turned off.")
    if shortfall := get("/api/search", query="is the index awake", project="*")["degraded"]:
        remedy = f"Wait, or run {home.command('reindex')}."
        return Finding("WARN", shortfall, remedy, lambda: post("/internal/reindex", {}))
    return passed(f"It is ready, with {vectors['model']}.")


def queue(home: Home) -> Finding:
    report, flush = get("/internal/status"), f"Run {home.command('flush --retry')}."
    if missed := spool.missed(home):
        return Finding(
            "WARN", " ".join(missed), f"{home.command('import claude-code')} refills them."
        )
    if stuck := report["failed"] + len(spool.waiting(home)):
        detail = f"{count(stuck, 'event or batch', 'events or batches')} failed or still wait."
        return Finding(
            "WARN", detail, flush, lambda: post("/internal/flush", {"timeout": 30, "retry": True})
        )
    return passed(f"No event waits to be stored; {report['queue']:,} in the queue.")


def provider(home: Home) -> Finding:
    if (model := get("/internal/status")["model"])["provider"] == "none":
        return passed("No model is set, so summaries are simpler.")
    if error := post("/internal/try-provider", {}, timeout=200)["error"]:
        remedy = f"Check the sign-in or the key, and {home.command('config')}."
        return Finding("FAIL", f"{model['provider']}: {error}", remedy)
    return passed(f"{model['provider']} answered one small request, charged to {model['payer']}.")


def budget(home: Home) -> Finding:
    model = get("/internal/status")["model"]
    detail = f"{model['tokens_today']:,} of {model['daily_token_budget']:,} tokens are used today."
    if model["provider"] != "none" and model["tokens_today"] >= model["daily_token_budget"] * 0.9:
        return Finding(
            "WARN", detail, f"Raise it with {home.command('config daily_token_budget NUMBER')}."
        )
    return passed(detail)


def sync(home: Home) -> Finding:
    if not get("/internal/status")["sync"]:
        return passed("It is not set up.")
    outcome = post("/internal/sync", {}, timeout=3600)  # It syncs only what was agreed to.
    state = get("/internal/status")["sync"]
    if state["problems"]:
        cause, _, remedy = state["problems"][0].rpartition("; ")
        status: Literal["FAIL", "WARN"] = "FAIL" if outcome["problems"] else "WARN"
        return Finding(
            status, f"{cause} ({describe_sync(state)}).", remedy[:1].upper() + remedy[1:]
        )
    return passed(f"{describe_sync(state)}.")


def round_trip(home: Home) -> Finding:
    if Pauses.EVERYTHING in Pauses(home).names():
        return Finding("WARN", "Recording is paused.", f"Run {home.command('resume')}.")
    root = next((one.root for one in installations(home) if one.root), None) or release.newest(home)
    word = f"probe{uuid.uuid4().hex}"
    with tempfile.TemporaryDirectory(prefix="backtrail-doctor-") as folder:
        fire_hook(root, Path(folder), "UserPromptSubmit", session_id=word, prompt=word)
        deadline = time.monotonic() + PROBE_SECONDS
        while not post("/internal/take-probe", {"word": word})["found"]:
            if time.monotonic() > deadline:
                remedy = f"Check excluded_projects, then run {home.command('install')}."
                return Finding(
                    "FAIL", f"An event sent through the hooks in {root} never arrived.", remedy
                )
            time.sleep(0.2)
    return passed("An event went through a real hook, was found by search, and was removed.")


NEEDING_THE_WORKER = [vector_index, queue, provider, budget, sync, round_trip]
