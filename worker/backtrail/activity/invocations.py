"""A command that failed for the way it was called, and the way that worked."""

import re
from itertools import takewhile

from backtrail.activity.attempts import ToolRun
from backtrail.activity.runs import CHECK, Run, covers
from backtrail.activity.verdicts import found_nothing
from backtrail.base import shell
from backtrail.base.shell import Step

_MISCALLED = re.compile(
    r"(?i)not found|no such file|unknown (?:flag|option|command|argument|shorthand|json field)"
    r"|(?:unrecognized|invalid|unexpected|illegal) (?:option|argument|choice|subcommand)"
    r"|^usage:|missing script"
    r"|no module named|cannot find (?:module|package|main module)|could not (?:find|read package)"
    r"|matched no|no tests? (?:ran|files|found)|build constraints exclude|no rule to make"
    r"|does not (?:exist|contain)|externally.managed|permission denied|not a git repo|no upstream"
    r"|no such (?:table|column)|no matches found|bad substitution|read-only variable"
    r"|is not defined|unsupported url|unknown file ext|cannot use import|relative import"
    r"|cannot load such|requires the features|was replaced by"
    r"|\b(?:run|use) .{1,60} instead\b|\b(?:configured to|please|must) use\b|\buse \w+ install\b",
    re.M,
)
_JOB = re.compile(r"test|lint|check|build|install|commit|push")
_CHANCE = re.compile(
    r"(?i)could not resolve host|timed out|ETIMEDOUT|ECONNRESET|rate limit|\b50[23] "
)
# These change what is printed, or how long it may take.
_IDLE = re.compile(
    r"-[vqsx]+|--(?:verbose|quiet|silent|tb=\w+|reporter=\w+|no-color)?|time(?:out)?|\d+s?"
)
_LAUNCHER = re.compile(
    r"(?:\S*/)?(?:python[\d.]*|pip\d?|uv|poetry|node|tsx|ts-node|deno|bunx?|p?npm|npx|yarn|(?:ba|z)?sh"
    r"|docker|(?:docker-)?compose)|-m|run|exec"
)
_SETTING_UP = ("export", "source", "nvm", "fnm")
_SAME_JOB = {"i": "install", "add": "install", "jest": "test", "vitest": "test"}


def steps_of(run: Run) -> list[Step]:
    """The one that matters, after what prepares it, such as a `cd` or an `export`."""
    steps = takewhile(lambda step: step != run.step, shell.steps(run.call.command))
    return [*(step for step in steps if step.program in ("cd", *_SETTING_UP)), run.step]


def words_of(run: Run) -> set[str]:
    """Also those within an argument, such as a query."""
    text = " ".join(word for step in steps_of(run) for word in step.words)
    return set(re.findall(r"""[^\s,;(){}"']+""", text)) - {"run"}


def sounds_miscalled(run: Run) -> bool:
    """Behind a pipe, only its words show that."""
    return run.output.count("\n") < 5 and bool(_MISCALLED.search(run.output))


