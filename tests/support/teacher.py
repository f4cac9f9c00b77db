"""Has the scripted model read what is new, and answer with one change to the lessons."""

import re


class Teacher:
    def __init__(self, memory, model):
        self._memory, self._model = memory, model
        self.log = self.shown = ""

    def __call__(self, text="", lesson=None, project="shop", rules=(), **fields):
        """Unless told otherwise, it cites every message and quotes the last."""

        def answer(asked):
            if "<file>\n" in asked.text:
                return {"rules": list(rules)}
            if "<lessons>\n" not in asked.text:
                return {"goal": ""}
            self.shown, _, self.log = asked.text.rpartition("<lessons>")[2].partition("<log>")
            messages = dict(re.findall(r"(?m)^(m\d+) (.+?)(?: \(Pasted: .*)?$", self.log))
            change = {"action": "add", "type": "preference", "text": text}
            change |= {"sources": [*messages], "quote": [*messages.values()][-1]}
            return {"changes": [change | {"lesson": lesson and lesson.citation} | fields]}

        memory, self._model.answers = self._memory, [answer]
        memory.configure(**self._model.settings())
        with memory.parts.store.writing() as db:
            db.execute("update batches set state = 'done'")  # The turns need no catching up.
        memory.facade.knowledge.learn(memory.caller, memory.facade.project_named(project))
        memory.distill()
        memory.configure(provider="none")
        return next(reversed(memory.records("lesson")), None)
