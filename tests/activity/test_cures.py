"""Other languages' tools, with their output as they print it."""

import pytest

from tests.activity.scenes import edit, ends, fails, hint, remembered

NO_YAML = "E   ModuleNotFoundError: No module named 'yaml'\n1 error in 0.1s"
KEY = "E       KeyError: 'qty'\nFAILED tests/test_cart.py::test_total - KeyError: 'qty'\n1 failed"
TS = "src/a.ts(3,7): error {}".format
NO_VAT = TS("TS2304: Cannot find name 'vat'.")
NO_DB = "Error: connect ECONNREFUSED 127.0.0.1:5432\n Tests  1 failed (1)"
BUN = "error: {}\n      at <anonymous> (/a/cart.test.ts:4:9)\n(fail) {} [0.3ms]\n\n 1 fail".format
JEST = (
    "FAIL src/a.test.js\n  ● {}\n\n    expect(received).toBe(expected) // Object.is equality\n\n"
    "    Expected: {}\n    Received: 3\n\nTests:       1 failed, 1 total"
).format
RSPEC = (
    "Failures:\n\n  1) Cart sums\n     Failure/Error: cart.sum\n\n     NoMethodError:\n"
    "       undefined method `{}' for nil\n     # ./lib/cart.rb:3\n\n1 example, 1 failure"
).format
MAVEN = (
    "[ERROR] COMPILATION ERROR : \n[ERROR] /a/src/Cart.java:[4,9] cannot find symbol\n"
    "  symbol:   class {}\n  location: class Cart\n[INFO] BUILD FAILURE"
).format
JAVAC = (
    "Cart.java:4: error: cannot find symbol\n  {0} a;\n  ^\n  symbol:   class {0}\n1 error".format
)
DOCKER = (
    '#8 0.4 {}\n#8 ERROR: process "/bin/sh -c npm ci" did not complete successfully: exit code: 1\n'
    'ERROR: failed to solve: process "npm ci" did not complete successfully: exit code: 1'
).format
MYPY = "{}.py:3: error: {}\nFound 1 error in 1 file".format
CLIPPY = "error: called `unwrap` on an `Option`\n --> src/a.rs:2:5\n  |\n2 |     a.unwrap();"
RUBOCOP = "{}.rb:1:1: C: [Correctable] Style/FrozenStringLiteralComment: Missing comment.".format
REJECTED = " ! [rejected] main -> main (fetch first)\nerror: failed to push some refs to 'o'"
GRADLE = (
    "CartTest > {}() FAILED\n    org.opentest4j.AssertionFailedError at CartTest.java:9\n\n"
    "FAILURE: Build failed with an exception.\n\nBUILD FAILED in 2s"
).format
VITEST = (
    " FAIL  a.ts > sums\nAssertionError: expected false to be true // Object.is equality\n\n"
    "- Expected\n+ Received\n\n- true\n+ false\n\n \u276f a.test.ts:4:9\n      3| it(() => {{\n"
    "      4|   expect({}).toBe(true)\n       |         ^\n\n      Tests  1 failed (1)"
).format
ONE = "1 passed"


def by_step(command, output, step):
    return [fails(command, output), ends(step), ends(command, ONE)], f"`{step}`"


def by_call(command, output, other):
    return [fails(command, output), ends(other, ONE)], f"`{other}`"


def by_edit(command, output, *change):
    return [fails(command, output), edit(*change), ends(command, ONE)], change[0]


