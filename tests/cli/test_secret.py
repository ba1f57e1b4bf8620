import pytest

from edge.cli.secret import ask_secret
from edge.core.errors import PalmgateError


@pytest.mark.parametrize("saved", ["hörse staple", "\ufeffhörse staple\r\n", "hörse staple \n", "hörse staple\n  \n"])
def test_a_secret_in_a_file_is_what_its_owner_would_type(tmp_path, saved):
    (tmp_path / "file").write_bytes(saved.encode())
    assert ask_secret("passphrase", tmp_path / "file", twice=True) == "hörse staple"


@pytest.mark.parametrize("saved", ["horse\nstaple", "horse\N{NO-BREAK SPACE}staple", "horse staple\0"])
def test_a_secret_that_nobody_could_type_again_is_refused(tmp_path, saved):
    (tmp_path / "file").write_bytes(saved.encode())
    with pytest.raises(PalmgateError, match="one line"):
        ask_secret("passphrase", tmp_path / "file", twice=True)
