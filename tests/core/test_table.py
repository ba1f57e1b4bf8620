from pathlib import Path

import pytest

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.people_table import parse_people, table_warnings
from edge.core.table import guarded, parse_table
from edge.system.files import read_text


def read_table(path, *columns):
    return parse_table(path, read_text(path, limits.TABLE_BYTES), *columns)


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "people.csv"
    path.write_bytes(text.encode(encoding))
    return list(read_table(path, ("person", "path"), ("name",)))


@pytest.mark.parametrize(
    "text",
    [
        "person,path\n007,a/é.png\n1e3,b.png\n",
        "\ufeffperson,path\r\n007,a\\é.png\r\n1e3,b.png",
        "person,path\r007,a/é.png\r1e3,b.png\r",
        "sep=;\nperson;path\n007;a/é.png\n1e3;b.png\n",
        "PATH\tPerson\na/é.png\t007\nb.png\t1e3\n",
        'Staff, "2027\n\n,,\nperson,path,\n\n007,a/é.png,\n,,\n1e3,b.png,,\n',
        ' Person , "Path"\n 007 , "a/é.png"\n"1e3","b.png"\n',
        'note,person,path\n"two\nlines; a, b",007,a/é.png\nnote,person,path\n,1e3,b.png\n',
    ],
)
def test_tables_as_people_save_them_give_the_same_rows(tmp_path, text):
    rows = [(row["person"], row.path("path"), row["name"]) for row in read(tmp_path, text)]
    assert rows == [("007", tmp_path / "a/é.png", ""), ("1e3", tmp_path / "b.png", "")]


def test_rows_know_their_lines(tmp_path):
    rows = read(tmp_path, 'Title\nperson,path,note\na,1,"x\ny"\n\nb,2\n')
    assert [row.line for row in rows] == [3, 6]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row with the columns person, path"),
        ("who,path\na,1\n", "no header row"),
        ("person,path,Path\na,1,2\n", "two columns are named `path`"),
        ("person,name,path\na,Doe, Jo,1\n", "line 2: more cells"),
        ('person,path\na,1\nb,"2\nc,3\n', "line 3.*quotes"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(PalmgateError, match=cause):
        read(tmp_path, text)


def test_another_encoding_is_refused_and_not_guessed(tmp_path):
    with pytest.raises(PalmgateError, match="line 2: not UTF-8"):
        read(tmp_path, "person,path\nZoë,1\n", "cp1252")


@pytest.mark.parametrize("text", ["=1+1", "+44", "-1", "@home", "'=1+1", "''-", "'t Hart", "'007", "007"])
def test_a_cell_guarded_for_a_spreadsheet_reads_back_as_it_was(tmp_path, text):
    (tmp_path / "table.csv").write_text(f"person\n{guarded(text)}\n")
    assert guarded(text)[0] not in "=+-@"
    assert [row["person"] for row in read_table(tmp_path / "table.csv", ["person"])] == [text]


@pytest.mark.parametrize("total", ["Total,,2", "GRAND TOTAL:,,", ",Totals,2", "Total,2 people,"])
def test_a_closing_total_is_nobody_but_anyone_above_it_may_have_that_id(total):
    entries = parse_people(Path("people.csv"), f"person,name,card\ntotal,,7\nb,Total,\n{total}\n,,\n")
    assert [(entry.person, entry.problems) for entry in entries] == [("total", []), ("b", [])]
    assert [*table_warnings(entries)] == ["Passed over people.csv, line 4 as a total. If it is a person, move it up."]