CURED = {
    "prefix": by_call(
        "npm test", "npm error enoent Could not read package.json", "npm --prefix web test"
    ),
    "peers": by_call(
        "npm install",
        "npm error code ERESOLVE\nnpm error ERESOLVE unable to resolve dependency tree",
        "npm install --legacy-peer-deps",
    ),
    "upstream": by_call(
        "git push",
        "fatal: The current branch tax has no upstream branch.",
        "git push -u origin HEAD",
    ),
    "java home": by_call(
        "./gradlew test",
        "> Unsupported class file major version 65\nBUILD FAILED in 1s",
        "JAVA_HOME=/opt/jdk17 ./gradlew test",
    ),
    "nightly": by_call(
        "cargo build",
        "error[E0554]: `#![feature]` may not be used on the stable release channel",
        "cargo +nightly build",
    ),
    "python3 -m": by_call("pytest -q", "zsh: command not found: pytest", "python3 -m pytest -q"),
    "pnpm exec": by_call("tsc --noEmit", "bash: tsc: command not found", "pnpm exec tsc --noEmit"),
    "jest flag": by_call(
        "npx jest --testPathPattern cart",
        'Option "testPathPattern" was replaced by "--testPathPatterns".',
        "npx jest --testPathPatterns cart",
    ),
    "ruff verb": by_call("ruff .", "error: unrecognized subcommand '.'", "ruff check ."),
    "nvm": by_call("npm test", "error: The engine node is incompatible", "nvm use 20 && npm test"),
    "stubs": by_step(
        "uv run mypy .",
        MYPY("a", 'Library stubs not installed for "yaml"  [import-untyped]'),
        "uv add --dev types-PyYAML",
    ),
    "prisma": by_step(
        "pnpm test", "Error: @prisma/client did not initialize yet.", "pnpm prisma generate"
    ),
    "format": by_step(
        "ruff format --check .",
        "Would reformat: a.py\n1 file would be reformatted",
        "ruff format .",
    ),
    "hook": (
        [
            fails(
                "git commit -m 'Add tax'",
                "[warn] a.ts\n[warn] Code style issues found in 1 file.\n"
                "husky - pre-commit script failed (code 1)",
            ),
            ends("npx prettier --write ."),
            ends("git commit -m 'Add tax'"),
        ],
        "prettier --write",
    ),
    "uv run": by_call("pytest", NO_YAML, "uv run pytest"),
    "uv run, not found": by_call(
        "pytest -q", "bash: pytest: command not found", "uv run pytest -q"
    ),
    "uv extra": by_call(
        "uv run pytest",
        "error: Failed to spawn: `pytest`\n  Caused by: No such file or directory",
        "uv run --extra dev pytest",
    ),
    "venv": by_call(
        "python -m pytest", "/usr/bin/python: No module named pytest", ".venv/bin/pytest"
    ),
    "venv python": by_call("python app.py", NO_YAML, ".venv/bin/python app.py"),
    "activate": by_call("pytest", NO_YAML, "source .venv/bin/activate && pytest"),
    "uv pip": by_call("pip install httpx", "error: externally-managed-environment", "uv add httpx"),
    "bundle exec": by_call(
        "rspec", "cannot load such file -- rails (LoadError)", "bundle exec rspec"
    ),
    "wrapper": by_call("gradle test", "bash: gradle: command not found", "./gradlew test"),
    "compose": by_call(
        "docker-compose up -d", "zsh: command not found: docker-compose", "docker compose up -d"
    ),
    "pnpm": by_call(
        "npm install", 'npm error Unsupported URL Type "workspace:": workspace:*', "pnpm install"
    ),
    "bun run test": by_call("bun test", BUN("document is not defined", "a"), "bun run test"),
    "vitest for jest": by_call(
        "npx jest", "SyntaxError: Cannot use import statement outside a module", "npx vitest run"
    ),
    "heap": by_call(
        "npx tsc",
        "FATAL ERROR: JavaScript heap out of memory",
        "NODE_OPTIONS=--max-old-space-size=8192 npx tsc",
    ),
    "features": by_call(
        "cargo test", "error: target `a` requires the features: `db`", "cargo test --features db"
    ),
    "bash": by_call("./run.sh", "bash: ./run.sh: Permission denied", "bash run.sh"),
    "module": by_call(
        "python shop/cli.py",
        "ImportError: attempted relative import with no known parent package",
        "python -m shop.cli",
    ),
    "tsx": by_call(
        "node a.ts",
        'TypeError [ERR_UNKNOWN_FILE_EXTENSION]: Unknown file extension ".ts"',
        "npx tsx a.ts",
    ),
    "make": by_call("make tests", "make: *** No rule to make target 'tests'.  Stop.", "make test"),
    "bun script": by_call(
        "bun run typecheck", 'error: Script not found "typecheck"', "bun run tsc:check"
    ),
    "npm ci": by_step("npm test", "sh: 1: vitest: not found", "npm ci"),
    "bundle": by_step(
        "bundle exec rspec",
        "Could not find rake-13.0.6 in locally installed gems",
        "bundle install",
    ),
    "migrate": by_step(
        "bin/rails test",
        "ActiveRecord::StatementInvalid: no such table: carts",
        "bin/rails db:migrate",
    ),
    "database": by_step("npm test", NO_DB, "docker compose up -d db"),
    "docker start": by_step("npm test", NO_DB, "docker start shop-db"),
    "rebuild": by_step(
        "npm test",
        "Error: The module was compiled against a different Node.js version",
        "npm rebuild better-sqlite3",
    ),
    "build first": by_step("pnpm test", "Error: Cannot find module '@shop/core'", "pnpm build"),
    "tsc": by_edit("bun run tsc:check", NO_VAT, "src/a.ts", "", "import { vat } from './tax'"),
    "bun": by_edit(
        "bun test", BUN("no such table: carts", "sums"), "db.ts", "open()", "migrate(open())"
    ),
    "rspec": by_edit("bundle exec rspec", RSPEC("sum"), "lib/cart.rb", "@a.sum", "items.sum"),
    "maven": by_edit("mvn test", MAVEN("List"), "src/Cart.java", "", "import java.util.List;"),
}


