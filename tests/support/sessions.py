"""Whole sessions, distilled, for tests of what is learned from several."""

from tests.support.payloads import git, repository


def said(memory, *prompts, folder=None, **env):
    session = memory.session(folder, **env)
    for prompt in prompts:
        session.prompt(prompt)
        session.reply("Done.")
    session.end()
    memory.distill()
    return session


def ran(memory, *commands):
    """A command passes; a pair is one that fails, with its output."""
    session = memory.session()
    session.prompt("Look into the slow checkout page")
    for command in commands:
        if isinstance(command, tuple):
            session.bash(*command, fails=True)
        else:
            session.bash(command, "ok")
    session.reply("Done.")
    session.end()
    memory.distill()


def edited(memory, prompt, path, reply="Done.", **env):
    session = memory.session(**env)
    session.prompt(prompt)
    session.edit(path)
    session.reply(reply)
    session.end()
    memory.distill()
    return session


def leave(memory, prompt, path, task):
    """Do some work, and leave a task on the agent's list."""
    session = memory.session()
    session.prompt(prompt)
    session.edit(path)
    session.tool("TaskCreate", {"subject": task}, {"task": {"id": "1"}})
    session.reply("Refunds work.")
    session.end()
    memory.distill()


def switch(memory, branch):
    is_new = not git(memory.repo, "branch", "--list", branch)
    git(memory.repo, "switch", "-q", *(["-c"] if is_new else []), branch)
    if is_new:
        git(memory.repo, "commit", "-q", "--allow-empty", "-m", branch)


def lessons(memory, project="shop"):
    """Those in force."""
    named = memory.facade.project_named(project) if project else None
    return memory.facade.knowledge.lessons(memory.caller, named)


def claims(memory, project="shop"):
    return [lesson.text for lesson in lessons(memory, project)]


def threads(memory):
    return memory.facade.knowledge.threads(memory.caller, memory.facade.project_named("shop"), 50)


def elsewhere(memory, tmp_path):
    """The briefing of a project that has seen nothing."""
    return memory.context(memory.session(repository(tmp_path / "blog")))
