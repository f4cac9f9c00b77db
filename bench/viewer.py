"""What the viewer costs: `scripts/python -m bench.viewer`."""

import http.client
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from statistics import mean

from backtrail.server.viewer.pages import VIEWER
from bench.corpus import Writer, fill_with_work
from bench.harness import fire, machine, medians, ratio, report
from tests.support.sandbox import Sandbox


def opened(box: Sandbox, path: str) -> http.client.HTTPConnection:
    connection = http.client.HTTPConnection("127.0.0.1", box.home.worker().port)
    connection.request("GET", path, headers={"Authorization": f"Bearer {box.home.worker().token}"})
    return connection


def first_page(box: Sandbox) -> Callable[[], object]:
    def load() -> None:
        assert opened(box, "/live").getresponse().read().count(b'class="card"') == 20

    box.start()
    return load


@contextmanager
def tabs(box: Sandbox, number: int) -> Iterator[None]:
    """Each reads the live stream, as a tab that is being looked at does."""
    connections, heard = [opened(box, "/stream") for _ in range(number)], set()

    def read(connection: http.client.HTTPConnection) -> None:
        with suppress(http.client.HTTPException, OSError):
            heard.update(connection for line in connection.getresponse() if b"card-" in line)

    sockets = [connection.sock for connection in connections]
    for connection in connections:
        threading.Thread(target=read, args=(connection,), daemon=True).start()
    yield
    assert len(heard) == number
    for socket in sockets:
        socket.shutdown(2)


def hook_with_tabs(box: Sandbox) -> None:
    session, writer = box.session(), Writer(1)

    def median() -> float:
        calls = iter([writer.call(session) for _ in range(105)])
        return medians(lambda: fire(box, next(calls), session.env), rounds=100)[0]

    alone, watched = [], []
    for _ in range(5):
        alone.append(median())
        with tabs(box, 10):
            watched.append(median())
    report("Tool hook with ten tabs, over none", ratio(mean(watched), mean(alone)), "1.2x")


def main() -> None:
    with machine() as small, machine() as large:
        fill_with_work(small, 1_000)
        fill_with_work(large, 100_000)
        few, many = medians(first_page(small), first_page(large))
        report("The feed's first page at 100,000 records over 1,000", ratio(many, few), "2x")
        hook_with_tabs(large)
    files = [path for path in (VIEWER / "static").rglob("*") if path.suffix in (".js", ".css")]
    report(
        "Scripts and styles",
        f"{sum(path.stat().st_size for path in files) / 1000:.0f} KB",
        "150 KB",
    )


if __name__ == "__main__":
    main()