@pytest.mark.parametrize("name", CURED)
def test_a_plain_cure_is_told(memory, name):
    calls, cure = CURED[name]
    assert cure in hint(memory, calls)


def other(command, first, second, *change):
    return by_edit(command, first, *change)[0], fails(command, second)


UNSURE = {
    "another hook failure": (
        by_step(
            "git commit -m x",
            "a.ts is wrong\nhusky - pre-commit script failed (code 1)",
            "npm run format",
        )[0],
        fails("git commit -m y", "b is slow\nhusky - pre-commit script failed (code 1)"),
    ),
    "gradle": other("./gradlew test", GRADLE("sums"), GRADLE("ships"), "Cart.java"),
    "vitest": other("npx vitest run", VITEST("cart.sum()"), VITEST("ship.cost()"), "b.ts"),
    "weaker test": by_edit(
        "pytest",
        "E   assert 3 == 4\n1 failed",
        "tests/test_a.py",
        "assert total() == 4",
        "assert True",
    )[:1],
    "dry run": by_call("git push", REJECTED, "git push --dry-run")[:1],
    "sudo": by_call(
        "npm i -g tsx", "npm error Error: EACCES: permission denied", "sudo npm i -g tsx"
    )[:1],
    "snapshots": by_call("npx jest", "Error: snapshot not found\nTests: 1 failed", "npx jest -u")[
        :1
    ],
    "noCheck": by_call("npx tsc", TS("TS2307: Cannot find module 'a'."), "npx tsc --noCheck")[:1],
    "gradle -x": by_call("./gradlew build", "Error: db not found", "./gradlew build -x test")[:1],
    "maven skip": by_call(
        "mvn package", "Error: db not found", "mvn package -Dmaven.test.skip=true"
    )[:1],
    "lefthook": by_call("git commit -m x", "error: hook declined", "LEFTHOOK=0 git commit -m x")[
        :1
    ],
    "marker": by_call("pytest", NO_YAML, "pytest -m 'not slow'")[:1],
    "other file": by_call("pytest", NO_YAML, "pytest tests/unit")[:1],
    "other package": by_call("cargo test", "error: file not found", "cargo test -p core")[:1],
    "verbose": by_call("npm test", "Error: not found", "npm test -- --verbose")[:1],
    "timeout": by_call("npm test", NO_DB, "timeout 60 npm test")[:1],
    "git add -f": by_call("git add .env", "error: paths are ignored", "git add -f .env")[:1],
    "flaky push": by_call("git push", "fatal: Could not resolve host: a", "git push origin main")[
        :1
    ],
    "other branch": by_call("git push origin main", REJECTED, "git push origin main:mine")[:1],
    "volumes": by_step("npm test", NO_DB, "docker compose down -v && docker compose up -d")[:1],
    "reset db": by_step("npm test", NO_DB, "npx prisma migrate reset")[:1],
    "rm test": by_step("pytest", KEY, "rm tests/test_cart.py")[:1],
    "kill": by_step("npm start", "Error: listen EADDRINUSE :::3000", "kill -9 4121")[:1],
    "a readme": ([fails("npm test", NO_DB), edit("README.md", "a b", "c d"), ends("npm test")],),
    "allow": by_edit("cargo clippy", CLIPPY, "src/a.rs", "", "#[allow(clippy::unwrap_used)]")[:1],
    "rubocop": by_edit("rubocop", RUBOCOP("a"), "a.rb", "x", "x # rubocop:disable all")[:1],
    "any": by_edit(
        "npx tsc", TS("TS2339: Property 'a' does not exist."), "src/a.ts", "b.a", "(b as any).a"
    )[:1],
    "strict": by_edit("npx tsc", NO_VAT, "tsconfig.json", '"strict": true,', '"strict": false,')[
        :1
    ],
    "ruff ignore": by_edit(
        "ruff check",
        "a.py:1:9: B006 Do not use mutable defaults",
        "pyproject.toml",
        "ignore = []",
        'ignore = ["B006"]',
    )[:1],
    "rule off": by_edit(
        "npx eslint .",
        "/a/a.js\n  4:3  error  Unexpected console  no-console",
        "eslint.config.js",
        "",
        "'no-console': 'off',",
    )[:1],
    "commented": by_edit("pytest", KEY, "tests/test_cart.py", "check(cart)", "# check(cart)")[:1],
    "jest": other("npx jest", JEST("sums", 4), JEST("ships", 9), "b.js"),
    "bun": other(
        "bun test",
        BUN("expect(received).toBe(expected)", "sums"),
        BUN("expect(received).toBe(expected)", "ships"),
        "b.ts",
    ),
    "rspec": other("rspec", RSPEC("sum"), RSPEC("zip"), "b.rb"),
    "maven": other(
        "mvn test", MAVEN("List"), MAVEN("Tax"), "src/Cart.java", "", "import java.util.List;"
    ),
    "javac": other(
        "javac Cart.java", JAVAC("List"), JAVAC("Tax"), "Cart.java", "", "import java.util.List;"
    ),
    "docker": other(
        "docker build .",
        DOCKER("npm error code EUSAGE"),
        DOCKER("npm error code E404"),
        "Dockerfile",
    ),
    "mypy": other(
        "mypy .",
        MYPY("a", "Missing return statement  [return]"),
        MYPY("b", "Missing return statement  [return]"),
        "a.py",
        "",
        "return self.total",
    ),
    "tsc": other(
        "npx tsc",
        TS("TS2532: Object is possibly 'undefined'."),
        TS("TS2532: Object is possibly 'undefined'.").replace("a.ts", "b.ts"),
        "src/a.ts",
        "rows[0].id",
        "rows[0]?.id",
    ),
}


