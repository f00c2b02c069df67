"""Tables as people save them."""

import csv
import gzip
import io
import json

import numpy
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_hiergnn.jobs.inputs import read_documents
from hf_hiergnn.readers.opening import MAX_ROW_CHARACTERS
from hf_hiergnn.readers.rows import Reading
from hf_hiergnn.readers.tables import read_table

ROWS = [("007", 'Café prices rose, and "nobody" minded; really.'), ("8", "The mill reopened.")]
RECORDS = [{"id": id_, "text": text} for id_, text in ROWS]
JSON_LINES = "".join(json.dumps(each) + "\n" for each in RECORDS)


def table(header=("id", "text"), rows=ROWS, above=(), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*above, header, *rows])
    return text.getvalue()


def documents(path, content=None, **reading):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_documents([str(path)], Reading(**reading)))


def read(*args, **reading):
    return [(each.id, each.error or each.text) for each in documents(*args, **reading)]


FORMS = {
    "clean.csv": table(lineterminator="\n"),
    "bom-and-crlf.csv": "\ufeff" + table(),
    "semicolons.csv": table(delimiter=";"),
    "separator-hint.csv": "sep=;\n" + table(delimiter=";"),
    "tabs.TSV": table(delimiter="\t"),
    "headers.csv": table((" ID ", "Text\xa0")),
    "empty-rows.csv": table(rows=[(), ROWS[0], ("", ""), ROWS[1], ()]),
    "title.csv": table(above=[("Reports, 2024",), ()]),
    "no-break-spaces.csv": table().replace("mill ", "mill\xa0"),
    "fenced.csv": f"```csv\n{table()}```\n",
    "fenced.jsonl": f"```json\n{JSON_LINES}```\n",
    "packed.csv.gz": gzip.compress(table().encode()),
    "clean.jsonl": JSON_LINES,
    "odd.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n").replace('"text"', '"Text"'),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"data": RECORDS}),
    "lines.json": JSON_LINES,
    "pandas.json": json.dumps(
        {name: dict(enumerate(row[name] for row in RECORDS)) for name in ("id", "text")}
    ),
    "split.json": json.dumps({"columns": ["id", "text"], "index": [0, 1], "data": ROWS}),
    "titled-text.csv": table(above=[("Text",)]),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_reads_as_the_clean_one(tmp_path, name):
    assert read(tmp_path / name, FORMS[name]) == ROWS


def test_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ROWS


def test_excel_with_a_title_padded_ids_and_several_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes only"])
    sheet = book.create_sheet("Reports")
    for row in [["All reports"], [], ["Id", " TEXT"], [7, ROWS[0][1]], [], [8.0, ROWS[1][1]]]:
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(path)
    assert read(path) == ROWS
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ValueError, match="--sheet"):
        read(path)
    assert read(path, sheet="reports") == ROWS


def test_a_huge_cell(tmp_path):
    text = " ".join(["A long cell."] * 16_000)
    assert read(tmp_path / "a.csv", table(rows=[("1", text)])) == [("1", text)]


def test_ids_default_to_row_numbers_and_columns_can_be_chosen(tmp_path):
    content = table(("Ref", "Body"))
    assert [id_ for id_, _ in read(tmp_path / "a.csv", content, text_column="body")] == ["1", "2"]
    chosen = {"text_column": "body", "id_column": "ref", "keep_columns": ("Ref",)}
    first = documents(tmp_path / "a.csv", **chosen)[0]
    assert (first.id, first.kept) == ("007", {"Ref": "007"})


def test_another_encoding_is_named_and_can_be_asked_for(tmp_path):
    bad, good = read(tmp_path / "a.csv", table().encode("cp1252"))
    assert ("Line 2" in bad[1], "--encoding" in bad[1], good) == (True, True, ROWS[1])
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path / "b.csv", table().encode("utf-16"))
    assert read(tmp_path / "a.csv", encoding="cp1252") == ROWS


@pytest.mark.parametrize(
    ("content", "cause"),
    [(table(("article", "text")), "both"), (table(("a", "b")), "--text-column"), ("", "no rows")],
)
def test_an_unclear_table_names_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / "a.csv", content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,text\n1,One, with a comma.\n2,Fine.\n"),
        ("a.jsonl", '\n{"text": "Cut\n{"text": "Fine."}\n'),
    ],
)
def test_a_broken_row_names_its_line_and_the_rest_is_read(tmp_path, name, content):
    broken, fine = documents(tmp_path / name, content)
    assert "Line 2" in broken.error
    assert fine.text == "Fine."


