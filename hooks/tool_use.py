"""PostToolUse, PostToolUseFailure: record the call. PreToolUse: hold it for an enforced lesson."""

import sys

sys.path.insert(0, __file__.rpartition("hooks")[0] + "worker")

from backtrail.edge.hook import run

run()
