import pytest
from table_files import open_table

from infoflow import InputError
from infoflow._inputs import read_matrix

TEXT = "Speed,s1,s2,s*,T [K],v,v,day\n1.5,2,3,4,5,6,7,2024-01-31\n2.5,3,4,5,6,7,8,2024-02-01\n"


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        (["SPEED", "speed"], ["Speed"]),
        (["s?"], ["s1", "s2", "s*"]),
        (["s*"], ["s*"]),
        (["t [k]"], ["T [K]"]),
        (["v#2"], ["v#2"]),
        (["v#*"], ["v#1", "v#2"]),
    ],
)
def test_names_and_patterns(typed, found):
    assert open_table(TEXT).select(typed) == found


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("sped", "Did you mean 'Speed'"),
        ("zz*", "The columns are 'Speed'"),
        ("v", "2 columns are named 'v'.*--x 'v#1'"),
        ("s?", "stands for 3 columns"),
    ],
)
def test_a_name_that_is_not_one_column(typed, message):
    with pytest.raises(InputError, match=message):
        open_table(TEXT).select_one(typed)


def test_case_decides_between_names_that_differ_only_in_it():
    table = open_table("ab,AB\n1.5,2.5\n")
    assert table.select(["AB"]) == ["AB"]
    with pytest.raises(InputError, match="'ab' or 'AB'"):
        table.select(["Ab"])


def test_what_was_read_goes_to_stderr(capsys):
    open_table(TEXT).read(["s1", "day"])
    assert capsys.readouterr() == (
        "",
        "Read 2 rows, 2 of 8 columns: 's1' as numbers; 'day' as dates.\n",
    )


def test_a_matrix_holds_only_numbers():
    assert read_matrix(open_table(TEXT).numbers(["s2", "s1"]), "x").tolist() == [[3, 2], [4, 3]]
    with pytest.raises(InputError, match="'day' holds dates"):
        open_table(TEXT).numbers()
