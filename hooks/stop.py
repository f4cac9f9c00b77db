"""Stop, StopFailure, SubagentStop: record the reply, and close the turn or make it go on."""

import sys

sys.path.insert(0, __file__.rpartition("hooks")[0] + "worker")

from backtrail.edge.hook import run

run()
