import pytest

from lafs import InputError
from lafs.config.loading import load_config


def write(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "job.yaml"
    path.write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end_reads_the_same(tmp_path, encoding, line_end):
    text = line_end.join(["data: t.csv", "target: größe", "k: 10", ""])
    config = load_config(write(tmp_path, text, encoding))
    assert (config.data, config.target, config.k) == (str(tmp_path / "t.csv"), "größe", [10])


def test_another_encoding_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load_config(write(tmp_path, "data: t.csv\ntarget: größe", "cp1252"))


@pytest.mark.parametrize("written", ["10,20", "10, 20", "[10, 20]", "['10', 20.0]", "\n- 10\n- 20"])
def test_a_list_may_be_written_in_many_ways(tmp_path, written):
    assert load_config(write(tmp_path, f"data: t.csv\nk: {written}")).k == [10, 20]


def test_names_that_yaml_would_convert_stay_as_typed(tmp_path):
    text = "data: t.csv\ntarget: no\nclass_weight: {yes: 3, 0: 1}\n"
    text += "drop: [010, 2024-01-01, 7, on, 1.10, 12:30, true]"
    config = load_config(write(tmp_path, text))
    assert config.target == "no"
    assert config.drop == ["010", "2024-01-01", "7", "on", "1.10", "12:30", "true"]
    assert config.class_weight == {"yes": 3, "0": 1}


def test_parameters_keep_their_types(tmp_path):
    text = (
        "data: t.csv\nmanual_approval: yes\nmethod_params: {fsa: {a: 1e-3, b: 0.10, c: 5, d: false, e: MIQ}}"
    )
    config = load_config(write(tmp_path, text))
    assert config.manual_approval is True
    assert config.method_params["fsa"] == {"a": 0.001, "b": 0.1, "c": 5, "d": False, "e": "MIQ"}


def test_flags_override_and_their_paths_are_relative_to_the_user(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    path = write(tmp_path, "data: t.csv\nfolds: 3\nsuite: a.json\ngroup:\n")
    config = load_config(path, {"folds": "4", "suite": "b.json"})
    assert (config.folds, config.group) == (4, None)
    assert (config.data, config.suite) == (str(tmp_path / "t.csv"), str(tmp_path / "elsewhere" / "b.json"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data: t.csv\ntraget: y", "Unknown key 'traget'. Did you mean 'target'?"),
        ("data: t.csv\nk: ten", "Bad value for 'k'"),
        ("data: t.csv\nk: 0", "Bad value for 'k'"),
        ("data: t.csv\nk: true", "Bad value for 'k'"),
        ("data: t.csv\nfolds: 1", "Bad value for 'folds'"),
        ("data: t.csv\nmethods: [lasf]", "Did you mean 'lafs'?"),
        ("data: t.csv\nmethod_params: {lafs: {k: 3}}", "'k' is set for all methods"),
        ("data: t.csv\nname: a/b", "Bad value for 'name'"),
        ("data: t.csv\nrules: [{column: a, mni: 1}]", "'rules[0].mni'. Did you mean 'min'?"),
        ("data: t.csv\nk: 5\nk: 6", "line 3 is not valid YAML: 'k' is given twice"),
        ("data: t.csv\n\tk: 5", "not tabs"),
        ("data: *.csv", "in quotes"),
        ("target: y", "The key 'data' is missing"),
        ("", "must hold `key: value` lines"),
        ("- a", "must hold `key: value` lines"),
        ("data: " + "[" * 5000, "not valid YAML"),
    ],
)
def test_errors_name_the_key_or_line(tmp_path, text, message):
    with pytest.raises(InputError) as raised:
        load_config(write(tmp_path, text))
    assert message in str(raised.value)


def test_errors_never_show_a_password(tmp_path):
    for text in (
        "data: [postgresql://u:hunter2@h/d]",
        "data: t.csv\nstorage: ftp://u:hunter2@h/d",
        'data: "u:hunter2@',
    ):
        with pytest.raises(InputError) as raised:
            load_config(write(tmp_path, text))
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_no_break_spaces_lay_out_a_config_like_spaces(tmp_path, space, line_end):
    text = (
        "data: t.csv\ntask : regression # why\nk: [1, 2] \nclass_weight: {a: 3, b: 1}\ndrop: [p, q]\n"
        "rules:\n  - column: a\n    max: 3\nkeep:\n  - b "
    ).replace("\n", line_end)
    expected = load_config(write(tmp_path, text))
    assert load_config(write(tmp_path, text.replace(" ", space))) == expected


def test_a_no_break_space_within_a_value_stays(tmp_path):
    config = load_config(write(tmp_path, "data:\xa0my\xa0file.csv\nseparator: '\xa0'"))
    assert (config.data, config.separator) == (str(tmp_path / "my\xa0file.csv"), "\xa0")


def test_an_accented_name_has_one_spelling_and_a_bad_character_is_named(tmp_path):
    assert load_config(write(tmp_path, "data: t.csv\nname: cafe\u0301")).name == "caf\xe9"
    with pytest.raises(InputError, match=r"cannot hold .* \(no-break space\)"):
        load_config(write(tmp_path, "data: t.csv\nname: a\xa0b"))
