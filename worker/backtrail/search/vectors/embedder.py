"""Text to vectors, with any ONNX sentence model."""

import functools
import re
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer

from backtrail.base.files import read_state
from backtrail.search import passages
from backtrail.search.vectors.models import checksum
from backtrail.search.vectors.process import Model, UnusableModel

Vector = NDArray[np.float32]

# This is enough for a passage, even one of code.
MOST_TOKENS = 256
# Each mark is a token. In an agent's Markdown they are a third of the work, and mean little.
_MARKS = re.compile(r"[ !-&(-/:->@\[-`{-~\u2010-\u2015\u2190-\u27bf]+")
# The inputs that a model may ask for, each with its name in the tokenizer's result.
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}

# Each model has its own range of cosines. These pairs show where this one's lies.
_PROBES = [
    ("why is the page so slow", "The page loaded slowly because of a missing database index."),
    ("how do I deploy", "To deploy, push a tag and the release goes out."),
    ("which date library do we use", "We chose Luxon as the library for dates and times."),
    ("login fails on mobile", "Signing in from a phone gave an error."),
    ("what does she like to cook", "Her favourite dish to make is mushroom risotto."),
    ("when is the flight", "The plane leaves on Friday at nine."),
]
_TRANSLATIONS = ["为什么页面这么慢", "어떻게 배포하나요", "какую библиотеку дат мы используем"]


class Embedder:
    def __init__(self, name: str, folder: Path, weights: str) -> None:
        pooling = read_state(folder / "1_Pooling" / "config.json")
        self._by_first_token = pooling.get("pooling_mode_cls_token", "bge" in name.lower())
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(
            folder / weights, options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [one.name for one in self._session.get_inputs()]
        if unknown := [one for one in self._inputs if one not in _INPUTS]:
            raise UnusableModel(
                f"the model {name} needs the input {unknown[0]}, which Backtrail does not supply"
            )
        self._is_e5 = bool(re.search(r"\be5\b", name.lower()))
        self.query = functools.lru_cache(16)(self._query)
        digest = checksum(folder / weights)[:12]
        self.about = self._measure(f"{Path(name).name}@{digest}/{passages.VERSION}")

    def passage(self, text: str) -> Vector:
        return self._embed("passage", text)

    def _query(self, text: str) -> Vector:
        return self._embed("query", text)

    def _embed(self, role: str, text: str) -> Vector:
        words = _MARKS.sub(" ", text)
        # One at a time: in a batch, a quantised model's vector depends on the other texts.
        tokens = self._tokenizer.encode(f"{role}: {words}" if self._is_e5 else words)
        inputs = {i: np.array([getattr(tokens, _INPUTS[i])], np.int64) for i in self._inputs}
        by_token = np.atleast_2d(self._session.run(None, inputs)[0][0])  # unless it has pooled them
        pooled = by_token[0] if self._by_first_token else by_token.mean(axis=0)
        vector = np.asarray(pooled / np.linalg.norm(pooled), np.float32)
        if not np.isfinite(vector).all():
            raise ValueError("the model gave a vector that is not a number")
        return vector

    def _measure(self, identity: str) -> Model:
        answers = np.array([self.passage(answer) for _, answer in _PROBES])
        cosines = np.array([self.query(question) for question, _ in _PROBES]) @ answers.T
        related = float(cosines.diagonal().mean())
        unrelated = float(cosines[~np.eye(len(_PROBES), dtype=bool)].mean())
        translated = (np.array(list(map(self.query, _TRANSLATIONS))) @ answers.T).diagonal().mean()
        is_multilingual = bool(translated > (related + unrelated) / 2)
        return Model(identity, len(pack(answers[0])), unrelated, related, is_multilingual)

    def unpack(self, blobs: list[bytes]) -> Vector:
        """Return a row for each vector in the blobs. One blob may hold several."""
        numbers = np.frombuffer(b"".join(blobs), "<f2").astype(np.float32)
        return numbers.reshape(-1, self.about.vector_bytes // 2)


def pack(vector: Vector) -> bytes:
    return vector.astype("<f2").tobytes()
