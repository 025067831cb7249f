"""Fetching, verifying and storing public datasets.

The data folder holds the files as they were downloaded, so it can serve as a mirror itself.
"""

import hashlib
import os
import re
import shutil
from dataclasses import replace
from itertools import chain
from pathlib import Path

from halting.datasets.dataset import Dataset, ReadOptions
from halting.datasets.matlab import read_matlab
from halting.datasets.tu import read_tu
from halting.errors import HaltingError, suggest
from halting.io.archive import Archive
from halting.io.files import atomic_path, write_text
from halting.io.http import download, without_password

# TU repacks its archives, so a benchmark's zip is known by (graphs, classes, vertices, edges).
BENCHMARKS = {
    "MUTAG": (188, 2, 3371, 3721),
    "ENZYMES": (600, 6, 19580, 37282),
    "NCI1": (4110, 2, 122747, 132753),
    "NCI109": (4127, 2, 122494, 132604),
    "DD": (1178, 2, 334925, 843046),
}
PAPER_SHA256 = {
    "MUTAG": "a0c731d11a700565d560f4b12304fce50f5406ac6a7ca218da217708b82b192c",
    "NCI1": "03b8244bdbc6614d319e2449c130012e057b19a366d9f14bca4d72037f43a831",
    "NCI109": "abaa247ce14782f8104088dce2ebf3ad5b66a0a005164093bc52e1ab5b53054e",
}
URLS = {
    "tu": "https://www.chrsmrrs.com/graphkerneldatasets/{name}.zip",
    "paper": "https://raw.githubusercontent.com/muhanzhang/pytorch_DGCNN/"
    "50f504131ca66382f3f078ae98e59aa3ae35b795/data/{name}/{name}.mat",
}
_SUFFIXES = {"tu": ".zip", "paper": ".mat"}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def data_directory(data_dir: Path | str | None = None) -> Path:
    """Return the folder of downloads and caches: `data_dir`, $HALTING_DATA_DIR or ``data``."""
    return Path(data_dir or os.environ.get("HALTING_DATA_DIR") or "data").expanduser()


def canonical_name(text: str) -> str | None:
    """Return a benchmark's own spelling, another possible name as typed, or else None.

    >>> [canonical_name(text) for text in ("d&d", "Letter-med", "../MUTAG")]
    ['DD', 'Letter-med', None]
    """
    upper = text.upper().replace("D&D", "DD")
    return upper if upper in BENCHMARKS else text if _NAME.fullmatch(text) else None


def resolve_edition(name: str, edition: str | None) -> str:
    """Return the edition to read. The paper's ENZYMES and DD are the same graphs as TU's."""
    if edition is not None and edition not in URLS:
        raise HaltingError(f"There is no edition {edition!r}. {suggest(edition, URLS)}")
    if edition == "paper" and name not in BENCHMARKS:
        raise HaltingError(f"The paper does not use {name}, so its only edition is 'tu'.")
    return "paper" if edition != "tu" and name in PAPER_SHA256 else "tu"


def fetch(
    name: str,
    edition: str | None = None,
    data_dir: Path | str | None = None,
    mirror: Path | str | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    force: bool = False,
) -> tuple[Dataset, Path]:
    """Return a named dataset and its file, which is downloaded if missing or if `force` is set.

    A download takes its place in the data folder only after it has been read and verified.
    """
    edition = resolve_edition(name, edition)
    folder, suffix = data_directory(data_dir), _SUFFIXES[edition]
    stored = _find(folder, name + suffix)
    if stored and not force:
        try:
            return _read(stored, str(stored), stored.stem, edition, options), stored
        except HaltingError as error:
            raise HaltingError(
                f"{error} If the stored file is damaged, delete it, or run: "
                f"halting download {name} --edition {edition} --force"
            ) from error
    with atomic_path(folder / (name + suffix)) as temporary:
        spelling, origin = _transfer(name, edition, _mirror(mirror), temporary)
        try:
            dataset = _read(temporary, origin, spelling, edition, options)
        except HaltingError as error:
            start = temporary.read_bytes()[:200].lstrip().lower()
            is_page = start.startswith((b"<!doctype", b"<html"))
            cause = f"{origin} is a web page, not a dataset: perhaps a login." if is_page else error
            raise HaltingError(f"{cause} Nothing was stored. {_other_ways(folder)}") from error
    path = stored or folder / (spelling + suffix)
    (folder / (name + suffix)).replace(path)
    write_text(f"{path}.sha256", f"{file_digest(path)}  {path.name}\n")
    return dataset, path


