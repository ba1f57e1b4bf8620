import pytest

from edge.core.errors import PalmgateError
from edge.core.person import person_id, person_name


@pytest.mark.parametrize("text", ["007", "Zoë O'Neil", 'a "b"', "a/b#c+d", "=1+1", "李", "می\u200cخواهم", "x" * 128])
def test_text_is_kept_as_written(text):
    assert person_id(text) == person_name(text) == text


def test_an_id_has_one_spelling():
    assert person_id(" Zoe\u0308\u00a0B ") == "Zo\u00eb B"


@pytest.mark.parametrize("text", ["a\nb", "a\tb", "a\0", "\x1b[2J", "a\u202eb", "a\u2028b", "a\udcff", "x" * 201])
@pytest.mark.parametrize("check", [person_id, person_name])
def test_control_characters_and_long_text_are_refused(check, text):
    with pytest.raises(PalmgateError):
        check(text)


def test_a_name_may_be_empty_but_an_id_may_not():
    assert person_name(" ") == ""
    with pytest.raises(PalmgateError, match="empty"):
        person_id(" ")
