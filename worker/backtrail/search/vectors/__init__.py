"""Search by meaning.

In the worker: `index` supervises, through `process`, and `meaning` serves one query.
In the child, where a crash or 200 MB can be afforded: `child`, `embedder`, `models` and `chroma`.
"""
