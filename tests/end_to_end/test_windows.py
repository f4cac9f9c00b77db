"""The core loop on a Windows Python under Wine, with vectors off."""

import json
import re
import shutil
import socket
import sysconfig
from contextlib import closing

import httpx

from backtrail.events import spool
from tests.conftest import program
from tests.support.errands import memory_of
from tests.support.payloads import SAMPLES
from tests.support.sandbox import files_holding, wait_for
from tests.support.wine import Windows, on_windows

ERROR = """Traceback (most recent call last):
  File "src\\cart.py", line 3, in total
    return item['qty']
KeyError: 'qty'"""
PROMPT = "Fix the cart total for Zoë in 東京"

STALLING_CLIENT = """
import subprocess, time
payload = sys.stdin.buffer.read()
hook = subprocess.Popen(sys.argv[1:], bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
hook.stdin.write(payload[:20])
assert (hook.stdout.read(), hook.wait()) == (b"", 0)
hook.stdin.write(payload[20:])
"""

CHILDREN = """
import multiprocessing, subprocess, tempfile, time
from backtrail.base.system import disk, processes, pythons
from backtrail.launch import environment

child = f'''import os, sys; sys.path.insert(0, {sys.path[0]!r})
from backtrail.base.system import channels, processes, resources
resources.lower_priority(19)
processes.when_asked_to_end(lambda: os._exit(7))
(channel := channels.Connection(int(sys.argv[1]))).send("ready")
channel.recv()'''
python, (ours, theirs) = str(environment.folder() / pythons.IN_ENVIRONMENT), multiprocessing.Pipe()
process = processes.start_apart([python, "-c", child, str(theirs.fileno())], (theirs.fileno(),))
assert ours.recv() == "ready"
processes.ask_to_end(process.pid)
assert process.wait(30) == 7

# The pipe ends only once the grandchild has.
grandchild = [sys.executable, "-u", "-c", "import time; print('up'); time.sleep(999)"]
parent = [sys.executable, "-c", f"import subprocess; subprocess.run({grandchild}, stderr=2)"]
with tempfile.TemporaryFile() as output:
    with processes.start_bound(parent, stdout=output, stderr=subprocess.PIPE) as process:
        while b"up" not in disk.written_so_far(output):
            time.sleep(0.05)
    process.stderr.read()
"""

# It stands in for Claude Code behind npm's claude.cmd, and answers with what it was given.
CLAUDE = """
import json, sys
system = open(sys.argv[sys.argv.index("--system-prompt-file") + 1], encoding="utf-8").read()
given = [system, sys.stdin.buffer.read().decode(), "stream-json" in sys.argv]
print(json.dumps({"result": json.dumps(given), "usage": {"input_tokens": 9000}}))
"""

ASK_CLAUDE = """
import subprocess
from backtrail.base.system import pythons
from backtrail.launch import environment

program = f'''import sys; sys.path += [{sys.path[0]!r}, {sys.argv[1]!r}]
from backtrail.llm.providers.claude_cli import complete
from backtrail.llm.request import Request
from backtrail.settings import Settings
request = Request("test", 1, (), {sys.argv[3]!r}, "Go")
answer = complete(request, None, Settings(provider_env={{"PATH": {sys.argv[2]!r}}}))
print(f"[{{answer.text}}, {{answer.input_tokens}}]")'''
subprocess.run([environment.folder() / pythons.IN_ENVIRONMENT, "-c", program], check=True)
"""


def powershell(session, command, output="", fails=False):
    error = f"Exit code 1\n{output}" if fails else None
    return session.tool("PowerShell", {"command": command}, {"stdout": output}, error)


def found(windows, *arguments):
    return windows.cli("search", *arguments, "--json")["results"]


def test_the_core_loop(tmp_path):
    """As one test, since the steps build on each other and Wine is slow to start."""
    with closing(Windows(program("in-wine"), tmp_path)) as windows:
        session = a_hook_without_a_worker_spools_and_starts_one(windows)
        a_turn_is_stored_with_portable_paths(windows, session)
        the_next_session_is_briefed_reminded_and_held(windows)
        the_relay_answers(windows)
        the_viewer_shows_the_feed(windows)
        late_input_is_not_lost(windows)
        hooks_name_a_python_that_runs_though_its_own_folder_is_closed(windows)
        the_off_switches_hold(windows)
        a_transcript_is_imported(windows)
        forgetting_reaches_every_file(windows)
        a_backup_is_restored(windows)
        the_worker_starts_again_on_another_port(windows)
        the_doctor_finds_no_fault(windows)
        other_agents_are_refused(windows)
        the_worker_stops_when_asked(windows)
        children_end_as_they_should(windows)
        a_claude_from_npm_gets_its_instructions_whole(windows)
        a_plugin_that_is_gone_blocks_no_prompt(windows)