def test_a_data_row_is_never_taken_for_the_header(tmp_path):
    with pytest.raises(ValueError, match=r"'body'\. Name one with --text-column"):
        read(tmp_path / "a.csv", "id,type,body\n1,article,Rain fell.\n2,video,Sun shone.\n")
    indexed = ",type,text\n0,text,Rain fell.\n1,video,Sun shone.\n"
    assert read(tmp_path / "a.csv", indexed) == [("1", "Rain fell."), ("2", "Sun shone.")]
    lines = ["Rain fell.", "It has an image, text, and a table."]
    assert [text for _, text in read(tmp_path / "a.csv", "\n".join(["text", *lines]))] == lines


def test_an_open_quote_costs_its_own_row(tmp_path):
    rows = documents(tmp_path / "a.csv", 'id,text\n1,"Stop now.\n2,Fine.\n3,"Yes, fine."\n')
    assert "Line 2" in rows[0].error
    assert [each.text for each in rows[1:]] == ["Fine.", "Yes, fine."]


def test_a_tsv_cell_may_open_with_a_quotation(tmp_path):
    assert read(tmp_path / "a.tsv", 'id\ttext\n1\t"We won," she said.\n') == [
        ("1", '"We won," she said.')
    ]


@pytest.mark.parametrize(
    "bad", [b'{"a": "b"}', b"[" * 99 + b"]" * 99, b"[" * 9999 + b"]" * 9999, b'"Caf\xe9"'], ids=len
)
def test_a_cell_that_is_no_text_fails_its_row_alone(tmp_path, bad):
    rows = documents(tmp_path / "a.jsonl", b'{"text": ' + bad + b'}\n{"text": "Fine."}\n')
    assert [(bool(each.error), each.text) for each in rows] == [(True, ""), (False, "Fine.")]


def test_bytes_and_excels_escapes_are_decoded(tmp_path):
    pq.write_table(pa.table({"text": ["Café.".encode()]}), tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append(["It rained._x000D_\nIt cleared."])
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.parquet") + read(tmp_path / "a.xlsx") == [
        ("1", "Café."),
        ("1", "It rained.\nIt cleared."),  # The model gets a cell as it is, with its line breaks.
    ]


@pytest.mark.parametrize(("name", "header"), [("a.csv", "text\n"), ("a.jsonl", '"First."\n')])
def test_an_overlong_line_is_its_own_rows_error(tmp_path, name, header):
    long = "x" * (MAX_ROW_CHARACTERS + 5)
    rows = documents(tmp_path / name, f'{header}"One."\n"{long}"\n"Two."\n')[-3:]
    assert [row.text for row in rows] == ["One.", "", "Two."]
    assert "3 is over the limit of 20,000,000" in rows[1].error


def test_a_quote_that_swallows_rows_of_a_tsv_is_named(tmp_path):
    with pytest.warns(UserWarning, match="one row of lines 2 to 4"):
        documents(tmp_path / "a.tsv", 'id\ttext\n1\t"We go.\n2\tNo.\n3\tIt is 5"\n4\tEnd.\n')


@pytest.mark.parametrize("write", [str, json.dumps, lambda cell: str(numpy.array(cell, object))])
def test_a_list_that_was_saved_into_a_cell_gives_its_sentences(tmp_path, write):
    sentences = [
        "The pool shuts in May for repairs.",
        'Its engineer\'s report says "why" at length.',
    ]
    with open(tmp_path / "a.csv", "w", newline="") as file:
        rows = [[write(sentences), write(sentences)], ["['A.' ... 'Z.']", ""], ["[sic] It is.", ""]]
        csv.writer(file).writerows([["text", "summary"], *rows])
    whole, cut, plain = read_table(tmp_path / "a.csv", Reading(needs_summary=True))
    assert (whole.text, whole.summary) == (" ".join(sentences), "\n".join(sentences))
    assert "cut short" in cut.error
    assert plain.text == "[sic] It is."