def local_copies(
    name: str, data_dir: Path | str | None = None, mirror: Path | str | None = None
) -> list[Path]:
    """Return the files on this machine that `fetch` may read for a name, in either edition."""
    folders = filter(None, [data_directory(data_dir), _mirror_folder(_mirror(mirror))])
    names = [f"{canonical_name(name)}{suffix}" for suffix in _SUFFIXES.values()]
    return [path for folder in folders for one in names if (path := _find(folder, one))]


def file_digest(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _other_ways(folder: Path) -> str:
    return f"Try again, use another source with --mirror DIR_OR_URL, or put the file in {folder}."


def _find(folder: Path, file_name: str) -> Path | None:
    """Return the file of this name, or else one that differs only by case, hyphen or underscore."""
    if (folder / file_name) in (paths := sorted(folder.glob("*"))):
        return folder / file_name
    wanted = file_name.lower().replace("-", "_")
    return next((path for path in paths if path.name.lower().replace("-", "_") == wanted), None)


def _read(path: Path, shown: str, name: str, edition: str, options: ReadOptions) -> Dataset:
    """Read a downloaded file, and check that it is the dataset that it claims to be."""
    name = canonical_name(name) or name
    if edition == "paper":
        if file_digest(path) != PAPER_SHA256[name]:
            raise HaltingError(f"{shown} is not the paper's {name}: its SHA-256 differs.")
        return replace(read_matlab(path, options, shown), name=name, edition=edition)
    dataset = read_tu(Archive(path, shown), options)
    graphs, classes = dataset.graphs, () if dataset.classes is None else dataset.classes
    counts = (len(graphs), len(set(classes)), len(graphs.owners), int(graphs.edge_counts.sum()))
    if counts != BENCHMARKS.get(name, counts):
        raise HaltingError(
            f"{shown} is not TU's {name}: its numbers of graphs, classes, vertices and edges "
            f"are {counts}, not {BENCHMARKS[name]}."
        )
    return replace(dataset, name=name, edition=edition)


def _transfer(name: str, edition: str, mirror: str, target: Path) -> tuple[str, str]:
    """Copy or download a dataset's file. Return the name as its source spells it, and where."""
    suffix, shown = _SUFFIXES[edition], without_password(mirror)
    known = [*BENCHMARKS, "synthetic"]
    if folder := _mirror_folder(mirror):
        if found := _find(folder, name + suffix):
            shutil.copyfile(found, target)
            return name if name in BENCHMARKS else found.stem, str(found)
        absent = f"The mirror {shown} has no {name}{suffix}."
        known += sorted(path.stem for path in folder.glob(f"*{suffix}"))
    elif mirror and not mirror.lower().startswith(("http://", "https://")):
        raise HaltingError(f"The mirror {shown} is neither a folder nor an http(s) address.")
    else:
        urls = {
            spelling: f"{mirror.rstrip('/')}/{spelling}{suffix}"
            if mirror
            else URLS[edition].format(name=spelling)
            for spelling in _spellings(name)
        }
        try:
            for spelling, url in urls.items():
                if download(url, target):
                    return spelling, without_password(url)
        except HaltingError as error:
            raise HaltingError(f"{error} {_other_ways(target.parent)}") from None
        absent = f"{without_password(urls[name])} was not found (404)."
    if name in BENCHMARKS:
        raise HaltingError(f"{absent} {_other_ways(target.parent)}")
    raise HaltingError(
        f"{absent} Give the path of your own files, or a name spelled as TUDataset lists it, with "
        f"its capitals, hyphens and underscores. {suggest(name, known)}"
    )


def _mirror(given: Path | str | None) -> str:
    return str(given or os.environ.get("HALTING_MIRROR") or "")


def _mirror_folder(mirror: str) -> Path | None:
    folder = Path(mirror).expanduser()
    return folder if mirror and "://" not in mirror and folder.is_dir() else None


def _spellings(name: str) -> list[str]:
    """Return the forms that nearly all of TU's names take, since an address must match exactly.

    >>> _spellings("ptc-MR")[:6]
    ['ptc-MR', 'ptc_MR', 'PTC-MR', 'PTC_MR', 'Ptc-mr', 'Ptc_mr']
    """
    if name in BENCHMARKS:
        return [name]
    head = re.split("[-_]", name)[0]
    capital_head = head.upper() + name.removeprefix(head).lower()  # as in PROTEINS_full
    cases = (name, name.upper(), name.capitalize(), name.lower(), capital_head)
    forms = ((case, case.replace("_", "-"), case.replace("-", "_")) for case in cases)
    return list(dict.fromkeys(chain.from_iterable(forms)))
