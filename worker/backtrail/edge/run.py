"""`python -I run.py MODULE ARGUMENTS...` runs that module's `main` from this copy of the code."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.path.insert(0, os.path.abspath(__file__).rsplit("/", 3)[0])
    importlib.import_module("backtrail." + sys.argv.pop(1)).main()