@pytest.mark.parametrize("name", UNSURE)
def test_what_is_harmful_or_about_another_error_is_not_told(memory, name):
    assert hint(memory, *UNSURE[name]) == ""


RED = fails("pytest tests/test_cart.py", KEY)
NOT_FIXED = {
    "another makefile": [fails("make -C web test", NO_DB), edit("a.py"), ends("make -C api test")],
    "a rust filter": [fails("cargo test", "error: x y z"), edit("a.rs"), ends("cargo test parses")],
    "no run": [fails("cargo test", "error: x y z"), edit("a.rs"), ends("cargo test --no-run")],
    "another folder": [RED, edit("a.py"), ends("pytest docs", ONE)],
    "another test": [RED, edit("a.py"), ends("pytest tests/test_cart.py::test_tax", ONE)],
    "another crate": [
        fails("cargo test -p cart", "error: x y z"),
        edit("a.rs"),
        ends("cargo test -p tax"),
    ],
    "another script": [
        fails("pnpm --filter web test", NO_DB),
        edit("a.ts"),
        ends("pnpm --filter web lint"),
    ],
    "another tool": [
        fails("bundle exec rspec", RSPEC("a")),
        edit("a.rb"),
        ends("bundle exec rubocop"),
    ],
    "another inline": [
        fails("python -c 'import a'", NO_YAML),
        edit("a.py"),
        ends("python -c 'import b'"),
    ],
    "a stash": [
        RED,
        edit("a.py"),
        ends("git stash && pytest tests/test_cart.py; git stash pop", ONE),
    ],
}
NOT_FAILING = {
    "make": [fails("pytest", "bash: pytest: command not found"), ends("make test", "9 passed")],
    "script": [fails("npx vitest run", NO_DB), ends("npm test", " Tests  9 passed (9)")],
    "a stash": [ends("pytest", ONE), fails("git stash && pytest", KEY), ends("git stash pop")],
    "a file's name": [fails("git add tests/a.py", "fatal: pathspec 'tests/a.py' did not match")],
    "a folder called build": [
        fails("mkdir build", "mkdir: cannot create directory 'build': File exists")
    ],
}


@pytest.mark.parametrize("name", NOT_FIXED)
def test_a_pass_of_something_else_is_no_fix(memory, name):
    assert "Fixed in" not in remembered(memory, NOT_FIXED[name])


@pytest.mark.parametrize("name", NOT_FAILING)
def test_nothing_still_fails_that_was_shown_otherwise(memory, name):
    assert "still fails" not in remembered(memory, NOT_FAILING[name])


def test_the_file_that_an_error_was_met_in_is_not_what_was_called_wrongly(memory):
    calls, _ = by_call(
        "pytest tests/a.py", f"tests/a.py:1: in <module>\n{NO_YAML}", "pytest tests/b.py"
    )
    assert hint(memory, calls) == ""
