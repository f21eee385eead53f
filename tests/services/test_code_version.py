import shutil
from pathlib import Path

import lafs
from lafs.services.code_version import hash_library, source_version


def test_every_file_of_the_library_is_in_the_cache_key(tmp_path):
    root = tmp_path / "lafs"
    shutil.copytree(Path(lafs.__file__).parent, root, ignore=shutil.ignore_patterns("__pycache__"))
    hashes = [hash_library(root)]
    assert hashes == [source_version()]

    files = sorted(root.rglob("*.py"))
    for file in files:
        file.write_text(file.read_text() + "# edited\n")
        hashes.append(hash_library(root))
    (root / "errors.py").rename(root / "mistakes.py")
    hashes.append(hash_library(root))

    assert len(set(hashes)) == len(files) + 2


def test_a_wheel_and_a_checkout_hash_alike(tmp_path):
    (tmp_path / "errors.py").write_text("")
    checkout = hash_library(tmp_path)
    (tmp_path / "cli").mkdir()
    (tmp_path / "cli" / "main.py").write_text("")
    assert hash_library(tmp_path) == checkout