def a_hook_without_a_worker_spools_and_starts_one(windows):
    session, failure = windows.session(), windows.home.state / "failure.json"
    windows.python(  # which keeps a hook from starting one
        "import time; from backtrail.base.files import write_object\n"
        "write_object(home.state / 'failure.json', {'at': time.time(), 'message': 'Not yet.'})"
    )
    session.prompt(PROMPT)
    wait_for(lambda: spool.waiting(windows.home))
    failure.unlink()
    powershell(session, "pytest", ERROR, fails=True)
    wait_for(lambda: windows.home.address.exists() and not spool.waiting(windows.home), 60)
    return session


def a_turn_is_stored_with_portable_paths(windows, session):
    (windows.repo / "src").mkdir()
    (windows.repo / "src" / "cart.py").write_bytes(b"return item['quantity']\r\n")
    session.edit("src/cart.py", "return item['qty']", "return item['quantity']")
    powershell(session, "pytest", "1 passed")
    session.reply("The total now counts quantity.")
    session.end()
    windows.cli("flush")
    records = found(windows, "--type", "prompt,tool", "--order-by", "date_asc")
    titles = [PROMPT, "Failed: $ pytest", "Edit src/cart.py", "$ pytest"]
    assert [record["title"] for record in records] == titles
    assert {record["project"] for record in records} == {"shop"}
    assert PROMPT in windows.cli("search", "total", "--type", "prompt")


def the_next_session_is_briefed_reminded_and_held(windows):
    """On a busy machine, a hook may not wait for the answer."""
    assert "src/cart.py" in wait_for(lambda: windows.session().start().context)
    assert windows.session().before("PowerShell", command="git push").raw == {}
    with memory_of(windows) as memory:
        memory.remember("Say quantity", project="shop", when={"on": "error", "shows": "'qty'"})
        note = memory.remember("Ask first", project="shop", when={"on": "command", "runs": "git"})
        memory.facade.knowledge.enforce(memory.caller, [note.id])
    windows.cli("start")
    hint = wait_for(lambda: powershell(windows.session(), "pytest", ERROR, fails=True).context)
    assert "Say quantity" in hint
    denial = wait_for(lambda: windows.session().before("PowerShell", command="git push").raw)
    assert "Ask first" in denial["hookSpecificOutput"]["permissionDecisionReason"]


def the_relay_answers(windows):
    search = {"name": "search", "arguments": {"query": "Zoë"}}
    requests = [
        {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}},
        {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": search},
    ]
    lines = "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in requests)
    printed = windows.output(*windows.mcp_command(), input=lines.encode())
    answers = {one["id"]: one["result"] for one in map(json.loads, printed.splitlines())}
    assert answers[1]["serverInfo"]["name"] == "backtrail"
    assert PROMPT in answers[2]["content"][0]["text"]


def the_viewer_shows_the_feed(windows):
    link = windows.cli("open").strip()
    address = link.partition("/?")[0]
    with httpx.Client(base_url=address, trust_env=False, follow_redirects=True) as browser:
        assert browser.get("/").status_code == 401
        browser.get(link)
        page = browser.get("/live").text
        assert "東京" in page
        script = browser.get(re.search(r'<script[^>]* src="([^"]+)"', page)[1])
        assert script.headers["content-type"].startswith("text/javascript")


def late_input_is_not_lost(windows):
    """Outside git, so its place is sought up to the drive's root."""
    payload = windows.session(windows.folder).payload("UserPromptSubmit", prompt="A tardy prompt")
    command = windows.hook_command("UserPromptSubmit")
    windows.python(STALLING_CLIENT, *command, input=json.dumps(payload).encode())
    wait_for(lambda: found(windows, "tardy", "--project", "*", "--type", "prompt"))


