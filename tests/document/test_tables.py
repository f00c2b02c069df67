import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.tables import table_rows


def read_out(text):
    return [row.text for row in table_rows(parse(text)).values()]


@pytest.mark.parametrize(
    "table",
    [
        "| | 2022 | 2023 |\n| Sales | 14 | (15) |",
        "|  | 2022 | 2023 |\n|---|--:|--:|\n|Sales|14|(15)|",
        "| | 2022 | 2023\r\n|---|---|---\r\n| Sales | 14 | (15)",
        "| 2022 | 2023 |\n| Sales | 14 | (15) |",
        "| 2022 | 2023 |\n\nIncome:\n\n| Sales | 14 | (15) |\f",
    ],
)
def test_a_row_is_read_with_its_column_headings(table):
    assert read_out(table) == ["Sales – 2022: 14; 2023: (15)"]


@pytest.mark.parametrize("row", ["| Tax | 3 | 4 |", "| Tax | $ | 3 | 4 |"])
def test_a_row_whose_cells_may_have_shifted_is_not_matched_to_headings(row):
    _, tax = read_out(f"| 2021 | 2022 | 2023 |\n| Sales | 1 | 2 | 3 |\n{row}")
    assert tax.endswith("3; 4 (headings: 2021; 2022; 2023)")


def test_an_empty_cell_takes_no_heading_and_upper_headings_are_kept():
    table = "| Millions |\n| Item | 2022 | 2023 |\n| Tax | | 4 |"
    assert read_out(table) == ["Tax – 2023: 4 (headings: Millions; Item)"]


def test_one_tables_headings_do_not_reach_the_next():
    text = "| | A1 | B1 |\n| Sales | 1 | 2 |\n\nStaff grew.\n\n| Staff | 3 | 4 |\f"
    assert read_out(text)[1] == "Staff – 3; 4"


def test_a_form_has_no_headings():
    assert read_out("| Author | Ann |\n| Status | Draft |") == ["Author – Ann", "Status – Draft"]


@given(
    st.lists(
        st.lists(st.sampled_from(["", "7", "$", "2023", "a b", "x\\|y"]), min_size=1), min_size=1
    )
)
def test_no_cell_of_a_row_is_lost(grid):
    document = parse("\n".join(f"| {' | '.join(row)} |" for row in grid))
    for index, row in table_rows(document).items():
        cells = grid[document.text.count("\n", 0, document.sentences[index].start)]
        assert all(row.text.count(cell) >= cells.count(cell) for cell in cells if cell)
