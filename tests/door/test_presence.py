from edge.core.reasons import Advice
from edge.door.presence import Change, Presence
from edge.door.presentation import PATIENCE_SECONDS

SIGHTS = {".": Advice.NO_HAND, "P": None, "b": Advice.BLURRED, "x": Advice.NO_PALM, "s": Advice.SPREAD_FINGERS}
MARKS = {None: "", Change.ARRIVED: "(", Change.LEFT: ")"}


def acquire_live(film, **options):
    """The film at 15 frames a second, with a bracket before each frame at which a hand arrives or leaves."""
    presence = Presence(**options)
    return "".join(MARKS[presence.see(n / 15, SIGHTS[frame])] + frame for n, frame in enumerate(film))


def test_usable_palm_arrives_at_once_and_leaves_after_a_pause():
    assert acquire_live("..PP......P") == "..(PP....)..(P"


def test_missed_frames_do_not_split_a_visit():
    assert acquire_live("P..P...Pb.P") == "(P..P...Pb.P"


def test_passing_shadow_is_no_visitor():
    assert acquire_live(".xx...b..") == ".xx...b.."


def test_badly_held_hand_arrives_once_it_stays():
    assert acquire_live("bbbbbb") == "bbb(bbb"


def test_hand_in_view_from_the_start_must_leave_first():
    assert acquire_live("PPP..P.....P", occupied=True) == "PPP..P....).(P"


def test_scenery_arrives_once_and_does_not_block_the_next_palm():
    seen = acquire_live("x" * 300 + "P")
    assert seen.replace("x", "") == "()(P"


def test_shape_that_draws_advice_gets_a_whole_presentation_and_then_blocks_nobody():
    assert ")" not in acquire_live("s" * round(15 * PATIENCE_SECONDS + 5))
    assert acquire_live("s" * 300 + "sx" * 100 + "P").replace("s", "").replace("x", "") == "()(P"


def test_hand_that_stays_never_leaves():
    assert ")" not in acquire_live("Pbx" * 100 + "b" * 300)
