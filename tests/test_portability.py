"""What would break on Windows, as far as the source shows it."""

import ast

import pytest

from tests.test_layers import IMPORTED, nodes

MODULES = "fcntl grp posix pty pwd resource select termios tty _winapi ctypes msvcrt nt winreg"
# Some exist on Windows, and do something else there.
NAMES = {
    "os": "chown execl execv execve execvp fchmod fdatasync fork getegid geteuid getgid getloadavg"
    " getpgid getuid kill killpg mkfifo nice pread pwrite setsid statvfs symlink sysconf uname"
    " wait waitpid O_NOFOLLOW O_NONBLOCK",
    "signal": "alarm pause setitimer SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGUSR1 SIGUSR2",
    "socket": "AF_UNIX",
    "time": "tzset",
}
OPTIONS = "creationflags pass_fds preexec_fn process_group shell start_new_session"


def uses_of_one_system():
    names = {f"{module}.{name}" for module, listed in NAMES.items() for name in listed.split()}
    found = [(m, n) for m, n in IMPORTED if n.partition(".")[0] in MODULES.split() or n in names]
    found += [(m, name) for m, node in nodes(ast.Attribute) if (name := ast.unparse(node)) in names]
    return found + [(m, node.arg) for m, node in nodes(ast.keyword) if node.arg in OPTIONS.split()]


@pytest.mark.parametrize("name", ["fcntl", "os.nice", "signal.SIGKILL", "pass_fds", "msvcrt"])
def test_such_uses_are_recognised(name):
    assert name in dict(map(reversed, uses_of_one_system()))


def test_they_are_all_in_one_package():
    assert [use for use in uses_of_one_system() if not use[0].startswith("base.system")] == []


def opens_text(call):
    name = ast.unparse(call.func)
    if name.endswith((".read_text", ".write_text")) or "text" in (k.arg for k in call.keywords):
        return name.startswith("subprocess.") or name.endswith(("read_text", "write_text"))
    words = [str(given.value) for given in call.args if isinstance(given, ast.Constant)]
    is_a_file = name == "open" or (name.endswith(".open") and bool(words or not call.args))
    return is_a_file and not name.startswith(("os.", "raw.")) and not any("b" in w for w in words)


def test_text_is_never_left_to_the_code_page():
    calls = [(module, call) for module, call in nodes(ast.Call) if opens_text(call)]
    assert {"events.spool", "base.words"} <= dict(calls).keys()
    unsaid = [(m, call) for m, call in calls if "encoding" not in (k.arg for k in call.keywords)]
    assert [(module, ast.unparse(call)) for module, call in unsaid] == []
