"""What launch.sh does, where there is no shell. Arguments: this file, a client, a script."""

import os
import sys

_, this, os.environ["BACKTRAIL_AGENT"], name = sys.argv
try:
    if os.environ.get("BACKTRAIL_DISABLE", "") in ("", "0", "false", "no", "off"):
        os.environ.pop("BACKTRAIL_DISABLE", None)
    if "BACKTRAIL_DISABLE" not in os.environ or name == "user_prompt":
        script = os.path.join(os.path.dirname(this), f"{name}.py")
        with open(script, "rb") as file:
            exec(file.read(), {"__file__": script})
finally:
    os._exit(0)
