"""Models as safetensors files. Loading runs no code.

A file describes a tree of objects in JSON: each is a kind from `KINDS`, with the arguments that build it again.
"""

import datetime
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors
import safetensors.numpy
from scipy import sparse

from edsf_lib.functions.base import as_set_function
from edsf_lib.functions.bids import Bids
from edsf_lib.functions.coverage import Coverage
from edsf_lib.functions.facility_location import FacilityLocation
from edsf_lib.functions.feature_based import FeatureBased
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sums import Sum
from edsf_lib.io.files import write_atomically
from edsf_lib.learning.process import Process
from edsf_lib.learning.regressor import EDSFRegressor
from edsf_lib.learning.uncertainty import Uncertainty

FORMAT_VERSION = 2
KINDS = {
    "bids": Bids,
    "coverage": Coverage,
    "facility location": FacilityLocation,
    "feature based": FeatureBased,
    "layer": Layer,
    "network": ConcaveNetwork,
    "process": Process,
    "sum": Sum,
    "uncertainty": Uncertainty,
}
_KIND_NAMES = {kind: name for name, kind in KINDS.items()}
_SPARSE_FIELDS = ("data", "indices", "indptr")

Tensors = dict[str, np.ndarray]


def _regressor_arguments(model: EDSFRegressor) -> dict[str, Any]:
    seed = model.random_state if isinstance(model.random_state, int | np.integer) else None
    return {
        "settings": model.get_params() | {"random_state": seed},
        "function": model.as_function(),
        "uncertainty": model.uncertainty_,
        "blend": model.blend_,
        "discounted": model.discounted_,
    }


def _regressor(settings: dict, function: Any, uncertainty: Any, blend: dict, discounted: Any) -> EDSFRegressor:
    model = EDSFRegressor(**settings)
    model.function_, model.uncertainty_, model.blend_ = function, uncertainty, blend
    model.discounted_, model.n_features_in_ = np.array(discounted, int), function.n_items
    if function.names and all(isinstance(name, str) for name in function.names):
        model.feature_names_in_ = np.array(function.names, dtype=object)
    return model


def _sparse(shape: list[int], **fields: np.ndarray) -> sparse.csr_array:
    matrix = sparse.csr_array(tuple(fields[name] for name in _SPARSE_FIELDS), tuple(shape))
    matrix.check_format()
    return matrix


_BUILDERS: dict[str, Any] = KINDS | {
    "date": lambda text: datetime.date.fromisoformat(text),
    "dict": dict,
    "regressor": _regressor,
    "sparse": _sparse,
    "time": lambda text: pd.Timestamp(text),
    "tuple": lambda entries: tuple(entries),
}


def _kind_and_arguments(thing: Any) -> tuple[str, dict[str, Any]]:
    if type(thing) in _KIND_NAMES:
        return _KIND_NAMES[type(thing)], thing.arguments()
    if isinstance(thing, EDSFRegressor):
        return "regressor", _regressor_arguments(thing)
    if sparse.issparse(thing):
        return "sparse", {"shape": list(thing.shape)} | {name: getattr(thing, name) for name in _SPARSE_FIELDS}
    if isinstance(thing, dict):
        return "dict", thing
    if isinstance(thing, tuple):
        return "tuple", {"entries": list(thing)}
    if isinstance(thing, datetime.datetime | np.datetime64):
        return "time", {"text": pd.Timestamp(thing).isoformat()}
    if isinstance(thing, datetime.date):
        return "date", {"text": thing.isoformat()}
    if callable(thing):
        raise TypeError("a callable or an unknown kind of module is code, and model files hold none")
    raise TypeError(f"only items named by text, numbers, dates or tuples of them can be saved, got {thing!r}")


def _describe(thing: Any, tensors: Tensors) -> Any:
    """JSON for a thing, whose arrays go to `tensors`."""
    if isinstance(thing, np.number | np.bool_):
        return thing.item()
    if thing is None or isinstance(thing, str | int | float):
        return thing
    if isinstance(thing, list):
        return [_describe(entry, tensors) for entry in thing]
    if isinstance(thing, np.ndarray):
        tensors[name := str(len(tensors))] = np.ascontiguousarray(thing)
        return {"tensor": name}
    kind, arguments = _kind_and_arguments(thing)
    return {"kind": kind, "arguments": {name: _describe(value, tensors) for name, value in arguments.items()}}


def _build(description: Any, tensors: Tensors) -> Any:
    if isinstance(description, list):
        return [_build(entry, tensors) for entry in description]
    if not isinstance(description, dict):
        return description
    if "tensor" in description:
        return tensors[description["tensor"]]
    arguments = {name: _build(value, tensors) for name, value in description["arguments"].items()}
    return _BUILDERS[description["kind"]](**arguments)


def _build_format_1(about: dict[str, Any], tensors: Tensors) -> Any:
    """It held one network, layer by layer. Its regressors were always monotone."""
    layers = []
    for depth in range(about["layers"]):
        fields = {name.partition(".")[2]: tensor for name, tensor in tensors.items() if name.startswith(f"{depth}.")}
        if "weight" not in fields:
            parts = {name: fields.pop(name) for name in _SPARSE_FIELDS}
            fields["weight"] = _sparse([len(parts["indptr"]) - 1, len(fields["bias"])], **parts)
        layers.append(Layer(**fields))
    network = ConcaveNetwork(layers, about["items"])
    if about["kind"] == "coverage":
        return Coverage(layers[0].weight, layers[1].weight[:, 0], network.names)
    if about["kind"] == "network":
        return network
    settings = {name: about["settings"][name] for name in ("submodular", "random_state")} | {"monotone": True}
    return _regressor(settings, network, None, about["blend"], [])


_READERS = {"1": _build_format_1, "2": _build}


def _checksum(description: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode())
        digest.update(tensor)
    return digest.hexdigest()


def save(model: Any, path: str | Path) -> None:
    """Store a fitted EDSFRegressor, an EDSF or DSF module, or a built-in set function, with its items' names.

    Names may be text, numbers, dates or tuples of these. A regressor's file holds some of the sets that it was fitted
    to, and their values can be worked out from it, so share it only as you would share the table.

    >>> save(Coverage([[1, 0], [1, 1]]), "model.safetensors")
    """
    tensors: Tensors = {}
    description = json.dumps(_describe(model if isinstance(model, EDSFRegressor) else as_set_function(model), tensors))
    metadata = {"format_version": str(FORMAT_VERSION), "model": description, "sha256": _checksum(description, tensors)}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def load(path: str | Path) -> Any:
    """Open what `save` stored. A damaged file, or weights that break the constraints, raise ValueError.

    It runs no code. A torch module comes back as a set function, which `EDSF.from_function` makes trainable again.

    >>> save(Coverage([[1, 0], [1, 1]], names=["a", "b"]), "model.safetensors")
    >>> select(load("model.safetensors"), k=1).items
    ['b']
    """
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if (version := metadata["format_version"]) not in _READERS:
            raise ValueError(f"it has format version {version}, and this release reads up to {FORMAT_VERSION}")
        model = _READERS[version](json.loads(metadata["model"]), tensors)
        if metadata["sha256"] != _checksum(metadata["model"], tensors):
            raise ValueError("it is damaged: its contents do not match their checksum")
    except KeyError as error:
        raise ValueError(f"cannot load {path}: it is damaged or no EDSF model, as it lacks {error}") from None
    except (safetensors.SafetensorError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"cannot load {path}: it is damaged or no EDSF model ({error})") from None
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    return model
