import pytest

from lafs.errors import InputError

CLEAN = "size,city,outcome\n1.5,Köln,yes\n2.25,New York,no\n-3,Köln,yes\n"
HEADER, BODY = CLEAN.split("\n", 1)


def in_quotes(text):
    return "".join('"' + line.replace('"', '""') + '"\n' for line in text.splitlines())


FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned by spaces": CLEAN.replace("New York", '"New York"').replace(",", "   "),
    "a space before a quote": CLEAN.replace("New York", '"New York"').replace(",", ", "),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "title": "Sales, by city\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-01,\nBy,Ann,\n,,\n" + CLEAN,
    "comments": "# from the warehouse\n# a, b\n" + CLEAN,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "units": f"{HEADER}\n(cm),,\n{BODY}",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": f"{HEADER},\r\n{BODY}",
    "trailing separators in the body": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty rows": CLEAN.replace("no\n", "no\n\n,,\n  \n") + ",,\n\n",
    "a rule below the header": f"{HEADER}\n----,----,-------\n{BODY}",
    "a repeated header": CLEAN.replace("no\n", f"no\n{HEADER}\n"),
    "a header in a comment": "# " + CLEAN.replace("New York", '"New York"').replace(",", " "),
    "totals": CLEAN + "Total,,\n",
    "footer": CLEAN + "\n3 rows selected\n",
    "R row names": '"size" "city" "outcome"\n"1" 1.5 Köln yes\n"2" 2.25 "New York" no\n"3" -3 Köln yes\n',
    "line break in a cell": CLEAN.replace("New York", '"New\nYork"'),
    "a Markdown fence": f"```csv\n{CLEAN}```\n",
    "Ctrl-Z at the end": CLEAN + "\x1a",
    "dashes for units": f"{HEADER}\n-,,-\n{BODY}",
    "lines in quotes": in_quotes(CLEAN),
    "lines in quotes before empty cells": in_quotes(CLEAN).replace("\n", ";;\n"),
    "lines of tabs in quotes": in_quotes(CLEAN.replace(",", "\t")),
    "lines in quotes below a title": "Sales\n" + in_quotes(CLEAN.replace("New York", '"New York"')),
    "only the lines with commas in quotes": HEADER.replace(",", ";")
    + "\n"
    + in_quotes(BODY.replace(",", ";").replace(".", ",")),
    "one line in quotes": CLEAN.replace("2.25,New York,no", '"2.25,""New York"",no"'),
    "labels in other cases": CLEAN.replace("-3,Köln,yes", "-3,Köln, yes ").replace("outcome", "OUTCOME "),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_like_the_clean_file(read, form):
    dataset = read(FORMS[form], target="outcome")
    assert dataset.features.to_dict("list") == {"size": [1.5, 2.25, -3], "city": ["Köln", "New York", "Köln"]}
    assert dataset.target.classes[dataset.target.values].tolist() == ["yes", "no", "yes"]


def test_guesses_share_one_note_that_names_their_flags(read):
    content = ("Report\n" + FORMS["semicolons and decimal commas"]).encode("cp1252")
    [note] = read(content, target="outcome").notes
    assert all(flag in note for flag in ("--encoding", "--separator", "--skip-rows", "--decimal"))
    configured = {"encoding": "cp1252", "separator": "semicolon", "skip_rows": 1, "decimal": "comma"}
    assert read(content, target="outcome", **configured).notes == []


def test_one_late_byte_settles_the_encoding(read):
    dataset = read(("city,y\n" + "Bonn,0\n" * 200_000 + "Köln,1\n").encode("cp1252"))
    assert dataset.features["city"].iloc[-1] == "Köln"


@pytest.mark.parametrize("first", ["75,?,1.5,8", "75,,,8", "?,?,?,8"])
def test_without_a_header_the_first_row_is_data_and_the_label_is_last(read, first):
    dataset = read(f"{first}\n56,1,?,6\n54,0,2.5,8\n55,0,3.5,6\n", "heart.data")
    assert (dataset.names, dataset.target_name, len(dataset)) == (["c1", "c2", "c3"], "c4", 4)


def test_words_without_a_header(read):
    assert len(read("red,small,a\nblue,big,b\nred,big,a\nblue,small,b\n")) == 4


@pytest.mark.parametrize("header", ["0,1,2,3", "2019,2020,2021,2022", "850,852.5,855,y", "1st,2nd,3rd,4th"])
def test_numeric_names_are_a_header(read, header):
    *names, target = header.split(",")
    dataset = read(f"{header}\n5,1,7,0\n3,2,1,1\n4,4,9,0\n", target=target)
    assert (dataset.names, len(dataset)) == (names, 3)


