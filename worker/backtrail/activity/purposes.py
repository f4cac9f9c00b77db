"""What a command is for, if it is one that anybody may run at any time."""

import re

from backtrail.activity.runs import program_of
from backtrail.base.shell import Step

# Each with the tools that do nothing else, and the names of a runner's tasks for it.
_PURPOSES = {
    "Check types": ("mypy pyright tsc", "typecheck types tsc"),
    "Run the tests": (
        "pytest unittest jest vitest mocha rspec tox nox phpunit ctest",
        "test tests spec e2e nextest",
    ),
    "Format": ("prettier black isort gofmt rustfmt", "fmt format"),
    "Lint": (
        "eslint biome rubocop golangci-lint flake8 pylint shellcheck",
        "lint clippy vet",
    ),
    "Check": ("pre-commit", "check verify ci"),
    "Build": ("", "build compile"),
    "Generate": ("", "generate codegen"),
    "Start it": ("", "dev start serve"),
}
_RUNNER = re.compile(
    r"p?npm|yarn|bun|deno|nx|turbo|make|just|task|mise|rake|rails|composer|hatch|go|cargo|mvnw?"
    r"|gradlew?|sbt|dotnet|mix|swift|flutter|zig|bazel|playwright|ruff|manage\.py"
)
_INTERPRETERS = ("sh", "bash", "python", "python3")
_OWN_SCRIPT = re.compile(r"(?:\./|scripts?/|bin/)[\w./-]+")
_NOT_AT_ANY_TIME = re.compile(
    r"(?i)\b(?:prod|production|live|deploy|publish|release(?! |$)|drop|delete|destroy|reset|revert"
    r"|install|add|version|help|watch|update)\b|\b(?:npm|bun) ci\b"
)


def purpose_of(step: Step) -> str:
    """As in "Run the tests". Empty for anything that is not known to be harmless."""
    if _NOT_AT_ANY_TIME.search(step.text):
        return ""
    tool = program_of(step).split()[0]
    if tool == "ruff":
        return "Format" if "format" in step.words else "Lint"
    launched = step.arguments[1:2] if step.program in _INTERPRETERS else step.arguments[:1]
    operands = [path.rpartition("/")[2] for path in launched if _OWN_SCRIPT.fullmatch(path)]
    if _RUNNER.fullmatch(tool) or "manage.py" in step.words:
        operands = [word for word in step.arguments[1:] if re.fullmatch(r"\w[\w:-]*", word)]
    tasks = {part for word in operands for part in re.split(r"[:._-]", word)}
    for purpose, (tools, names) in _PURPOSES.items():
        if tool in tools.split() or tasks & set(names.split()):
            return purpose
    return ""
