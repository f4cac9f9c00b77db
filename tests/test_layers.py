"""The shape of the code, as docs/architecture.md describes it."""

import ast
import graphlib
import re
from collections import defaultdict

from backtrail.hosts.registry import HOSTS
from tests.support.sandbox import ROOT

# From the top. A package imports from its own row and from those below.
ROWS = [
    "app",
    "server cli",
    "memory",
    "sync",
    "recall curate transfer",
    "capture distill",
    "repo search llm trust backtests scores",
    "store",
    "activity triggers",
    "model settings credentials clock",
    "edge",
    "hosts",
    "events launch",
    "privacy",
    "base",
]
DEPTH = {package: depth for depth, row in enumerate(ROWS) for package in row.split()}

SOURCE = ROOT / "worker" / "backtrail"
TREES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): tree
    for path in SOURCE.rglob("*.py")
    if path != SOURCE / "__init__.py" and (tree := ast.parse(path.read_text()))
}
FRONTS = ("server", "cli")


def package_of(module):
    return module.partition(".")[0]


def nodes(*kinds):
    """Each with its module, at any depth: an import in a function is an import."""
    return [(m, n) for m, tree in TREES.items() for n in ast.walk(tree) if isinstance(n, kinds)]


def imported_names(node):
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    assert not node.level, "a relative import"
    return [f"{node.module}.{alias.name}" for alias in node.names]


def own_module(name):
    name = name.removeprefix("backtrail.")
    return name if name in TREES else name.rpartition(".")[0]


IMPORTED = [(m, name) for m, n in nodes(ast.Import, ast.ImportFrom) for name in imported_names(n)]
IMPORTS = {(m, own_module(name)) for m, name in IMPORTED if name.startswith("backtrail.")}


def circle(edges):
    graph = defaultdict(set)
    for importer, imported in edges:
        graph[importer] |= {imported} - {importer}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_every_package_has_a_row():
    assert set(map(package_of, TREES)) == DEPTH.keys()


def test_no_import_points_up():
    assert [(a, b) for a, b in IMPORTS if DEPTH[package_of(b)] < DEPTH[package_of(a)]] == []


def test_no_modules_import_each_other_in_a_circle():
    assert circle(IMPORTS) is None


def test_no_packages_import_each_other_in_a_circle():
    assert circle((package_of(a), package_of(b)) for a, b in IMPORTS) is None


def test_the_gateway_knows_nothing_of_those_beside_it():
    used = {package_of(b) for a, b in IMPORTS if package_of(a) == "llm"}
    assert {package for package in used if DEPTH[package] == DEPTH["llm"]} == {"llm"}


def test_fronts_hold_no_sql():
    sql = re.compile(
        r"\s*(select .*\bfrom|insert (or \w+ )?into|update \w+ set|delete from|pragma) "
    )
    texts = [m for m, node in nodes(ast.Constant) if sql.match(str(node.value))]
    calls = [m for m, node in nodes(ast.Attribute) if node.attr.startswith("execute")]
    assert "store.records" in set(texts) & set(calls)
    assert [module for module in (*texts, *calls) if package_of(module) in FRONTS] == []


def test_fronts_do_not_look_behind_the_facade():
    reaching = [m for m, node in nodes(ast.Attribute) if node.attr in ("parts", "_parts")]
    reaching += [a for a, b in IMPORTS if b == "memory.parts"]
    assert "memory.facade" in reaching
    assert [module for module in reaching if package_of(module) in (*FRONTS, "app")] == []


def test_fronts_do_not_import_the_store():
    importers = {package_of(a) for a, b in IMPORTS if package_of(b) == "store"}
    assert "memory" in importers
    assert importers.isdisjoint((*FRONTS, "app"))


def reads_the_wall_clock(node):
    name = ast.unparse(node.func)
    if re.fullmatch(r"time\.(localtime|gmtime|ctime|asctime)", name):
        return not node.args
    if name == "time.strftime":
        return len(node.args) == 1
    return re.search(r"^time\.time(_ns)?$|\bdate(time)?\.(now|utcnow|today)$", name)


def test_the_wall_clock_is_read_only_by_the_clock_below_it_and_for_a_providers_reply():
    readers = {m for m, node in nodes(ast.Call) if reads_the_wall_clock(node)}
    readers |= {m for m, name in IMPORTED if name in ("time.time", "time.time_ns")}
    readers |= {m for m, node in nodes(ast.Attribute) if ast.unparse(node) == "time.time"}
    in_sql = re.compile(r"(?i)\('now'|unixepoch\(\)|current_(date|time)")
    readers |= {m for m, node in nodes(ast.Constant) if in_sql.search(str(node.value))}
    above_hooks = {module for module in readers if DEPTH[package_of(module)] < DEPTH["edge"]}
    assert above_hooks == {"clock", "llm.providers.base", "llm.providers.claude_cli"}


def test_only_what_starts_a_process_makes_a_clock():
    makers = {m for m, node in nodes(ast.Call) if ast.unparse(node.func) == "Clock"}
    assert set(map(package_of, makers)) == {"app", "cli"}


def test_no_client_is_named_outside_hosts():
    naming = {m for m, node in nodes(ast.Constant) if node.value in HOSTS}
    # claude-mem's database has its own name for one, which this translates.
    assert {m for m in naming if package_of(m) != "hosts"} == {
        "transfer.claude_mem",
        "store.migrations.calls_of_0_1",
    }


def test_few_modules_reach_into_one_clients_folder():
    folders = tuple(f"hosts.{name.replace('-', '_')}" for name in HOSTS)
    assert {a for a, b in IMPORTS if b.startswith(folders) and package_of(a) != "hosts"} == {
        # A client as a model's provider, and not as a host.
        "llm.providers.claude_cli",
        "llm.providers.codex_cli",
        "cli.setup",
        "llm.gateway",
        "edge.billing",
        # They try out the plugin itself.
        "cli.demo",
        "cli.doctor.machine_checks",
        "cli.doctor.worker_checks",
    }
