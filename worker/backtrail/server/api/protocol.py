"""HTTP as the worker speaks it."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from backtrail.server.api.guard import REQUEST_BYTES


class LongQueryProtocol(HttpToolsProtocol):
    """httptools refuses an address over 64 KB, which 7,300 Chinese characters fill."""

    def on_url(self, url: bytes) -> None:
        if len(self.url) <= 2 * REQUEST_BYTES:  # enough for the guard to refuse it by name
            super().on_url(url)

    def on_headers_complete(self) -> None:
        self.url, _, query = self.url.partition(b"?")
        super().on_headers_complete()
        self.scope["query_string"] = query
