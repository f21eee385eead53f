"""Where the real tables come from: the user's folder, or PMLB and OpenML by way of a cache."""

import gzip
import hashlib
import zlib
from collections.abc import Callable
from pathlib import Path

import httpx

from ..config.data import DataSettings
from ..data.dataset import Dataset
from ..errors import InputError, format_names, suggest
from ..io.atomic import atomic_write
from ..io.dataset import read_dataset
from .settings import BenchmarkConfig

PMLB_TABLES = ("sonar", "ionosphere", "clean1", "spambase", "dna")  # quickest first
OPENML_TABLES = ("lsvt", "madelon", "arcene", "gisette")
DEFAULT_TABLES = (*PMLB_TABLES, *OPENML_TABLES)
_TIMEOUT_SECONDS = 30
_MAX_BYTES = 1_000_000_000
_SUFFIXES = (".parquet", ".feather", ".csv", ".tsv", ".arff", ".mat", ".npz", ".xlsx", ".jsonl")
# PMLB's clean1 keeps these identifiers, and the first of them fixes the label.
_IDENTIFIERS = ("molecule_name", "conformation_name")


def locate_tables(config: BenchmarkConfig, cache: Path, say: Callable[[str], None]) -> dict[str, Path]:
    """Each table's file. Without a `data_dir`, what the cache lacks is fetched."""
    if config.data_dir is not None:
        return _choose_in_folder(config.data_dir, config.tables, config.most_tables, say)
    names = [name.lower() for name in config.tables] or DEFAULT_TABLES[: config.most_tables]
    cached = _tables_in(cache)
    missing = [name for name in names if name not in cached]
    for name in missing:
        if name not in DEFAULT_TABLES:
            raise InputError(
                f"Cannot fetch {name!r}: give its folder as --data-dir. {suggest(name, DEFAULT_TABLES)}"
            )
    for done, name in enumerate(missing):
        say(f"Fetching {name}.")
        try:
            _fetch(name, config, cache / _file_name(name))
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as error:
            raise InputError(
                f"Cannot fetch {name}: {_cause(error)}. Put these files in {cache}, or in a folder that you "
                "give as --data-dir:\n" + "\n".join(f"  {_download_hint(each)}" for each in missing[done:])
            ) from None
    cached = _tables_in(cache)
    return {name: cached[name] for name in names}


def read_table(path: Path) -> Dataset:
    """A classification table whose label is called target, label, class or y."""
    dataset = read_dataset(DataSettings.model_validate({"data": path, "sample": "all"}))
    if dataset.target.task != "classification":
        raise InputError(
            f"{path} is a {dataset.target.task} table. Name classification tables with --tables."
        )
    features = dataset.features.drop(columns=list(_IDENTIFIERS), errors="ignore")
    # The note on the guessed task is left out, since an experiment has no setting for the task.
    notes = [note for note in dataset.notes if note != dataset.target.note]
    return Dataset(features, dataset.target, dataset.target_name, notes=notes)


def _tables_in(folder: Path) -> dict[str, Path]:
    """The folder's table files, by lower-case name without suffixes."""
    unpacked = {path: Path(path.name.removesuffix(".gz")) for path in sorted(folder.glob("[!.]*"))}
    return {name.stem.lower(): path for path, name in unpacked.items() if name.suffix.lower() in _SUFFIXES}


def _choose_in_folder(
    folder: Path, wanted: list[str], max_tables: int | None, say: Callable[[str], None]
) -> dict[str, Path]:
    """The tables asked for, or those of the nine that are there, or else all that are there."""
    found = _tables_in(folder)
    if not found:
        raise InputError(f"There is no table in {folder}. Give a folder of files such as sonar.csv.")
    for name in wanted:
        if name.lower() not in found:
            raise InputError(f"There is no table {name!r} in {folder}. {suggest(name, found)}")
    if wanted:
        return {name: found[name.lower()] for name in wanted}
    usual = DEFAULT_TABLES if "gisette" in found else (*DEFAULT_TABLES, "pcmac")
    names = [name for name in usual if name in found] or list(found)
    names = names[:max_tables]
    if "pcmac" in names:
        say("gisette is not in the folder, so pcmac, another wide table, runs in its place.")
    if others := [name for name in found if name not in names]:
        say(f"Left out: {format_names(others)}. To run other tables, name them with --tables.")
    return {name: found[name] for name in names}


def _file_name(name: str) -> str:
    return f"{name}.tsv.gz" if name in PMLB_TABLES else f"{name}.arff"


def _download_hint(name: str) -> str:
    if name in PMLB_TABLES:
        home = BenchmarkConfig.model_fields["pmlb_url"].default
        return f"{_file_name(name)} from {home}/{name}/{_file_name(name)}"
    return f"{_file_name(name)} from https://www.openml.org, where the data set is called {name}"


def _fetch(name: str, config: BenchmarkConfig, path: Path) -> None:
    """Download a table, check that it is whole, and only then write it to `path`."""
    with httpx.Client(follow_redirects=True, timeout=_TIMEOUT_SECONDS) as client:
        if name in PMLB_TABLES:
            content = _download(client, f"{config.pmlb_url.rstrip('/')}/{name}/{path.name}")
            try:
                gzip.decompress(content)
            except (OSError, EOFError, zlib.error) as error:
                raise _DamagedDownloadError from error
        else:
            api = f"{config.openml_url.rstrip('/')}/data"
            versions = client.get(f"{api}/list/data_name/{name}/limit/2/status/active/").raise_for_status()
            about = client.get(f"{api}/{versions.json()['data']['dataset'][0]['did']}").raise_for_status()
            description = about.json()["data_set_description"]
            content = _download(client, description["url"])
            if hashlib.md5(content, usedforsecurity=False).hexdigest() != description["md5_checksum"]:
                raise _DamagedDownloadError
    with atomic_write(path) as scratch:
        scratch.write_bytes(content)


def _download(client: httpx.Client, url: str) -> bytearray:
    content = bytearray()
    with client.stream("GET", url) as response:
        for chunk in response.raise_for_status().iter_bytes():
            content += chunk
            if len(content) > _MAX_BYTES:
                raise _DamagedDownloadError
    if not content:
        raise _DamagedDownloadError
    return content


class _DamagedDownloadError(ValueError):
    """What arrived is not the table."""


def _cause(error: Exception) -> str:
    """Why a download failed, without its address, which may hold a mirror's password."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"the server answers {error.response.status_code}"
    if isinstance(error, httpx.HTTPError | httpx.InvalidURL):
        return "the server cannot be reached, or the connection broke"
    if isinstance(error, _DamagedDownloadError):
        return "the download is damaged"
    return "the server's answer makes no sense"