def is_another_way(failure: Run, run: Run) -> bool:
    """Whether `run` did the job that `failure` was for, with nothing changed in between."""
    if not run.passed or "<<" in run.call.command:
        return False
    old, new = words_of(failure), words_of(run)
    dropped, added = old - new, new - old
    is_miscalled = bool(_MISCALLED.search(failure.output[:2000]))
    if isinstance(failure, ToolRun) or isinstance(run, ToolRun):
        is_same_job = run.program == failure.program and len(old & new) >= len(dropped)
        return is_same_job and any(_is_named(word, failure.output) for word in dropped | added)
    if _CHANCE.search(failure.error):
        return False
    if is_miscalled and _is_launched_otherwise(failure, run):
        return True
    if (not dropped and all(map(_IDLE.fullmatch, added))) or not _keeps_its_job(failure, run):
        return False
    if run.call.folder != failure.call.folder:
        return is_miscalled and run.program == failure.program
    # Where tests ran and failed, leaving them out is no cure.
    is_lost = found_nothing(failure.output) or re.search(
        r"(?i)could not (?:find|read)", failure.error
    )
    may_aim_elsewhere = dropped or not failure.is_check or is_lost
    if not (is_miscalled and may_aim_elsewhere) and not covers(run.step, failure):
        return False
    if not dropped:
        is_set_up = any(word in _SETTING_UP or word.startswith("+") for word in added)
        is_wrapped = run.step.words[0] != failure.step.words[0] or is_set_up
        return is_miscalled or is_wrapped or not failure.is_check
    if is_miscalled:
        complaints = [line for line in failure.output.split("\n") if _MISCALLED.search(line)]
        blame = "\n".join([*complaints, failure.error])
        is_blamed = any(_is_named(word, blame) for word in dropped)
        return is_blamed and (len(old & new) >= len(dropped) or run.program == failure.program)
    # Another verb of the same tool, on the same things.
    (tool, _, verb), (other_tool, _, other_verb) = (
        r.program.partition(" ") for r in (failure, run)
    )
    are_checks = all(word.isalnum() and CHECK.search(word) for word in (verb, other_verb))
    return tool == other_tool and are_checks and dropped == {verb} and len(old & new) > 1


def applies_to(run: Run, failure: Run, other_way: Run) -> bool:
    """Whether `run` makes the mistake that `other_way` mended."""
    words, old, new = words_of(run), words_of(failure), words_of(other_way)
    is_alike = run.program == failure.program and (not old - new or bool(words & (old - new)))
    is_the_cure = run.call.command == other_way.call.command != failure.call.command
    return is_alike and not is_the_cure and (not new - old or not new - old <= words)


def difference_for(run: Run, failure: Run, other_way: Run) -> str:
    """What to change in `run`, if it is about other things than `failure`, and so is the cure."""
    old, new = failure.step.words, other_way.step.words
    if isinstance(run, ToolRun) or (set(old) & set(new)) <= set(run.step.words):
        return ""
    if steps_of(failure)[:-1] != steps_of(other_way)[:-1]:
        return ""
    dropped = " ".join(word for word in old if word not in new)
    added = " ".join(word for word in new if word not in old)
    if added and dropped:
        return f"calling it with `{added}` in place of `{dropped}`"
    return f"calling it with `{added}`" if added else f"calling it without `{dropped}`"


def telling_difference(failure: Run, other_way: Run) -> str:
    """One word that stands for this cure, whatever files or tests it is applied to."""
    if other_way.call.folder != failure.call.folder:
        return other_way.call.folder
    old, new = (
        [part for step in steps_of(run) for part in re.split(r"[\s=:,\"{}]+", step.text) if part]
        for run in (failure, other_way)
    )
    changed = [*(w for w in new if w not in old), *(w for w in old if w not in new)]
    changed = [word for word in changed if not _IDLE.fullmatch(word)]
    return next((word for word in changed if not re.search(r"[/.]", word)), "".join(changed[:1]))


def _is_launched_otherwise(failure: Run, run: Run) -> bool:
    """As `node a.ts` and `npx tsx a.ts`, or `python a/b.py` and `python -m a.b`."""

    def job(step: Step) -> list[str]:
        rest = (word for word in step.arguments if not _LAUNCHER.fullmatch(word))
        plain = (word.removeprefix("./").removesuffix(".py").replace("/", ".") for word in rest)
        return [_SAME_JOB.get(word, word) for word in plain]

    is_here = run.call.folder == failure.call.folder
    is_other = run.step.arguments != failure.step.arguments
    return is_here and is_other and job(run.step) == job(failure.step) != []


def _is_named(word: str, text: str) -> bool:
    name = word.partition("=")[0].rstrip(":").removeprefix("--")
    return len(name) > 1 and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _keeps_its_job(failure: Run, run: Run) -> bool:
    """A build that passes says nothing of tests that failed; but tests need a build."""
    jobs = set(_JOB.findall(failure.program)) - {"build"}
    is_only_asking = {"--help", "--version", "-h", "help"} & set(run.step.words)
    return not is_only_asking and all(job in run.step.text for job in jobs)
