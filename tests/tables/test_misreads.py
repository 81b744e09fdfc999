"""Files whose cells or rows look like something that they are not."""

import io

import numpy as np
import pandas as pd
import pytest
from table_files import open_table, read_values, with_column

import infoflow as fl
from infoflow import InputError
from infoflow._tables import decoding, delimited


def gaps(content, name="a", **flags):
    return np.isnan(read_values(content, [name], **flags)[name]).tolist()


@pytest.mark.parametrize("codes", [["EU", "APAC"], ["DE", "ZA"], ["K", "CL"], ["HA", "PB1"]])
def test_na_among_codes_is_a_code(codes, capsys):
    text = with_column(["NA", *codes, ""])
    assert gaps(text) == [False, False, False, True]
    assert "--missing NA" in capsys.readouterr().err
    assert gaps(text, missing=["NA"]) == [True, False, False, True]


@pytest.mark.parametrize("gap", ["NA", "null", "N/A"])
@pytest.mark.parametrize("labels", [["male", "female"], ["M", "F"], ["YES", "NO"]])
def test_a_gap_among_words_is_told_and_may_be_kept(gap, labels, capsys):
    text = with_column([gap, *labels])
    assert gaps(text) == [True, False, False]
    assert f"--not-missing {gap!r}" in capsys.readouterr().err
    assert gaps(text, not_missing=[gap]) == [False] * 3


def test_a_word_among_the_codes_changes_nothing():
    assert not any(gaps(with_column(["NA", "EU", "APAC", "EU", "Other"])))


def test_rs_quotes_tell_the_region_from_the_gap():
    text = '"a","b"\n"EU",1.5\n{},NA\n"SA",2.5\n"EU",3.5\n'
    assert [gaps(text.format(cell))[1] for cell in ("NA", '"NA"')] == [True, False]


def test_a_format_with_gaps_of_its_own_keeps_such_labels():
    out = io.BytesIO()
    pd.DataFrame({"a": ["null", "wild", None], "b": ["1.5", "NA", "2"]}).to_parquet(out)
    assert gaps(out.getvalue()) == [False, False, True]
    assert gaps(out.getvalue(), "b") == [False, True, False]


@pytest.mark.parametrize(
    "bands",
    [
        ["<18", "18-64", ">64"],
        ["<18", "≥18"],
        ["1", "2", "3+"],
        ["2", "4", "more"],
        ["2", "3", "4", "5more"],
        ["0", "1", "2 or more", "Don't know"],
        ["<$10,000", "$10,000 to $19,999", ">$20,000"],
        ["1", "1.5", "2", "2.5+"],
        ["1 - poor", "2", "3", "4", "5 - good"],
        ["None", "1", "2", "3–5"],
        [*map(str, range(12)), "12+"],
    ],
)
def test_bands_are_categories(bands):
    column = open_table(with_column(bands * 4)).read(["a"])["a"]
    assert column.nominal and column.n_levels == len(bands) and not column.doubt
    answers = np.random.default_rng(0).permutation(bands * 400)
    assert fl.entropy(answers).value == pytest.approx(np.log(len(bands)), abs=0.01)


@pytest.mark.parametrize(
    "cells",
    [["<0.5", *map(str, range(1, 60))], ["1", "2", "ERR"], ["1e-3", "2e+3", "ERR"], ["1,5", "2.5"]],
)
def test_measurements_with_a_stray_cell_are_no_bands(cells):
    with pytest.raises(InputError, match="holds numbers, but row"):
        read_values(with_column(cells * 4))


def test_a_first_row_of_rare_bands_is_not_taken_for_units():
    text = "age,children\n18-64,3+\n" + "<18,1\n>64,2\n" * 9
    assert len(read_values(text)["age"]) == 19


KEYS = {
    "dates": [f"1/{day}/1990" for day in range(1, 29)],
    "quarters": [f"{1990 + row // 4}Q{1 + row % 4}" for row in range(28)],
    "years": [str(2020 - row) for row in range(28)],
    "names": [f"site {letter}" for letter in "abcd" * 7],
    "measurements": [f"{row % 5}.5" for row in range(28)],
}


def below_header(rows, keys):
    body = [f"{key},{row}.25,{row}.5,{row}.75" for row, key in enumerate(KEYS[keys])]
    return "\n".join(["key,a,b,c", *rows, *body])


@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        (["Transform:,5,2,1"], "dates"),
        (["factors,1,0,1", "transform,5,,2"], "quarters"),
        ([",kg,m,s", "tcode,5,2,1"], "years"),
        ([",5,2,1"], "dates"),
        (["Code:,5,2,1"], "names"),
        (["1,2,3,4"], "names"),
        (["(1),(2),(3),(4)"], "years"),
    ],
)
def test_rows_of_codes_under_the_header_are_skipped_and_told(rows, keys, capsys):
    assert read_values(below_header(rows, keys), ["a"])["a"].tolist() == [
        row + 0.25 for row in range(28)
    ]
    assert f"line {1 + len(rows)}, which holds codes" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("row", "keys"),
    [
        ("12/31/1989,5,2,1", "dates"),
        ("1989Q4,5,2,1", "quarters"),
        ("2021,5,2,1", "years"),
        ("unknown,5.5,2.5,1.5", "dates"),
        ("site z,5,2,1", "names"),
        ("ERR,5,2,1", "measurements"),
        ("0,0,0,0", "measurements"),
    ],
)
def test_a_first_row_of_data_is_kept(row, keys):
    assert len(read_values(below_header([row], keys), ["a"])["a"]) == 29


def test_answers_after_an_odd_identifier_are_no_codes():
    text = "id,a,b\npilot,1,2\n" + "".join(f"{row},{row % 5},{row % 3}\n" for row in range(20))
    assert len(read_values(text, ["a"])["a"]) == 21


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("least_bulk", [0, 2**30])
def test_the_first_letter_beyond_ascii_may_come_after_many_blocks(
    encoding, least_bulk, monkeypatch
):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 256)
    monkeypatch.setattr(decoding, "_HEAD_CHARACTERS", 64)
    monkeypatch.setattr(delimited, "_LEAST_BULK_BYTES", least_bulk)
    text = "a,b\n" + "1.5,x\n" * 200 + "2.5,Zürich\n"
    assert gaps(text.encode(encoding), "b", missing=["Zürich"]) == [False] * 200 + [True]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_block_may_end_inside_a_letter(encoding, monkeypatch):
    text = "größe,b\n" + "1.5,ü€😀\n" * 60
    for length in range(256, 288, 4):
        monkeypatch.setattr(decoding, "_BLOCK_BYTES", length)
        assert all(gaps(text.encode(encoding), "b", missing=["ü€😀"]))


def test_a_control_code_may_be_the_delimiter():
    assert read_values(b"a\1b\n1.5\x012.5\n", delimiter="\1")["b"].tolist() == [2.5]


def test_a_log_that_ends_in_zero_bytes_is_text():
    assert len(read_values(b"a,b\n" + b"1.5,2.5\n" * 50 + bytes(512))["a"]) == 50
