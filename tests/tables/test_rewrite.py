import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from somcli.formats.write import write_table
from somcli.tables.rewrite import Fills, with_input
from table_reading import read

TEXT = ",a,kind,note\n007,5.10,cat, as typed \n008,NA,,=x\n009,,cat,NA\n"


def fills():
    rows = np.array([[9, 0], [2.5, 1], [np.nan, np.nan]])
    return Fills(iter([rows[:1], rows[1:]]), {"kind": ["cat", "dog"]})


def as_csv(table, results=None, fills=None):
    stream = io.BytesIO()
    write_table(stream, with_input(table, results, fills, typed=False), separator=table.separator)
    return stream.getvalue().decode()


def as_typed(table, results=None, fills=None):
    return pa.concat_tables(map(pa.table, with_input(table, results, fills, typed=True)))


def test_only_missing_features_change(save):
    table = read(save(TEXT), features=["a", "kind"]).table

    assert as_csv(table, fills=fills()) == TEXT.replace("NA,,=x", "2.5,dog,'=x")
    assert as_typed(table, fills=fills()).to_pydict() == {
        "": ["007", "008", "009"],
        "a": [5.1, 2.5, None],
        "kind": ["cat", "dog", "cat"],
        "note": [" as typed ", "=x", "NA"],
    }


def test_fills_and_results_take_the_files_decimal_mark(save):
    table = read(save(TEXT.replace(",", ";").replace(".", ",")), features=["a", "kind"]).table
    results = iter([{"distance": np.array([0.5, 1.25, np.nan])}])

    assert as_csv(table, results, fills()).splitlines() == [
        ";a;kind;note;distance",
        "007;5,10;cat; as typed ;0,5",
        "008;2,5;dog;'=x;1,25",
        "009;;cat;NA;",
    ]


def test_several_files_give_all_their_columns(save):
    table = read([save("a,b\n1,\n3,4\n", "1.csv"), save("B,c,a\n5,x,\n", "2.csv")]).table
    sevens = Fills(iter([np.full((3, 2), 7.0)]), {})

    assert as_csv(table, fills=sevens) == "a,b,c\n1,7,\n3,4,\n7,5,x\n"


def test_results_follow_the_rows_and_never_take_an_input_name(save):
    table = read([save("Unit,som_unit\n1,2\n3,4\n", f"{n}.csv") for n in "ab"]).table
    results = ({"unit": rows, "distance": rows / 2} for rows in np.split(np.arange(4), [1]))

    assert as_csv(table, results) == (
        "Unit,som_unit,som_som_unit,distance\n1,2,0,0\n3,4,1,0.5\n1,2,2,1\n3,4,3,1.5\n"
    )


def test_a_column_is_numbers_only_if_that_loses_nothing_in_any_file(save):
    header = "a,count,size,zip,card,section,late\n"
    first = save(header + "1,2,2,10115,1,1.1,1\n-999,,NA,80331,2,1.2,2\n", "1.csv")
    second = save(header + "3,4,2.5,01067,1234567890123456,1.10,soon\n", "2.csv")
    table = read([first, second], features="a", label="section", missing=-999).table
    typed = as_typed(table)

    assert typed.schema.types[:3] == [pa.int64(), pa.int64(), pa.float64()]
    assert typed.to_pydict() == {
        "a": [1, -999, 3],
        "count": [2, None, 4],
        "size": [2, None, 2.5],
        "zip": ["10115", "80331", "01067"],
        "card": ["1", "2", "1234567890123456"],
        "section": ["1.1", "1.2", "1.10"],
        "late": ["1", "2", "soon"],
    }


def test_parquet_columns_keep_their_types(tmp_path):
    columns = {"a": [1.5], "code": ["12"], "wait": pa.array([5], pa.duration("ms")), "ok": [True]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")

    assert as_typed(read(tmp_path / "a.parquet", features="a").table) == pa.table(columns)


def test_an_absent_layer_is_filled_in_as_new_columns(save):
    layers = {"x": {"columns": "a"}, "y": {"columns": "b"}}
    layout = read(save("a,b\n1,2\n", "train.csv"), layers=layers).table.layout
    table = read(save("a,z\n1,u\n"), layout).table

    assert as_csv(table, fills=Fills(iter([np.array([[0, 2.5]])]), {})) == "a,z,b\n1,u,2.5\n"


def test_blank_texts_are_null_beside_columns_that_are_parsed_as_numbers(save):
    table = read(save('a,note\n1.5,\n2.5,NA\nNA,""\n4,x\n'), features="a").table

    assert as_typed(table).to_pydict() == {
        "a": [1.5, 2.5, None, 4],
        "note": [None, "NA", None, "x"],
    }


def test_a_late_fraction_is_kept_after_the_other_columns_are_settled(save):
    text = "a,b,note\n" + "0.5,1,some words\n" * 40_000 + "0.5,2.5,end\n"
    table = read(save(text), features=["a", "b"]).table

    typed = pa.concat_tables(map(pa.table, with_input(table, typed=True, threads=2)))

    assert typed["b"].to_pylist() == [1] * 40_000 + [2.5]
