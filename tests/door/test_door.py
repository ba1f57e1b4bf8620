import pytest

from edge.core.hardware import DoorSettings
from edge.core.reasons import Alarm
from edge.door.door import Door
from edge.door.indicator import Indicator, Signal
from edge.door.slowdown import Slowdown

STEP = 1 / 64


class Scene:
    def __init__(self, closed=None, **settings):
        self.door = Door(DoorSettings(**{"relay": 1} | settings))
        self.closed = {"exit_button": False, "contact": True, "tamper": True} | (closed or {})
        self.now = 0.0
        self.released_for = self.exits = 0
        self.wait(1)

    def wait(self, seconds=0.25, **closed):
        self.closed |= closed
        for _ in range(round(seconds / STEP)):
            self.state = self.door.sense(self.now, self.closed)
            self.released_for += STEP * self.state.is_released
            self.exits += self.state.is_exit
            self.now += STEP
        return self.state

    def admit(self):
        self.door.admit(self.now)


def test_door_is_born_locked_even_with_its_button_down():
    scene = Scene({"exit_button": True})
    scene.wait(10)
    scene.wait(10, exit_button=False)
    assert (scene.released_for, scene.exits, scene.state.alarms) == (0, 0, set())


def test_pulse_lasts_as_long_as_configured():
    scene = Scene(pulse_seconds=3)
    scene.admit()
    scene.wait(10)
    assert scene.released_for == 3


def test_stuck_exit_button_gives_one_pulse_and_a_glitch_none():
    scene = Scene()
    scene.wait(2 * STEP, exit_button=True)
    scene.wait(exit_button=False)
    assert scene.exits == 0
    scene.wait(20, exit_button=True)
    assert (scene.exits, scene.released_for) == (1, 5)


@pytest.mark.parametrize("relocks", [True, False])
def test_closing_ends_the_pulse(relocks):
    scene = Scene(relock_on_close=relocks)
    scene.admit()
    assert scene.wait(contact=False).is_released
    assert scene.wait(contact=True).is_released is not relocks
    assert not scene.wait(contact=False).alarms  # a bounce


def test_closing_behind_the_last_person_leaves_the_next_their_pulse():
    scene = Scene()
    scene.admit()
    scene.wait(contact=False)
    scene.admit()
    assert scene.wait(contact=True).is_released


def test_opening_a_locked_door_is_forced_until_it_shuts():
    scene = Scene()
    assert scene.wait(contact=False).alarms == {Alarm.FORCED_OPEN}
    scene.admit()
    assert scene.wait(31).alarms == {Alarm.FORCED_OPEN, Alarm.HELD_OPEN}
    assert not scene.wait(contact=True).alarms


def test_door_that_another_controller_locks_is_never_forced():
    assert not Scene(relay=None).wait(contact=False).alarms


def test_door_open_at_the_start_is_held_open_but_not_forced():
    scene = Scene({"contact": False}, held_open_seconds=10)
    assert not scene.wait(8).alarms
    assert scene.wait(2).alarms == {Alarm.HELD_OPEN}


def test_unlocked_hours_raise_no_alarm_and_lapse_unless_renewed():
    scene = Scene()
    scene.door.lock.hold_until(scene.now + 100)
    scene.wait(contact=False)
    assert scene.wait(contact=True).is_released
    assert not scene.wait(120, contact=False).alarms
    assert scene.released_for == 100
    assert scene.wait(10).alarms == {Alarm.HELD_OPEN}


def test_open_case_is_tamper_from_the_start():
    scene = Scene({"tamper": False})
    assert scene.state.alarms == {Alarm.TAMPER}
    assert not scene.wait(tamper=True).alarms
    assert scene.released_for == 0


def shown(indicator, standing, output, start=0):
    beats = (indicator.outputs(start + beat / 10 + 0.01 * bool(beat), standing) for beat in range(30))
    return "".join(".#"[outputs[output]] for outputs in beats)


def test_light_alone_and_sound_alone_tell_the_five_signals_apart():
    five = [Signal.ACCEPTED, Signal.ADJUST, Signal.DENIED, Signal.ENROLLING, Signal.OUT_OF_ORDER]
    lights = {(shown(Indicator(), each, "green_led"), shown(Indicator(), each, "red_led")) for each in five}
    sounds = {shown(Indicator(), each, "buzzer") for each in five}
    assert len(lights) == len(sounds) == 5
    assert all(sound.endswith("." * 20) for sound in sounds)


def test_verdict_interrupts_the_standing_signal_for_a_moment():
    indicator = Indicator()
    indicator.announce(7, Signal.DENIED)
    assert shown(indicator, Signal.LOCKED, "red_led", 7) == "#." * 7 + "#" * 16


def test_waits_double_up_to_a_limit():
    slowdown, now, waits = Slowdown(after=3), 0, []
    for _ in range(9):
        slowdown.denied(now)
        waits.append(next(wait for wait in range(99) if not slowdown.must_wait(now + wait)))
        now += waits[-1] + 1
    assert waits == [0, 0, 2, 4, 8, 16, 30, 30, 30]
    assert slowdown.is_alarmed(now)
    assert not slowdown.is_alarmed(now + 30)


@pytest.mark.parametrize("pause", [0, 60])
def test_an_accept_or_a_quiet_minute_starts_the_count_again(pause):
    slowdown = Slowdown(after=2)
    slowdown.denied(0)
    if not pause:
        slowdown.accepted()
    slowdown.denied(pause)
    assert not slowdown.must_wait(pause)
