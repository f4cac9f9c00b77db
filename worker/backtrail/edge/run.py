"""`python -I run.py MODULE ARGUMENTS...` runs that module's `main` from this copy of the code."""

import gc
import importlib
import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.abspath(__file__).rsplit(os.sep, 3)[0])
    module = sys.argv.pop(1)
    if module in ("app", "cli"):
        # sqlite-utils loads numpy where it can: 12 MB that only the vector child has a use for.
        sys.modules["numpy"] = None  # type: ignore[assignment]
    gc.disable()  # Imports make little garbage, and looking for it takes a fifth of their time.
    main = importlib.import_module(f"backtrail.{module}").main
    gc.freeze()
    gc.enable()
    main()
