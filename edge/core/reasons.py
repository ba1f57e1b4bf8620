"""The `reason` of an event or an answer, by kind. The values are public, and no two kinds share one."""

from enum import StrEnum
from typing import Self


class Reason(StrEnum):
    explanation: str

    def __new__(cls, value: str, explanation: str = "") -> Self:
        reason = str.__new__(cls, value)
        reason._value_ = value
        reason.explanation = explanation
        return reason


class Matching(Reason):
    """What came of comparing a palm with the gallery, at the door or at enrolment."""

    MATCH = "match", "the palm is enrolled"
    UNKNOWN_PALM = "unknown_palm", "the palm is not enrolled for this door, or was not recognised"
    AMBIGUOUS = "ambiguous", "the palm matches two people"
    NOT_A_HAND = "not_a_hand", "the palm's picture does not have the shape of a hand"
    SAMPLES_DISAGREE = "samples_disagree", "the samples do not show the same palm"
    ALREADY_ENROLLED = "already_enrolled", "the palm belongs to someone else"


class Denial(Reason):
    """Why a palm that matched, or was never compared, opens nothing."""

    LOCKDOWN = "lockdown", "the door is in lockdown"
    BLOCKED = "blocked", "the person is blocked at this terminal"
    SUSPENDED = "suspended", "the person is suspended"
    WRONG_DOOR = "wrong_door", "the person may not use this door"
    NOT_YET_VALID = "not_yet_valid", "the person's first day has not come"
    EXPIRED = "expired", "the person's last day is over"
    OUTSIDE_HOURS = "outside_hours", "it is outside the person's hours"
    HOLIDAY = "holiday", "it is a holiday, and outside the person's holiday hours"
    CLOCK_UNTRUSTED = "clock_untrusted", "the person has a time rule, and the clock cannot be trusted"
    STALE_FRAME = "stale_frame", "the picture was too old to open the door"
    ENROLLING = "enrolling", "the camera is enrolling someone"
    NO_CARD = "no_card", "this door needs a card before the palm"
    UNKNOWN_CARD = "unknown_card", "the card is not that of any one person"
    PALM_NEEDED = "palm_needed", "the card's holder must show a palm too"
    SLOWED_DOWN = "slowed_down", "too many palms were denied: wait, then try again"


class Advice(Reason):
    """Why a frame cannot be used."""

    NO_HAND = "no_hand", "no hand is in view"
    NO_PALM = "no_palm", "show your whole palm to the camera"
    SPREAD_FINGERS = "spread_fingers", "spread your fingers"
    TOO_FAR = "too_far", "move your hand closer"
    TOO_NEAR = "too_near", "move your hand back"
    BLURRED = "blurred", "the picture is blurred: hold your hand still"
    TOO_DARK = "too_dark", "the picture is too dark"
    GLARE = "glare", "glare hides the palm: tilt your hand a little"
    DEPTH_HOLES = "depth_holes", "too much of the palm has no depth reading: face it to the sensor"
    TOO_COARSE = "too_coarse", "the depth sensor is too coarse to show creases"
    TOO_NOISY = "too_noisy", "the sensor is too noisy to show creases"
    NO_CREASES = "no_creases", "the surface has no creases"
    HOLD_STILL = "hold_still", "hold your hand still until the lamps have flashed"
    BAD_FILE = "bad_file", "the file cannot be read as a frame"


class Fault(Reason):
    """What is broken. A denial that a fault causes carries it as its reason."""

    FIXED_PATTERN = "fixed_pattern", "the pictures share a pattern that is not skin: clean the camera's window"
    STORE_DAMAGED = "store_damaged", "the gallery is damaged"
    STORE_TOO_NEW = "store_too_new", "the gallery was written by a newer release"
    STORE_UNUSABLE = "store_unusable", "the gallery cannot be read or written"
    KEY_LOST = "key_lost", "the gallery's key is missing or wrong"
    NO_CAMERA = "no_camera", "the camera gives no frames"
    NO_SHAPE = (
        "no_shape",
        "the camera cannot tell a hand from a photograph, so no palm is admitted: "
        'add [camera.lamps] or [camera.depth] to the config, or put hand_check = "none" at its top',
    )
    DEAD_LAMP = "dead_lamp", "a lamp gives no light: check the lamps with `palmgate aim`"
    NO_DEPTH = "no_depth", "the depth stream shows nothing where there is a hand: check it with `palmgate aim`"
    NO_GPIO = "no_gpio", "the door's inputs and outputs cannot be used"
    NO_PANEL = "no_panel", "no access panel is polling the reader"
    NO_CARD_READER = "no_card_reader", "the card reader does not answer"
    CARD_NOT_SENT = "card_not_sent", "the access panel was not given the person's card number"
    RETIRED = "retired", "the hub has removed this terminal, so it has erased its people"
    SYNC_STALE = "sync_stale", "the hub has not answered for too long"
    ERROR = "error", "something failed, so the door stays locked"


