"""UserPromptSubmit: record the prompt."""

import sys

sys.path.insert(0, __file__.rsplit("/", 2)[0] + "/worker")

from backtrail.edge.hook import run

run()