def the_off_switches_hold(windows):
    secret = windows.repository("Secret")
    windows.cli("config", "excluded_projects", on_windows(secret).lower())
    windows.session(secret).prompt("An unrecorded prompt")
    windows.session(BACKTRAIL_DISABLE="1").prompt("An unrecorded prompt")
    assert files_holding(windows.home.path, "unrecorded") == []


def a_transcript_is_imported(windows):
    sample = (SAMPLES.parent / "transcripts" / "session.jsonl").read_text()
    folder = re.search(r'"cwd":"([^"]+)"', sample)[1]
    moved = sample.replace(folder, json.dumps(on_windows(windows.repository("bakery")))[1:-1])
    (windows.folder / "session.jsonl").write_text(moved)
    report = windows.cli("import", on_windows(windows.folder / "session.jsonl"), "--json")
    assert report["errors"] == []
    assert "Edit cart.py" in windows.cli("search", "--project", "bakery", "--type", "tool")


def forgetting_reaches_every_file(windows):
    windows.cli("backup")
    assert len(files_holding(windows.home.path, "tardy")) > 1
    (windows.home.path / "stray.txt").write_text("A TARDY PROMPT")
    (prompt,) = found(windows, "tardy", "--project", windows.folder.name, "--type", "prompt")
    assert "stray.txt" in windows.cli("forget", f"m{prompt['id']}", "--yes")
    assert files_holding(windows.home.path, "tardy") == ["stray.txt"]


def a_backup_is_restored(windows):
    backup = max(windows.home.backups.glob("*-manual.db"))
    windows.cli("remember", "Walnuts come after the backup")
    assert found(windows, "walnuts")
    windows.cli("restore", on_windows(backup), "--yes")
    assert found(windows, "walnuts") == []


def the_worker_starts_again_on_another_port(windows):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    windows.cli("config", "port", str(port))
    wait_for(lambda: f"on port {port}" in (windows.home.logs / "worker.log").read_text(), 60)
    assert str(port) in windows.cli("status")


def the_doctor_finds_no_fault(windows):
    report = windows.run(*windows.launcher, "doctor").stdout.decode()
    assert "An event went through a real hook" in report
    assert re.findall("FAIL.*", report) == []


def other_agents_are_refused(windows):
    done = windows.run(*windows.launcher, "install", "--agent", "codex")
    assert (done.returncode, b"captures only from Claude Code" in done.stderr) == (1, True)


def children_end_as_they_should(windows):
    """What the vector child and a nested `claude` rely on, neither of which runs here."""
    windows.python(CHILDREN)


def a_claude_from_npm_gets_its_instructions_whole(windows):
    npm, system = windows.folder / "npm", 'Zoë said:\n"a & b" is 100% of %PATH%\nin 東京'
    npm.mkdir()
    (npm / "cli.py").write_text(CLAUDE)
    python = windows.python("print(sys.executable)").strip()
    (npm / "claude.cmd").write_text(f'@"{python}" "%~dp0cli.py" %*\r\n')
    libraries = on_windows(sysconfig.get_path("purelib"))  # for httpx, which a first run lacks
    printed = windows.python(ASK_CLAUDE, libraries, on_windows(npm), system)
    assert json.loads(printed) == [[system, "Go", True], 9000]


def the_worker_stops_when_asked(windows):
    assert windows.cli("stop") == "Stopped.\n"
    assert not windows.home.address.exists()  # a killed one would have left it
    assert windows.cli("stop") == "The worker was not running.\n"
    assert spool.missed(windows.home) == []
    assert "Traceback" not in (windows.home.logs / "worker.log").read_text()


def a_plugin_that_is_gone_blocks_no_prompt(windows):
    command = windows.hook_command("UserPromptSubmit")
    shutil.rmtree(windows.home.plugin)
    assert windows.output(*command) == ""


def hooks_name_a_python_that_runs_though_its_own_folder_is_closed(windows):
    """The Microsoft Store's lies in WindowsApps, and is started through an alias elsewhere."""
    windows.python(
        "from backtrail.launch import release\n"
        "sys.base_prefix = 'C:/Program Files/WindowsApps/Python'\n"
        "release.plugin_folder(home)"
    )
    python = windows.hook_command("Stop")[0]
    assert windows.output(python, "-c", "print('It runs.')") == "It runs.\n"
