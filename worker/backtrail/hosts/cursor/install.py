"""Installs Backtrail in Cursor."""

from backtrail.base.json_values import Json
from backtrail.hosts.cursor.host import HOOKS_FILE
from backtrail.hosts.installer import PLAIN_COMMAND, HookInstaller


class CursorInstaller(HookInstaller):
    program = "cursor-agent"
    hooks_file = HOOKS_FILE
    is_versioned = True
    # It may append the payload as a here-document, which only a line's last command would get.
    command = PLAIN_COMMAND
    server_file = "mcp.json"
    server_needs_type = True

    def entry(self, event: str, command: str) -> Json:
        return {"command": command, "timeout": 10}
