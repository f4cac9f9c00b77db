"""The real GitHub Copilot CLI, against a scripted model on loopback."""

import subprocess

from tests.support.chat_model import calls, chat_model


def command(text, narration=None):
    return calls("bash", narration, command=text, description="A command")


def offline(model):
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": model.url,
        "COPILOT_PROVIDER_API_KEY": "made-up",
        "COPILOT_MODEL": "scripted",
    }


def run_copilot(copilot, box, prompt, script, *flags):
    """Gives the model's requests, and all that the client printed."""
    with chat_model(script) as model:
        done = subprocess.run(
            [copilot, "-p", prompt, "--allow-all-tools", "--no-auto-update", *flags],
            cwd=box.repo,
            env=box.env | offline(model),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
    return model.requests, done.stdout + done.stderr
