"""The file that an estimator is saved in: a numpy .npz archive, with no pickle in it.

The member `header` is UTF-8 JSON: the format's version, the kind of estimator, and its state.
Each numeric array of the state is a member of its own, named in the JSON as {"$array": member}.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from spamnb.atomic import replacing
from spamnb.errors import ModelError

FORMAT = 2  # it adds to 1: a model's vocabulary, and the tally of a provisional column

State = dict[str, Any]  # what JSON holds, and numpy arrays
T = TypeVar("T")

# zipfile raises a RuntimeError for flags that it does not support.
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError


def write(path: str | Path, kind: str, state: State) -> None:
    """Replace the file in one step. Only its owner can read it: words and categories are in it."""
    members: dict[str, Any] = {}

    def encode(value: object) -> object:
        if isinstance(value, np.ndarray) and value.dtype.kind != "O":
            member = f"array{len(members)}"
            members[member] = value
            return {"$array": member}
        if isinstance(value, np.ndarray):
            if others := [item for item in value.flat if isinstance(item, tuple)]:
                return encode(others[0])  # JSON would quietly make it a list
            return {"$objects": value.tolist()}
        if isinstance(value, range):
            return list(value)
        if isinstance(value, np.number | np.bool):
            return value.item()
        raise ModelError(f"cannot save {path}: {value!r} is neither text nor a number")

    header = json.dumps({"format": FORMAT, "kind": kind, "state": state}, default=encode)
    members["header"] = np.frombuffer(header.encode(), np.uint8)
    try:
        with replacing(Path(path)) as file:
            np.savez_compressed(file, **members)
    except OSError as error:
        raise ModelError(f"cannot save {path}: {error.strerror}") from error


def objects(values: Collection[Any]) -> NDArray[Any]:
    """Users' own values, such as categories, marked to be checked as they are written."""
    return np.fromiter(values, object, len(values))


def holds(path: str | Path, kind: str) -> bool:
    """Whether the file is a saved estimator of this kind. Its arrays are not read."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as members:
            return json.loads(members["header"].tobytes())["kind"] == kind
    except (OSError, *_DAMAGE):
        return False


def read(path: str | Path, kind: str, restore: Callable[[State], T]) -> T:
    """Check what the file holds, and hand its state to `restore`."""
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as members:

            def decode(value: State) -> object:
                if "$objects" in value:
                    return np.array(value["$objects"], object)
                return members[value["$array"]] if "$array" in value else value

            header = json.loads(members["header"].tobytes(), object_hook=decode)
        if header["format"] > FORMAT:
            raise ModelError(f"{path} was saved by a newer spamnb; upgrade spamnb to open it")
        if header["kind"] != kind:
            raise ModelError(f"{path} holds a {header['kind']}, not a {kind}")
        return restore(header["state"])
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror or error}") from error
    except _DAMAGE as error:
        raise ModelError(
            f"{path} is damaged or is not a saved {kind}; restore it, or train again"
        ) from error