class Alarm(Reason):
    """What needs someone's attention at a door."""

    REPEATED_DENIALS = "repeated_denials", "several palms in a row were denied"
    REPEATED_FORGERIES = "repeated_forgeries", "a picture of someone's palm was shown more than once"
    FORCED_OPEN = "forced_open", "the door was opened while locked"
    HELD_OPEN = "held_open", "the door has stood open for too long"
    TAMPER = "tamper", "the terminal's case is open"
    OFFLINE = "offline", "the terminal is out of touch with the hub"
    BACKUP_OVERDUE = "backup_overdue", "no backup has been made for too long"


class Unlocking(Reason):
    """What released the lock, other than a palm."""

    EXIT_BUTTON = "exit_button", "the exit button was pressed"
    LOCAL_COMMAND = "local_command", "someone ran `palmgate unlock`"
    HUB_COMMAND = "hub_command", "someone at the hub asked for it"
    WIRING_TEST = "wiring_test", "someone tried the relay with `palmgate wiring`"
    UNLOCKED_HOURS = "unlocked_hours", "the hours in which the door stays unlocked"


class BadMessage(Reason):
    """Why a sync message was refused."""

    BAD_SIGNATURE = "bad_signature", "it is unsigned, altered, or signed with another key"
    MISDIRECTED_MESSAGE = "misdirected_message", "it is meant for someone else"
    REPLAYED_MESSAGE = "replayed_message", "it has been sent before"
    DELAYED_MESSAGE = "delayed_message", "it came too late"
    RETAINED_MESSAGE = "retained_message", "the broker had retained it"
    OVERSIZED_MESSAGE = "oversized_message", "it is too large"
    MALFORMED_MESSAGE = "malformed_message", "it does not follow the protocol"
    TOO_MANY_EVENTS = (
        "too_many_events",
        "the terminal sends events faster than a door can make them, so they wait there",
    )
    OLDER_REVISION = "older_revision", "it holds an older revision"


class Gap(Reason):
    """Why events are missing from a log."""

    OUTBOX_FULL = "outbox_full", "the outbox was full, so its oldest events were dropped"
    NUMBERS_REUSED = (
        "numbers_reused",
        "the terminal used event numbers twice: its card may be cloned, or have lost data",
    )
    NOT_RECEIVED = "not_received", "the terminal no longer had these events when the hub asked"


class Audit(Reason):
    """What was changed or tried, in the record of changes."""

    RESTORED = "restored", "the state was restored from a backup"
    HANDED_BACK = "handed_back", "a terminal told the hub of a loss of access that a restore had undone"
    PAIRED = "paired", "a terminal was added or replaced"
    UNPAIRED = "unpaired", "a terminal was removed"
    TERMINAL_ERASED = "terminal_erased", "a terminal that was removed has erased its people"
    SYNC_RESUMED = "sync_resumed", "a restored hub was told to wait for its terminals no longer"
    KEY_REPLACED = "key_replaced", "the hub's key was replaced"
    CONFIRMED = "confirmed", "a palm taken at a door was confirmed"
    ADOPTED = "adopted", "a terminal's own person was taken into the hub"
    REJECTED = "rejected", "a palm taken at a door was erased unconfirmed"
    PERSON_ADDED = "person_added", "a person was added"
    PERSON_CHANGED = "person_changed", "a person's record was changed"
    PERSON_ERASED = "person_erased", "a person and their palms were erased"
    PALM_ERASED = "palm_erased", "a palm was erased"
    GROUP_CHANGED = "group_changed", "a group or a named schedule was changed"
    SITE_CHANGED = "site_changed", "the site's settings were changed"
    BACKUP_DOWNLOADED = "backup_downloaded", "a backup was downloaded"
    ORDERED = "ordered", "someone gave an order for a door"
    ORDER_FAILED = "order_failed", "a door did not confirm an order"
    ACCOUNT_CHANGED = "account_changed", "an operator or an API token was changed"
    SIGNED_IN = "signed_in", "an operator signed in to the console"
    WRONG_PASSWORD = "wrong_password", "a wrong password was given for an operator"


REASONS: dict[str, Reason] = {reason.value: reason for kind in Reason.__subclasses__() for reason in kind}
