"""Messages that were written for a command line, in the words of the console's pages."""

import re

from edge.core.reasons import REASONS
from edge.gallery.warnings import NO_HUB_CLOCK

LABELS = {
    "valid_from": "first day",
    "valid_until": "last day",
    "until_time": "time on the last day",
    "card_alone": "card without a palm",
    "schedule": "hours",
}

_LIGHT = "Check the light at the door, and that no sun or lamp shines into the camera."
_PLACE = "Mark where the hand should be held."
_ADVICE = {
    "unknown_palm": "They may be strangers, people of other doors, or members who should be enrolled again.",
    "fixed_pattern": "Clean the camera's window.",
    "blurred": "Check the camera's focus, and clean its window.",
    "not_a_hand": "Someone may be showing pictures, or the camera's lamps or depth stream need a look.",
    **dict.fromkeys(("too_dark", "glare"), _LIGHT),
    **dict.fromkeys(("too_near", "too_far", "no_palm", "spread_fingers", "hold_still"), _PLACE),
}
_ASK_FOR_TIME = "Ask whoever looks after the hub to give it one"
_FOR_PAGES = {
    "give --date-order": "say how dates are written",
    "; `palmgate hub terminals` lists them": "",
    "give --column 'THAT HEADING=person'": "enter THAT HEADING=person under your own headings",
    "`palmgate hub serve`": "the hub",
    "someone ran `palmgate unlock`": "someone unlocked it at the terminal",
    ", or `palmgate hub resume-sync`": ", or whoever looks after the hub ends that wait",
    "Set their doors, or `all`": "Give them a group or a door",
    "Set their doors to `none`": "Choose “Only the doors ticked”, and tick none",
    "record the day as `consent`": "enter their date of consent",
    "so `card_alone` lets them in nowhere yet": "so they cannot enter by card yet",
    "an until_time": "the time of the last day",
    "to adopt:": "people of its own, whom the hub does not know:",
    "Give it NTP, a real-time clock (`rtc` in its config) or a hub that has one": _ASK_FOR_TIME,
    NO_HUB_CLOCK[NO_HUB_CLOCK.index("Give it NTP") : -1]: _ASK_FOR_TIME,
}
_GIVE_OPTION = re.compile(r"give --[a-z-]+")
_ADVICE_TO_RUN = re.compile(r"Run: palmgate .*")
_WITH_A_COMMAND = re.compile(r" with `palmgate [^`]*`")
_WORD = re.compile(r"(?<![\w'])([a-z]+(?:_[a-z]+)+)(?![\w'])(: )?")


def sentence(message: object) -> str:
    text = str(message)
    if "Ignored columns" not in text:  # there, the names are what a table must have
        text = _ADVICE_TO_RUN.sub("Ask whoever looks after the hub to take them in", detail(text))
        text = _GIVE_OPTION.sub("tick that choice", text).replace("`", "")
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


def words(name: str) -> str:
    return LABELS.get(name, name.replace("_", " ")).capitalize()


def explained(reason: str) -> str:
    return _without_commands(REASONS[reason].explanation) if reason in REASONS else reason


def _without_commands(text: str) -> str:
    for before, after in _FOR_PAGES.items():
        text = text.replace(before, after)
    return _WITH_A_COMMAND.sub("", text)


def _in_words(found: re.Match[str]) -> str:
    word, colon = found[1], found[2] or ""
    if word in REASONS:
        return "" if colon and found.string.startswith(explained(word), found.end()) else f"{explained(word)}{colon}"
    return f"{LABELS.get(word, word)}{colon}"


def detail(text: str) -> str:
    """An event's, which may list a person's fields."""
    return _WORD.sub(_in_words, _without_commands(text))


def advice(reason: str) -> str:
    """For a door at which that reason has become common."""
    return _ADVICE.get(reason, "Run the door's self-test.")
