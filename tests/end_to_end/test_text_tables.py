"""Tables of numbers in text, as people, programs and spreadsheets save them."""

import numpy as np
import pytest
from loading import array, field, load, load_with_gaps, refusal
from numpy.testing import assert_array_equal

SHEET = [[0.5, -20, 1234.5], [7000, 0.125, 3]]
SAVED = {
    "plain": "0.5,-20,1234.5\n7000,0.125,3",
    "Excel": "\ufeff0.5,-20,1234.5\r\n7000,0.125,3\r\n,,\r\n",
    "classic Mac": "0.5,-20,1234.5\r7000,0.125,3\r",
    "tabs": "0.5\t-20\t1234.5\r\n7000\t0.125\t3\r\n",
    "decimal commas": "Höhe;b;c\n0,5;-20;1234,5\n7000;0,125;3\n".encode("cp1252"),
    "decimal commas and tabs": "0,5\t-20\t1234,5\n7000\t0,125\t3\n",
    "quoted decimal commas": '"0,5",-20,"1234,5"\n7000,"0,125",3\n',
    "semicolons and points": "0.5;-20;1234.5\n7000;0.125;3\n",
    "declared separator": "sep=|\n0.5|-20|1234.5\n7000|0.125|3\n",
    "English thousands": '0.5,-20,"1,234.5"\n"7,000",0.125,3\n',
    "German thousands": "0,5;-20;1.234,5\n7.000;0,125;3\n",
    "French thousands": "0,5\t-20\t1\u202f234,5\n7\u00a0000\t0,125\t3\n",
    "Swiss thousands": "0.5;-20;1'234.5\n7'000;0.125;3\n",
    "all quoted": '"a, b","c ""d""","e\nf"\n"0.5","-20","1234.5"\n" 7000 ","0.125","3"\n',
    "headings": "Run 5 data\n2025-01-31,,\n\nx1,x2,x3\nm,-,1/s\n0.5,-20,1234.5\n7000,0.125,3\n",
    "labels that start with digits": "10 m,20 m,30 m\n0.5,-20,1234.5\n7000,0.125,3\n",
    "comments": "# a\n% b\n0.5, -20, 1234.5 # c\n\n  \n// d\n7000, 0.125, 3\n#\n",
    "margins": ",,,,\n,0.5,-20,1234.5,\n,7000,0.125,3,\n",
    "Fortran": "  5.0D-01 -2.0E+01  1234.5\n  7000.    .125    +3\n",
    "pandas": ",0,1,2\n0,0.5,-20,1234.5\n1,7000,0.125,3\n",
    "pandas with words": "Depths\n;col a;col b;col c\nrow 1;0,5;-20;1234,5\nrow 2;7000;0,125;3\n",
    "pandas with tabs": "\ta b\tc\td\nNew York\t0.5\t-20\t1234.5\nOslo\t7000\t0.125\t3\n",
    "pandas with dates": ",0,1,2\n2025-01-31 12:00,0.5,-20,1234.5\n2025-02-01 12:00,7000,0.125,3\n",
    "R": '"","V1","V2","V3"\n"1",0.5,-20,1234.5\n"2",7000,0.125,3\n',
    "R without a corner": '"a" "b" "c"\n"1" 0.5 -20 1234.5\n"2" 7000 0.125 3\n',
    "units that start with an empty cell": "a,b,c\n,m,s\n0.5,-20,1234.5\n7000,0.125,3\n",
    "sizes as a heading": "nrows 2\nncols 3\n0.5 -20 1234.5\n7000 0.125 3\n",
    "labels and units": ",a,b,c\nunit,m,m,s\n0,0.5,-20,1234.5\n1,7000,0.125,3\n",
    "labels inside margins": ",,,,\n,,a,b,c\n,p,0.5,-20,1234.5\n,q,7000,0.125,3\n",
    "dates as headings": "2025-01-31,1/2/2025,12:30\n0.5,-20,1234.5\n7000,0.125,3\n",
    "a heading with one truth": "true,fitted,error\n0.5,-20,1234.5\n7000,0.125,3\n",
    "a title that is a word for nothing": "None\n0.5,-20,1234.5\n7000,0.125,3\n",
    "typographic minus": "0.5 \u221220 1234.5\n7000 0.125 3\n",
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("into", [field, array])
def test_a_sheet_reads_the_same_however_it_was_saved(cusim, form, into):
    name = cusim.write("Sheet 1.CSV", SAVED[form])
    assert_array_equal(load(cusim, [3, 2], name, into=into), SHEET)


@pytest.mark.parametrize(
    "text", ["1.5,2,3", "u\n1.5\n2\n3\n", "1,5\n2\n3\n", "sep=;\n1,5\n2,0\n3,0"]
)
def test_a_line_is_one_row_or_one_column(cusim, text):
    assert_array_equal(load(cusim, [3], cusim.write("line.txt", text)), [1.5, 2, 3])


@pytest.mark.parametrize(
    ("text", "line", "column", "cause"),
    [
        ("1,2,3\r\n4,,6\r\n", 2, 2, "empty"),
        ("1,2,\n4,5,6\n", 1, 3, "empty"),
        ("1\t\t3\n4\t5\t6\n", 1, 2, "empty"),
        ("1/16,2/16,1/16\n1,2,3\n4,5,6\n", 1, 1, "start it with #"),
        ("pi/4 sqrt(2) 5%\n1 2 3\n4 5 6\n", 1, 1, "start it with #"),
        (",a,b,c\nr,1/2,1/4,x\ns,1,2,3\nt,4,5,6\n", 2, 2, "start it with #"),
        ("r,1,2,3\ns,4,5,6\n", 1, 1, "`column`"),
        ("True,maybe,False\n1,2,3\n4,5,6\n", 1, 2, "start it with #"),
        ("1,NA,\n4,5,null\n", 1, 2, "3 missing cell(s)"),
        (b"1;2;3\n4;5;6\xa0000\n", 2, 3, "UTF-8"),
        ("1,2,3\n\n4,5\n", 3, 3, "differ in length"),
        ("1,2,3\n4,5,six\n", 2, 3, "`six`"),
        ("1,about 2,3\n4,5,6\n7,8,9\n", 1, 2, "not a number"),
        ("NA,NA,NA\n4,5,6\n7,8,9\n", 1, 1, "not a number"),
        ("1,2,3\n#DIV/0!,5,6\n7,8,9\n", 2, 1, "not a number"),
        ("1,2,3\n4,5,1e999\n", 2, 3, "not a number"),
        ("1,2,3\n4,50%,6\n", 2, 2, "not a number"),
        ("1,5;2;3\n4;5.25;6\n", 2, 2, "ambiguous"),
        ("1;2.345;3\n4;5;6\n", 1, 2, "ambiguous"),
        ("1\t2\t3\n4,567\t5\t6\n", 2, 1, "ambiguous"),
    ],
)
def test_a_bad_table_is_refused_by_line_and_column(cusim, text, line, column, cause):
    message = refusal(cusim, [3, 2], cusim.write("bad.csv", text))
    assert f"bad.csv:{line}:" in message and f"column {column}" in message and cause in message


def test_two_columns_are_not_taken_for_decimal_commas(cusim):
    assert "ambiguous" in refusal(cusim, [3], cusim.write("pairs.csv", "0,5\n1,7\n2,9\n"))


def test_truth_values(cusim):
    name = cusim.write("mask.csv", "a,b,c\nTrue,FALSE,true\nfalse,0,TRUE\n")
    assert_array_equal(load(cusim, [3, 2], name), [[1, 0, 1], [0, 0, 1]])


@pytest.mark.parametrize(
    ("text", "as_data"),
    [
        ("0,1,2\n3,4,5\n6,7,8\n", [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ("Weights\n0,1,2\n3,4,5\n6,7,8\n", [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ("0\n0.25\n0.5\n", [[0], [0.25], [0.5]]),
    ],
)
def test_a_first_row_that_counts_from_0(cusim, text, as_data):
    name, width = cusim.write("a.csv", text), len(as_data[0])
    assert_array_equal(load(cusim, [width, 3], name), as_data)
    assert_array_equal(load(cusim, [width, 2], name), as_data[1:])
    assert "header = true or false" in refusal(cusim, [width, 3], name, into=array)
    assert_array_equal(load(cusim, [width, 3], name, "header = false;", array), as_data)
    assert_array_equal(load(cusim, [width, 2], name, "header = true;", array), as_data[1:])
    assert_array_equal(load(cusim, [width, 2], name, f"size = [{width}, 2];", array), as_data[1:])
    assert "shape" in refusal(cusim, [width, 2], name, "header = false;")


@pytest.mark.parametrize(
    ("text", "keys", "cells"),
    [
        ("0,1,2\n", "", [[0, 1, 2]]),
        ("0,1,0\n1,-4,1\n", "", [[0, 1, 0], [1, -4, 1]]),
        ("0.0,1.0\n2.0,3.0\n", "", [[0, 1], [2, 3]]),
        ("0\n0.5\n1\n", "", [[0], [0.5], [1]]),
        ("x,y\n0,1\n2,3\n", "", [[0, 1], [2, 3]]),
        ("# x y\n0 1\n2 3\n", "", [[0, 1], [2, 3]]),
        ("x,y\n4,5\n2,3\n", "header = true;", [[4, 5], [2, 3]]),
        ("# x y\n4 5\n2 3\n", "header = true;", [[4, 5], [2, 3]]),
        ("2024,2025\n2,3\n", "header = true;", [[2, 3]]),
        ("2025,sum\n2,3\n", "header = true;", [[2, 3]]),
        (",0.5,1.5\n0.25,2,3\n", "header = true;", [[2, 3]]),
        (",5\n2,3\n", "header = false; missing = 9;", [[9, 5], [2, 3]]),
    ],
)
def test_an_array_neither_gains_nor_loses_a_row(cusim, text, keys, cells):
    size = np.shape(cells)[::-1]
    assert_array_equal(load(cusim, size, cusim.write("a.csv", text), keys, array), cells)


def test_numbers_beside_an_empty_corner_are_a_header_or_lack_a_cell(cusim):
    name = cusim.write("a.csv", ",0.5,1.5\n0.25,2,3\n")
    assert_array_equal(load(cusim, [2, 1], name), [[2, 3]])
    assert "1 missing" in refusal(cusim, [3, 2], name)
    assert "header = true or false" in refusal(cusim, [3, 2], name, into=array)
    assert "shape" in refusal(cusim, [3, 2], cusim.write("b.csv", ",0,1\n0,2,3\n"), "missing = 0;")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("x,T\n0.5,10\n1.5,11.5\n2.5,13\n", 1),
        ("T\n10\n11,5\n13\n", None),
        ("Profile of T\nx (m);T;note\nm;K;\n0,5;10;a b\n1,5;11,5;\n2,5;13;c\n", 1),
        ("# T is in K\n# x, T\n0.5 10\n1.5 11.5\n2.5 13\n", 1),
        ("day,T,wind\nJan 5,10,\nJan 6,11.5,3\nJan 7,13,calm\n", 1),
        ("time (s)\tT\n0 s\t10\n1 s\t11.5\n2 s\t13\n", 1),
        ("Run 5 data\nx T\n0 10\n1 11.5\n2 13\n", 1),
        (",T,x\n0,10,0.5\n1,11.5,1.5\n2,13,2.5\n", 0),
        ('"T" "x"\n"1" 10 0.5\n"2" 11.5 1.5\n"3" 13 2.5\n', 0),
    ],
)
def test_one_column_by_name_or_number(cusim, text, number):
    name = cusim.write("a.csv", text)
    assert_array_equal(load(cusim, [3], name, 'column = "T";', array), [10, 11.5, 13])
    if number is not None:
        assert_array_equal(load(cusim, [3], name, f"column = {number};", array), [10, 11.5, 13])


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("x,Temp\n0.5,1\n", '"temp"', "did you mean `Temp`"),
        ("x,Temp\n0.5,1\n", '"u"', "it has: x, Temp"),
        ("x,Höhe\n0.5,1\n".encode("cp1252"), '"Höhe"', "UTF-8"),
        ("x,T\n0.5,1\nTotal,1\n", '"T"', "sum up"),
        ("3,4\n7,1\n8,9\n", '"1"', "no column `1`"),
        ("T,T\n0.5,1\n", '"T"', "both named"),
        ("x,T\n0,5,1\n1,2\n", '"T"', "header"),
        ("x,T\n1,2\n0,5,1\n", '"T"', "differ in length"),
        ("x,T\n0,1/2\n1,2\n", '"T"', "`1/2`"),
        ("x,T\n0,1/2\n1,2\n", "1", "`1/2`"),
        ("x,T\n0.5,\n1.5,2\n", '"T"', "1 missing"),
        ("x,T\n0.5,\n1.5,2\n", "1", "1 missing"),
        ("x,T\n0.5,1\n1.5,2\n", "2", "`column`"),
    ],
)
def test_a_column_that_cannot_be_read(cusim, text, column, cause):
    assert cause in refusal(cusim, [2], cusim.write("a.csv", text), f"column = {column};", array)


def test_spare_columns_suggest_picking_one(cusim):
    assert "`column`" in refusal(cusim, [3], cusim.write("a.csv", "x,T\n0.5,1\n1.5,2\n2.5,3\n"))


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("1,,3\nNA,#N/A,\n", [[1, 0, 3], [0, 0, 0]]),
        (",,\n,5,\n,,\n", [[0, 0, 0], [0, 5, 0], [0, 0, 0]]),
        (",a,b\n0,,\n1,5,\n", [[0, 0], [5, 0]]),
        ('T\n1\n""\n3\n', [[1], [0], [3]]),
    ],
)
def test_empty_cells_may_be_missing_ones(cusim, text, cells):
    name, size = cusim.write("a.csv", text), np.shape(cells)[::-1]
    assert_array_equal(load(cusim, size, name, "missing = 0;"), cells)
    assert_array_equal(np.isnan(load_with_gaps(cusim, size, name)), np.equal(cells, 0))


def test_an_array_with_gaps_and_margins_needs_its_size(cusim):
    name = cusim.write("a.csv", "1,2\n,\n3,4\n")
    assert "`size`" in refusal(cusim, [2, 3], name, "missing = 0;", array)


@pytest.mark.parametrize(
    ("text", "keys", "cells"),
    [
        ("a,b,c\n1,2,\n3,4,\n", "", [[1, 2, 9], [3, 4, 9]]),
        ("a;b;c\n;1;2\n;3;4\n", "", [[9, 1, 2], [9, 3, 4]]),
        ("0,1,2\n1,2,\n3,4,\n", "header = true;", [[1, 2, 9], [3, 4, 9]]),
    ],
)
def test_an_empty_column_that_has_a_name_is_no_margin(cusim, text, keys, cells):
    name = cusim.write("a.csv", text)
    assert "2 missing" in refusal(cusim, [3, 2], name, keys, array)
    assert_array_equal(load(cusim, [3, 2], name, keys + "missing = 9;", array), cells)


def test_the_entries_of_a_sparse_matrix_are_no_table(cusim):
    name = cusim.write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n")
    assert "mmread" in refusal(cusim, [3, 2], name, into=array)
