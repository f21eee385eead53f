import pytest

from lafs.errors import InputError
from lafs.io.formats import text

WORDS = ["café", "€", "°", "Köln", "ÅÄÖ", "São João", "µ²", "\u201cx\u201d", "ß"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", WORDS)
def test_a_short_file_with_one_word_beyond_ascii(read, word, encoding):
    dataset = read(f"x,y\n{word},0\na,1\n".encode(encoding))
    assert dataset.features["x"].tolist() == [word, "a"]
    assert dataset.schema.encoding == ("cp1252" if encoding == "cp1252" else None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("block_bytes", range(20, 26))
def test_the_sample_may_start_late_and_end_anywhere(read, monkeypatch, encoding, block_bytes):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    dataset = read(("city,y\n" + "Bonn,0\n" * 20 + "Köln,1\n" * 20).encode(encoding))
    assert dataset.features["city"].cat.categories.tolist() == ["Bonn", "Köln"]


@pytest.mark.parametrize("block_bytes", [16, 1 << 20])
@pytest.mark.parametrize("bad_line", [8, 12])
def test_utf8_with_one_bad_byte_is_refused_by_line(read, monkeypatch, block_bytes, bad_line):
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    lines = [line.encode() for line in ["city,y\n", *["Bonn,0\n"] * 5, *["Köln,1\n"] * 5]]
    lines.insert(bad_line - 1, b"Orl\xe9ans,0\n")
    with pytest.raises(InputError, match=f"utf-8 text: line {bad_line} .*--encoding"):
        read(b"".join(lines))
    assert "Orléans" in read(b"".join(lines), encoding="cp1252").features["city"].tolist()


def test_a_file_whose_first_accent_is_windows_1252_is_read_so_with_a_note(read):
    dataset = read(b"city,y\nOrl\xe9ans,0\n" + "Köln,1\n".encode())
    assert dataset.features["city"][0] == "Orléans"
    assert "the encoding cp1252 (--encoding)" in dataset.notes[0]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_byte_order_mark_in_either_order(read, encoding, line_end):
    content = "\ufeffcity,y\nKöln,0\n東京,1\n".replace("\n", line_end).encode(encoding)
    assert read(content).features["city"].tolist() == ["Köln", "東京"]


def test_bytes_of_no_known_encoding_ask_for_one(read):
    content = "city,y\nŤažký,0\nBrno,1\n".encode("cp1250")
    with pytest.raises(InputError, match="Set --encoding"):
        read(content)
    assert read(content, encoding="cp1250").features["city"][0] == "Ťažký"


@pytest.mark.parametrize("encoding", ["latin-1", "mac-roman", "cp850", "iso-8859-15"])
def test_prediction_repeats_a_configured_encoding(read, read_again, save, encoding):
    content = "city,y\nKöln,0\nOrléans,1\n".encode(encoding)
    dataset = read(content, encoding=encoding)
    assert read_again(dataset, save(content))["city"].tolist() == ["Köln", "Orléans"]
