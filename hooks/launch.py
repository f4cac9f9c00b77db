"""What launch.sh does, where there is no shell. Arguments: this file, a client, then its own."""

import os
import sys

_, this, os.environ["BACKTRAIL_AGENT"], name, *when = sys.argv
try:
    if os.environ.get("BACKTRAIL_DISABLE", "") in ("", "0", "false", "no", "off"):
        os.environ.pop("BACKTRAIL_DISABLE", None)
    data = os.path.expanduser(os.environ.get("BACKTRAIL_HOME") or "~/.backtrail")
    has_work = when != ["before"] or os.path.exists(os.path.join(data, "state", "enforced"))
    if has_work and ("BACKTRAIL_DISABLE" not in os.environ or name == "user_prompt"):
        script = os.path.join(os.path.dirname(this), f"{name}.py")
        with open(script, "rb") as file:
            exec(file.read(), {"__file__": script})
finally:
    os._exit(0)
