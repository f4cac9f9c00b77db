"""The schema's history, with one module for each release.

A released migration never changes, so it calls no code that may. A later change is one more
function in the newest module.
"""

from backtrail.store.migrations.release_0_3 import migrations

__all__ = ["migrations"]
