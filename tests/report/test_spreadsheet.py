from pathlib import Path

from burnish.report.spreadsheet import write_csv


def test_text_is_never_a_formula_and_numbers_stay_numbers():
    write_csv("table.csv", ["a", "b", "c"], [["-O2", -1.5, '=1,"2"']])
    assert Path("table.csv").read_text() == 'a,b,c\n\'-O2,-1.5,"\'=1,""2"""\n'
