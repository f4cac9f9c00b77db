"""UserPromptSubmit: record the prompt."""

import sys

sys.path.insert(0, __file__.rpartition("hooks")[0] + "worker")

from backtrail.edge.hook import run

run()
