"""A machine with nothing cached: the worker's libraries come first, and the rest when needed."""

import re
import subprocess
import sys
from importlib.metadata import packages_distributions

from packaging.utils import canonicalize_name

from backtrail.launch import environment
from tests.support.sandbox import ROOT, download_settings, plugin_copy, wait_for

FIRST = (ROOT / environment.FIRST).read_text().splitlines()


def test_the_first_libraries_are_those_of_the_lock():
    assert set(FIRST) < set((ROOT / "requirements.lock").read_text().splitlines())


def test_only_modules_behind_a_call_of_complete_need_later_libraries():
    first = {line.partition("==")[0] for line in FIRST} | {"backtrail"}
    later = [
        module
        for module, names in packages_distributions().items()
        if first.isdisjoint(map(canonicalize_name, names))
    ]
    script = f"""if True:
        import pkgutil, sys
        sys.modules.update(dict.fromkeys({later!r}))
        sys.path.insert(0, {str(ROOT / "worker")!r})
        import backtrail
        for module in pkgutil.walk_packages(backtrail.__path__, "backtrail."):
            try:
                __import__(module.name)
            except ImportError:
                print(module.name.removeprefix("backtrail."))
    """
    failed = subprocess.check_output([sys.executable, "-I", "-c", script], text=True).split()
    # Sync and vectors install their own extras, and the rest with them.
    assert {name for name in failed if not name.startswith("sync.")} == {
        *(
            f"llm.providers.{name}"
            for name in ("base", "anthropic_api", "openai_api", "claude_cli", "codex_cli")
        ),
        *(f"search.vectors.{name}" for name in ("child", "chroma", "embedder")),
        "server.mcp.server",
        "base.system.windows",  # for its system, and not for a library
    }


def test_memory_works_before_the_vector_libraries_are_there(box, embedding_model):
    box.env |= {**download_settings(), "BACKTRAIL_CACHE": str(box.folder / "cache")}
    box.cli("remember", "Deploys are on Tuesdays")
    assert box.request("GET", "/").status_code == 200
    box.cli("stop")

    box.configure(vectors=True, embedding_model=str(embedding_model))
    box.cli("start", env={"PIP_NO_INDEX": "1", "UV_OFFLINE": "1"})
    wait_for(lambda: "could not be installed" in box.cli("status"), 120)
    box.cli("stop")

    wait_for(lambda: "installing its libraries" in box.cli("status"))
    found = box.cli("search", "Tuesdays", "--json")
    assert found["results"]
    assert "installing its libraries" in found["degraded"]
    assert box.cli("flush", "--timeout", 900, "--json")["vectors"]["state"] == "ready"
    assert "Deploys" in box.cli("search", "when do we release", "--date-start", "last week")


def test_where_onnxruntime_has_no_wheel_only_vectors_are_missing(box, model, embedding_model):
    box.root = plugin_copy(box, "9.0.0")
    lock = box.root / "extras" / "vectors.lock"
    lock.write_text(re.sub(r"onnxruntime==[\d.]+", "onnxruntime==0.0.0", lock.read_text()))
    box.env |= {**download_settings(), "BACKTRAIL_CACHE": str(box.folder / "cache")}
    box.configure(vectors=True, embedding_model=str(embedding_model), **model.settings())
    box.cli("remember", "Deploys are on Tuesdays")
    wait_for(lambda: "no build of onnxruntime for this system" in box.cli("status"), 600)
    box.configure(vectors=False)
    assert "Deploys" in box.cli("search", "Tuesdays", "--date-start", "2 weeks ago")
    findings = {row["check"]: row["status"] for row in box.cli("doctor", "--json")}
    assert (findings["environment"], findings["provider"]) == ("PASS", "PASS")
