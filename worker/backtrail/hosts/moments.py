"""What the readers of hooks and transcripts yield. Nothing here is redacted or cut yet."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from backtrail.base.json_values import Json, mapping
from backtrail.events.call import Outcome

# Who sent a prompt, where the client shows that no person did.
Sender = Literal[
    "client",  # a timer, or the text that a slash command stands for
    "hook",  # an order to go on with the turn
    "outside",  # another session or program
]


class Happening:
    """Each subclass is one kind of thing that can happen in a session."""


@dataclass
class SessionStart(Happening):
    cause: str = ""  # such as "startup", "compact" or "fork"


@dataclass
class SubagentStart(Happening):
    pass


@dataclass
class Prompt(Happening):
    text: str
    sender: Sender | None = None
    is_queued: bool = False  # It was sent while the agent worked.


@dataclass
class ToolUse(Happening):
    """A tool call that has ended. Its host's describer for `tool` makes a `Call` of it."""

    tool: str  # the name under which it is stored
    id: str
    input: Json
    output: Any = None  # If the call did not succeed, this is the error.
    outcome: Outcome = "ok"
    exit_code: int | None = None
    folder: str = ""  # where a command was told to run, if not in the session's folder
    details: Json = field(default_factory=dict)  # what the client reports beside the output
    is_deferred: bool = False  # Its id is unknown, so it is stored later, from the transcript.

    @property
    def result(self) -> Json:
        """The output's fields, if it has any."""
        return mapping(self.output)

    @property
    def has_failed(self) -> bool:
        return self.outcome in ("failed", "declined", "interrupted")

    def end_run(self, output: str, exit_code: int) -> None:
        self.output, self.exit_code = output, exit_code
        self.outcome = "failed" if exit_code else "ok"

    def stopped(self, is_interrupted: bool = False, is_declined: bool = False) -> ToolUse:
        """Return the call with the reason that the client gives for its failure, if it failed."""
        if self.outcome == "failed" and is_interrupted:
            return replace(self, outcome="interrupted")
        if self.outcome == "failed" and is_declined:
            return replace(self, outcome="declined")
        return self


@dataclass
class RefusalReason(Happening):
    """The user said why they declined a call.

    A reader yields this before the call, so that its private words are masked in the call too.
    """

    text: str
    use: ToolUse


@dataclass
class Narration(Happening):
    """The agent said something between its calls."""

    text: str


@dataclass
class ProposedPlan(Happening):
    text: str


@dataclass
class Reply(Happening):
    """The agent, or a subagent, ended its turn. The text is empty if the client does not tell."""

    text: str = ""


@dataclass
class ApiError(Happening):
    """The turn ended because the model could not be reached."""

    kind: str


@dataclass
class Rewind(Happening):
    since: float  # the time of the first prompt that the user took back


@dataclass
class Compacting(Happening):
    instructions: str = ""


@dataclass
class Compacted(Happening):
    summary: str


@dataclass
class SessionEnd(Happening):
    cause: str = ""


@dataclass
class Moment:
    """One happening, with its time and its place in a session."""

    id: str
    at: float
    what: Happening = field(default_factory=Happening)
    session: str = ""
    turn: str = ""  # the client's id for the prompt
    subagent: str = ""
    folder: str = ""  # where the client was opened, if that may differ from `cwd`
    cwd: str = ""
    headless: bool = False  # A script runs the client.
    is_background: bool = False  # The client runs the session for its own ends.
    # Only hooks tell these.
    transcript: str = ""
    client_pid: int | None = None
    # Only transcripts tell these.
    branch: str = ""
    remote: str = ""  # the URL of the repository
    commit: str = ""  # the commit at which the session began
    former_turn: str = ""  # the turn under which 0.1.0 imported it

    @property
    def call_id(self) -> str:
        what = self.what.use if isinstance(self.what, RefusalReason) else self.what
        return what.id if isinstance(what, ToolUse) else ""

    def of(self, what: Happening) -> Moment:
        """Return the same time and place, with that happening."""
        return replace(self, what=what)
