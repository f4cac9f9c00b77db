"""A stretch of work, written as a list of calls."""


def fails(command, output):
    return lambda session: session.bash(command, output, fails=True)


def ends(command, output=""):
    """With status 0, which may be that of a pipe's last command."""
    return lambda session: session.bash(command, output)


def edit(path, old="x = 1", new="x = 2"):
    return lambda session: session.edit(path, old, new)


def play(memory, calls):
    session = memory.session()
    session.prompt("Make the cart total count quantities")
    for call in calls:
        call(session)
    session.reply("That is all.")
    session.end()


def hint(memory, calls, again=None):
    """What another session hears when the first call fails again."""
    play(memory, calls)
    return (again or calls[0])(memory.session()).context


def remembered(memory, calls):
    play(memory, calls)
    memory.distill()
    return "\n".join(f"{r.title}\n{r.text}" for r in memory.records("observation", "summary"))
