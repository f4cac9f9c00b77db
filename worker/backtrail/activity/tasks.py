"""The agent's own list of tasks."""

from dataclasses import replace

from backtrail.base.text import head
from backtrail.events.call import Task
from backtrail.model import Record


def open_tasks(turn: list[Record]) -> str:
    tasks: dict[str, Task] = {}  # by id or subject
    for call in (r.call for r in turn if r.call and r.call.action == "tasks" and not r.failed):
        if not any(task.id is not None for task in call.tasks):
            tasks = {}
        for task in call.tasks:
            key = task.id or task.subject
            tasks[key] = replace(task, subject=task.subject or tasks.get(key, task).subject)
    left = [
        t.subject for t in tasks.values() if t.subject and t.status not in ("completed", "deleted")
    ]
    return head(f"Open tasks: {'; '.join(left)}.", 500) if left else ""
