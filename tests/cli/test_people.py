import pytest


def test_with_no_state_there_is_only_a_note(palmgate, state):
    for arguments, status in ((["list"], 0), (["list", "--json"], 0), (["events"], 0), (["remove", "a"], 1)):
        result = palmgate(*arguments)
        assert (result.status, result.out, state.exists()) == (status, "", False)
        assert "no gallery" in result.err


def test_remove_takes_any_spelling_of_an_id_and_no_other_person(palmgate, hands):
    awkward = "Zoë';--/#+%"
    palmgate("enroll", awkward, hands.probe(0))
    palmgate("enroll", "007", hands.probe(1))
    assert [palmgate("remove", person).status for person in ("7", "%")] == [1, 1]
    result = palmgate("remove", awkward.replace("ë", "e\u0308"))
    assert (result.status, result.out) == (0, f"Removed {awkward}.\n")
    assert [line["person"] for line in palmgate("list", "--json").lines] == ["007"]


@pytest.mark.parametrize("arguments", [["list"], ["events"], ["remove", "a"], ["identify", "f"], ["enroll", "b", "f"]])
def test_a_lost_key_is_an_error_and_is_not_replaced(palmgate, hands, state, arguments):
    palmgate("enroll", "a", hands.probe(0))
    (state / "gallery.key").unlink()
    result = palmgate(*arguments)
    assert (result.status, result.out, (state / "gallery.key").exists()) == (2, "", False)
    assert "gallery.key" in result.err
