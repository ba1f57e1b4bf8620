"""The far side of simulated GPIO lines: the lock, the lights and the switches."""

from edge.core.hardware import DoorSettings
from tests.mosquitto import eventually

LINES = {"relay": 17, "green_led": 22, "red_led": 23, "buzzer": 24, "exit_button": 5, "contact": 6, "tamper": 13}


class Board:
    """Its door and its case start shut."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.set("contact", 0)
        self.set("tamper", 0)

    def settings(self, **changes):
        return DoorSettings(simulate=self.folder, **LINES | changes)

    def toml(self, *extra):
        lines = (f"{name} = {line}" for name, line in LINES.items())
        return "\n".join(["[door]", f'simulate = "{self.folder}"', *lines, *extra, ""])

    def set(self, name, level):
        draft = self.folder / "draft"
        draft.write_text(str(level))
        draft.replace(self.folder / str(LINES[name]))

    def history(self, name):
        """Each change of level, with its time."""
        file, changes = self.folder / str(LINES[name]), []
        for row in file.read_text().splitlines() if file.exists() else []:
            level, time = row.split()
            if not changes or changes[-1][0] != int(level):
                changes.append((int(level), float(time)))
        return changes

    def levels(self, name="relay"):
        return [level for level, _ in self.history(name)]

    def reaches(self, *levels, name="relay"):
        eventually(lambda: len(self.levels(name)) >= len(levels))
        assert self.levels(name)[: len(levels)] == list(levels)

    def press_exit(self):
        """Until the relay answers."""
        before = len(self.levels())
        self.set("exit_button", 0)
        eventually(lambda: len(self.levels()) > before)
        self.set("exit_button", 1)
