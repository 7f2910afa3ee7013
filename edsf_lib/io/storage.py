"""Models as safetensors files. Loading runs no code."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from scipy import sparse

from edsf_lib.functions.base import as_set_function
from edsf_lib.functions.coverage import Coverage
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.io.files import write_atomically
from edsf_lib.learning.regressor import EDSFRegressor

FORMAT_VERSION = 1
_PIECE_FIELDS = ("bias", "cap", "smooth", "sizes")
_SPARSE_FIELDS = ("data", "indices", "indptr")


def _checksum(description: str, tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()


def save(model: Any, path: str | Path) -> None:
    """Store a fitted EDSFRegressor, an EDSF or DSF module, or a Coverage, with its items' names."""
    network = as_set_function(model)
    if not isinstance(network, ConcaveNetwork):
        raise TypeError(
            "only an EDSF can be saved: a callable or another kind of module is code, and model files hold none"
        )
    names = network.names
    if names is not None:
        names = [name.item() if isinstance(name, np.generic) else name for name in names]
    if not all(isinstance(name, str | int | float) for name in names or ()):
        raise TypeError("only items named by text or numbers can be saved")
    about: dict[str, Any] = {"kind": "coverage" if isinstance(model, Coverage) else "network", "items": names}
    if isinstance(model, EDSFRegressor):
        seed = int(model.random_state) if isinstance(model.random_state, int | np.integer) else None
        settings = {"submodular": bool(model.submodular), "learners": list(model.learners), "random_state": seed}
        about |= {"kind": "regressor", "settings": settings, "blend": model.blend_}
    tensors: dict[str, np.ndarray] = {}
    for depth, layer in enumerate(network.layers):
        fields = {name: getattr(layer, name) for name in _PIECE_FIELDS}
        if sparse.issparse(layer.weight):
            fields |= {name: getattr(layer.weight, name) for name in _SPARSE_FIELDS}
        else:
            fields["weight"] = layer.weight
        tensors |= {f"{depth}.{name}": np.ascontiguousarray(array) for name, array in fields.items()}
    description = json.dumps(about | {"layers": len(network.layers)})
    metadata = {"format_version": str(FORMAT_VERSION), "model": description, "sha256": _checksum(description, tensors)}
    write_atomically(path, safetensors.numpy.save(tensors, metadata))


def _layer(tensors: dict[str, np.ndarray], depth: int) -> Layer:
    if (weight := tensors.get(f"{depth}.weight")) is None:
        data, indices, indptr = (tensors[f"{depth}.{name}"] for name in _SPARSE_FIELDS)
        weight = sparse.csr_array((data, indices, indptr), (len(indptr) - 1, len(tensors[f"{depth}.bias"])))
        weight.check_format()
    return Layer(weight, *(tensors[f"{depth}.{name}"] for name in _PIECE_FIELDS))


def load(path: str | Path) -> Any:
    """Open what `save` stored. A damaged file, or weights that break the constraints, raise ValueError."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if (version := metadata["format_version"]) != str(FORMAT_VERSION):
            raise ValueError(f"it has format version {version}, and this release reads {FORMAT_VERSION}")
        about = json.loads(metadata["model"])
        network = ConcaveNetwork([_layer(tensors, depth) for depth in range(about["layers"])], about["items"])
        if metadata["sha256"] != _checksum(metadata["model"], tensors):
            raise ValueError("it is damaged: its contents do not match their checksum")
    except KeyError as error:
        raise ValueError(f"cannot load {path}: it is damaged or no EDSF model, as it lacks {error}") from None
    except (safetensors.SafetensorError, TypeError, IndexError) as error:
        raise ValueError(f"cannot load {path}: it is damaged or no EDSF model ({error})") from None
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    if about["kind"] == "coverage":
        return Coverage(network.layers[0].weight, network.layers[1].weight[:, 0], network.names)
    if about["kind"] == "network":
        return network
    model = EDSFRegressor(**about["settings"] | {"learners": tuple(about["settings"]["learners"])})
    model.network_, model.blend_, model.n_features_in_ = network, about["blend"], network.n_items
    if network.names and all(isinstance(name, str) for name in network.names):
        model.feature_names_in_ = np.array(network.names, dtype=object)
    return model
