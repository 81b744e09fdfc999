"""Whatever is done to a file, the parsers give columns or an `InputError`."""

import io
import random
import zipfile
from contextlib import suppress

import pytest
from table_files import open_table
from table_formats import WRITERS, survey, zipped

from infoflow import InputError

SURVEY = survey(12)
DATED = "#YY MM DD hh at a\nCode: 1 2 3 4 5\n" + "".join(
    f"2024 {month} 28 6 2024-{month:02}-28T18:30 {month}.5\n" for month in range(1, 13)
)
PIECES = [
    *(
        b"",
        b",",
        b";",
        b"\t",
        b" ",
        b"\n",
        b"\r",
        b'"',
        b"'",
        b"\0",
        b"\xff",
        b"#",
        b"%",
        b"{",
        b"}",
    ),
    *(b"NA", b"<1", b"3+", b"(2)", b"-", b":", b"1e999", b"9" * 30, b"24:00", b"Jan", b"@data"),
    *("²".encode(), "٣".encode(), b' r="ZZZZ99999999999"', b"</c>"),
]
N_TURNS = 40


def mutated(content: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 1, 1, 2, 5, 40])
        content = content[:start] + rng.choice(PIECES) + content[stop:]
    return content


def with_a_mutated_part(workbook: bytes, rng: random.Random) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    parts = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([name for name in parts if "sheet" in name or "workbook" in name])
    return zipped(parts | {name: mutated(parts[name], rng)})


def n_columns_read(content: bytes) -> int:
    with suppress(InputError):
        table = open_table(content)
        for names in (table.names[:1], table.names[:4], table.names[3:5]):
            with suppress(InputError):
                assert table.times(*names).dtype.kind in "Mf"
        columns = table.read_all([], [])
        assert len({len(column.values) for column in columns.values()}) == 1
        return len(columns)
    return 0


@pytest.mark.parametrize("kind", ["csv", "dated", "arff", "xlsx", "zip", "gzip", "npz"])
def test_a_mutated_file_gives_columns_or_an_input_error(kind):
    content = DATED.encode() if kind == "dated" else WRITERS[kind](SURVEY)
    assert n_columns_read(content) >= 5
    mutate = with_a_mutated_part if kind == "xlsx" else mutated
    counts = [n_columns_read(mutate(content, random.Random(seed))) for seed in range(N_TURNS)]
    assert 0 in counts
