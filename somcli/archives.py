"""An archive is an .npz file of arrays and JSON, with no pickle. Equal content has equal bytes."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from somcli.errors import InputError
from somcli.files import atomic
from somcli.version import FORMAT_VERSION

_MOST_UNPACKED_EXTRA = 100_000_000
_ZIP_UNIX = 3


def save_archive(path: Path, arrays: Mapping[str, Any], meta: Mapping[str, Any]) -> None:
    """Write `arrays` and the JSON `meta`. Arrays that are None are left out."""
    text = json.dumps(meta, allow_nan=False, separators=(",", ":"))
    members = {"format_version": np.int64(FORMAT_VERSION), "meta": np.bytes_(text.encode())}
    # The zip headers of `np.savez` depend on the versions of Python and NumPy, and on the system.
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in {**members, **arrays}.items():
            if content is not None:
                array = np.asarray(content, order="C")
                header = zipfile.ZipInfo(f"{name}.npy")
                header.create_system, header.file_size = _ZIP_UNIX, array.nbytes
                with archive.open(header, "w") as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[dict[str, np.ndarray], Any]]:
    """Yield the arrays and the JSON. An error in the caller's block is reported as damage."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            if unpacked > path.stat().st_size + _MOST_UNPACKED_EXTRA:
                raise ValueError(f"it unpacks to {unpacked:,} bytes, though ours are not packed")
            check_format(path, int(archive["format_version"]))
            arrays = {name: archive[name] for name in archive.files}
        yield arrays, json.loads(arrays.pop("meta").item())
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing; restore it, or train again") from None
    except (
        ValueError, LookupError, TypeError, AttributeError, EOFError, MemoryError, RuntimeError,
        OSError, zipfile.BadZipFile, zlib.error,
    ) as error:  # fmt: skip
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"{path} is damaged ({reason}); restore it, or train again") from None


def check_format(path: Path, version: int) -> None:
    """Refuse a file that a newer format version wrote."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, but this som reads up to {FORMAT_VERSION}; "
            "upgrade somcli"
        )
