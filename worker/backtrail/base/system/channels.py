"""What `multiprocessing.Pipe` gives. A child makes one from the number that it was passed."""

import sys

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

__all__ = ["Connection"]
