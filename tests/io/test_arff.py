from datetime import datetime

import pytest

from lafs.errors import InputError

WEIGHTED = "@relation r\n@attribute a real\n@attribute k {u,v}\n@data\n1.5,u\n% {9}\n2,v, {2.5}\n{0 3}, {4}\n"


def dated(java_format, *texts):
    rows = "".join(f"{text},{at % 2}\n" for at, text in enumerate(texts))
    return f"@relation r\n@attribute on DATE {java_format}\n@attribute y {{0,1}}\n@data\n{rows}"


@pytest.mark.parametrize(
    ("java_format", "text"),
    [
        ("dd/MM/yyyy", "01/02/2024"),
        ("'MM.dd.yyyy'", "02.01.2024"),
        ("yyyy-dd-MM", "2024-01-02"),
        ('"yyyyMMdd"', "20240201"),
        ("\"d MMM yy 'at' HH:mm Z\"", "'1 Feb 24 at 01:00 +0100'"),
        ("'yyyy-dd-MM\\'T\\'HH'", "2024-01-02T00"),
        ("", "2024-02-01T00:00:00"),
    ],
)
def test_dates_are_read_as_declared_also_when_predicting_from_csv(read, read_again, save, java_format, text):
    dataset = read(dated(java_format, text, "?"), "t.arff")
    assert dataset.features["on"].dropna().tolist() == [datetime(2024, 2, 1)]
    later = save("on,other\n" + text.strip("'") + ",1\n")
    assert read_again(dataset, later)["on"].tolist() == [datetime(2024, 2, 1)]


def test_a_date_that_breaks_its_format_is_named_and_settings_come_first(read):
    content = dated("dd/MM/yyyy", "01/02/2024", "02/31/2024")
    with pytest.raises(InputError, match=r"'02/31/2024' in column 'on'.*declares"):
        read(content, "t.arff")
    assert read(content, "t.arff", types="on=category").features["on"][0] == "01/02/2024"


def test_instance_weights_weight_the_rows(read):
    dataset = read(WEIGHTED, "t.arff")
    assert dataset.features.to_dict("list") == {"a": [1.5, 2, 3]}
    assert (dataset.weights.tolist(), dataset.target_name) == ([1, 2.5, 4], "k")
    assert read(WEIGHTED, "t.arff", drop="instance_weight").weights is None
    own = read(WEIGHTED, "t.arff", weight="a", keep="a")
    assert (own.names, own.weights.tolist()) == (["a"], [1.5, 2, 3])


def test_a_declared_na_is_a_value_in_training_and_prediction(read, read_again, save):
    content = "@relation r\n@attribute region {NA,EU}\n@attribute y {0,1,NA}\n@data\n"
    content += "NA,0\nEU,1\n?,NA\nEU,?\nEU,1\n"
    dataset = read(content, "t.arff")
    assert dataset.features["region"].cat.codes.tolist() == [1, 0, -1, 0]
    assert dataset.target.classes.tolist() == ["0", "1", "NA"]
    assert read_again(dataset, save("region,other\nNA,1\n?,2\n"))["region"].isna().tolist() == [False, True]
    assert read(content, "t.arff", missing="NA").features["region"].isna().tolist() == [True, False, False]
