"""Imported before Chroma, this spares 17 MB that it loads and never uses when embedded."""

import sys
from types import ModuleType

# It sends traces only to an endpoint in its settings, and ours name none.
_exporter = ModuleType("opentelemetry.exporter.otlp.proto.grpc.trace_exporter")
vars(_exporter)["OTLPSpanExporter"] = None
sys.modules.setdefault(_exporter.__name__, _exporter)

# httpx's own command line, which it does without if the import fails.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
