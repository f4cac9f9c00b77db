"""The class of a `multiprocessing.Pipe` end, which a child rebuilds from its number."""

import sys

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

__all__ = ["Connection"]
