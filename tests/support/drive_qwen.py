"""Runs the real Qwen Code against a scripted model."""

import json
import subprocess
from pathlib import Path

from tests.conftest import program
from tests.support.chat_model import chat_model

QUIET = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}


def run_qwen(box, prompt, script, *flags):
    """Gives the bodies of the model's requests."""
    (system := box.folder / "qwen-system.json").write_text(json.dumps(QUIET))
    with chat_model(script) as model:
        env = box.env | {
            "PATH": f"{box.env['PATH']}:{Path(program('node')).parent}",
            "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(system),
            "OPENAI_API_KEY": "made-up",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_MODEL": "m",
        }
        done = subprocess.run(
            [program("qwen"), "-p", prompt, "--yolo", "--auth-type", "openai", *flags],
            cwd=box.repo,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stderr
    return model.requests
