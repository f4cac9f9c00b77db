"""Finds the embedding model's files, and downloads them on first use."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from backtrail.base.errors import BacktrailError
from backtrail.base.files import read_state, write_object
from backtrail.base.home import cache_folder
from backtrail.base.system.locks import locked
from backtrail.base.system.paths import is_absolute
from backtrail.search.vectors.process import UnusableModel

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "*.onnx")
_OTHER_FILES = (
    *("config.json", "tokenizer.json", "tokenizer_config.json"),
    *("special_tokens_map.json", "1_Pooling/config.json"),
)
_CHECKSUMS = "checksums.json"  # of the files as they were downloaded


def locate(name: str, report: Callable[[str], None]) -> tuple[Path, str]:
    """Return the model's folder and its ONNX file. A model that is here needs no network."""
    if is_absolute(name) or name.startswith(("~", ".")):
        folder = Path(name).expanduser()
        if not folder.is_dir():
            raise BacktrailError(f"the model's folder {folder} does not exist")
    else:
        folder = cache_folder() / "models" / name.replace("/", "--")
        with locked(folder.with_name(f"{folder.name}.lock")):
            if not folder.exists():
                _download(name, folder, report)
    return folder, _weights(
        name, (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    )


def discard_if_damaged(folder: Path) -> bool:
    """Delete a download that is no longer as it came. A folder of the user's is left alone."""
    if folder.parent != cache_folder() / "models":
        return False
    recorded = read_state(folder / _CHECKSUMS)
    if recorded and recorded == _checksums(folder, recorded):
        return False
    shutil.rmtree(folder, ignore_errors=True)
    return True


def _checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    present = (name for name in names if (folder / name).is_file())
    return {name: checksum(folder / name) for name in present}


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _weights(name: str, files: Iterable[str]) -> str:
    names = sorted(files)
    found = (file for pattern in _WEIGHTS for file in names if fnmatch(file, pattern))
    if not (weights := next(found, None)):
        raise UnusableModel(f"the model {name} has no ONNX file")
    return weights


def _download(name: str, folder: Path, report: Callable[[str], None]) -> None:
    import huggingface_hub as hub
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            # The library leaves its bars open, and each draws itself again when it is collected.
            if draft.exists() and (megabytes := round((self.total or 0) / 1e6)):
                report(f"downloading {name}: {self.n / 1e6:.0f} of {megabytes} MB")

    report(f"downloading {name}")
    draft = folder.with_name(f"{folder.name}.partial")
    try:
        # list_repo_files would take twenty seconds to give up without a network.
        listed = hub.model_info(name, token=False, timeout=30).siblings or []
        files = {file.rfilename for file in listed}
        weights = _weights(name, files)
        wanted = sorted(files & {*_OTHER_FILES, weights, f"{weights}_data"})
        hub.snapshot_download(
            name,
            allow_patterns=wanted,
            local_dir=draft,
            token=False,
            max_workers=1,  # `report` is not for several threads
            tqdm_class=Progress,
        )
    except UnusableModel:
        raise
    except Exception as error:  # the hub's client raises those of several libraries
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"the hub answered {status}" if status else f"{type(error).__name__}: {error}"
        raise BacktrailError(f"the model {name} could not be downloaded ({cause})") from None
    # Cut off from the hub, the library hands back whatever an earlier try has left.
    if not all((draft / file).exists() for file in wanted):
        raise BacktrailError(f"the model {name} could not be downloaded (the hub broke off)")
    write_object(draft / _CHECKSUMS, _checksums(draft, wanted))
    draft.rename(folder)
