"""Runs the real opencode against a scripted model."""

import json
import subprocess

from tests.support.chat_model import chat_model

SWITCHED_OFF = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")


def run_opencode(opencode, box, prompt, script, *flags, chores=None, **config):
    """Gives the bodies of the model's requests, and adds those without tools to `chores`."""
    _forestall_its_download(box.user_home / ".config" / "opencode")
    with chat_model(script) as model:
        options = {"baseURL": model.url, "apiKey": "made-up"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        providers = {"mock": provider, "other": provider}
        env = box.env | {f"OPENCODE_DISABLE_{name}": "1" for name in SWITCHED_OFF}
        env["npm_config_offline"] = "true"
        env["OPENCODE_CONFIG_CONTENT"] = json.dumps(
            {"model": "mock/m", "provider": providers, "snapshot": False, **config}
        )
        done = subprocess.run(
            [opencode, "run", *flags, prompt],
            cwd=box.repo,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stderr
    if chores is not None:
        chores += model.chores
    return model.requests


def _forestall_its_download(folder):
    """It fetches the types of its plugins unless they seem to be there."""
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    package = {"dependencies": {"@opencode-ai/plugin": "*"}}
    (folder / "package.json").write_text(json.dumps(package))
    (folder / "package-lock.json").write_text(json.dumps({"packages": {"": package}}))