def test_an_invalid_value_in_the_first_row_is_not_taken_for_a_header(read):
    with pytest.raises(InputError, match=r"'ask' in column 'size', data row 1"):
        read("city,size,y\nRome,ask,a\nBonn,1.5,b\nOslo,2.5,c\nBern,3.5,b\n")
    with pytest.raises(InputError, match=r"'ask' in column 'c1'.*--header-rows"):
        read("ask,7,3,0\n1.5,2,1,1\n2.5,8,4,0\n3.5,1,1,1\n")


def test_group_names_tell_repeated_names_apart(read):
    dataset = read("Lag 1,,Lag 2,,,Out\nv,w,v,w,u,V-9\n1,5,3,4,7,1.5\n5,2,7,8,1,2.5\n", target="v-9")
    assert dataset.names == ["Lag 1 v", "Lag 1 w", "Lag 2 v", "Lag 2 w", "u"]


def test_the_two_header_rows_that_pandas_writes(read):
    assert read("g,g,h,o\na,b,a,y\n1,5,3,0\n5,2,7,1\n").names == ["g a", "b", "h a"]


def test_repeated_empty_and_foreign_names(read):
    assert read("a,a,,größe,y\n1,2,3,4,0\n5,6,7,8,1\n").names == ["a", "a_2", "c3", "größe"]


@pytest.mark.parametrize(("late", "value"), [("NA", None), ("$7", 7), ('"1,234"', 1234)])
def test_a_large_file_may_change_its_number_format_late(read, late, value):
    content = "key,a,region,y\n" + "007,1.5,NA,0\n8,?,,1\n" * 60_000 + f"9,{late},EU,1\n"
    dataset = read(content, group="key", missing="?")
    assert dataset.features["a"].fillna(-1).iloc[[0, 1, -1]].tolist() == [1.5, -1, value or -1]
    assert (dataset.features["region"].cat.categories.tolist(), dataset.groups[0]) == (["EU", "NA"], "007")


def test_short_rows_are_padded_and_counted(read):
    dataset = read("y,a,b\n0,1,2\n1,3\n0,5,6\n")
    assert dataset.features["b"].isna().tolist() == [False, True, False]
    assert "first line 3" in dataset.notes[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,y\n1,2,0\n3,4,5,1\n6,7,1\n", "Line 3 .* has 4 fields"),
        ("a,b,y\n1,2,5,0\n3,4,5,1\n6,7,5,1\n", "Line 2 .* has 4 fields"),
        ("a,b,y\n1,2,0\n3,4,1\n5,", "cut off: its last line, 4"),
        ("a,y\n1,yes\n2,no\n3,yes\n4,ye", "cut off: it ends in the label 'ye'"),
        ('a,y\n1,no\n2,"yes\n3,no\n4,yes\n', "Line 3 .* quote"),
        ('a,y\n1,no\n2,"yes\n3,no\n4,"yes\n5,no\n', "Line 3 .* quote"),
        ("a,y\n" + "1,no\n" * 200 + '2,"ye', "Line 202 .* quote"),
        ("a,y\n" + "1,no\n" * 200 + '2,"yes\n3,no\n4,"yes\n5,no\n', "Line 202 .* quote"),
    ],
)
def test_broken_rows_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("start", ["```", "```py", "\x1a", "#", "//"])
def test_no_first_cell_makes_a_row_vanish(read, read_again, save, start):
    content = "text,n,y\n" + f'plain,1,0\n{start},2,1\n"two\nlines",3,0\n' * 3
    dataset = read(content)
    assert dataset.features["n"].tolist() == [1, 2, 3] * 3
    assert read_again(dataset, save(content))["n"].tolist() == [1, 2, 3] * 3


def test_a_late_line_in_quotes_is_a_row(read):
    dataset = read("a,city,y\n" + "1,Bonn,0\n" * 200 + '"2,""Paris, TX"",1"\n')
    assert dataset.features.iloc[-1].tolist() == [2, "Paris, TX"]


def test_one_column_of_quoted_texts_stays_one(read, read_again, save):
    dataset = read('place,y\n"a, b, c",0\n"d, e, f",1\n')
    assert read_again(dataset, save('place\n"a, b, c"\n"d, e, f"\n'))["place"].tolist() == [
        "a, b, c",
        "d, e, f",
    ]
