import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from examples import KINDS

from edsf_lib import SetFunction, load, read_record, save
from edsf_lib.functions.base import as_set_function
from edsf_lib.functions.network import ConcaveNetwork, Layer
from edsf_lib.functions.sampling import all_sets

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tensors, _: tensors["0"].fill(-1), "non-negative"),
        (lambda tensors, _: tensors["0"].fill(np.nan), "finite"),
        (lambda tensors, _: tensors["1"].fill(1), "checksum"),
        (lambda tensors, _: tensors.pop("2"), "lacks"),
        (lambda _, metadata: metadata.update(format_version="3"), "format version 3"),
        (lambda _, metadata: metadata.update(model=json.dumps({"kind": "eval", "arguments": {}})), "damaged"),
    ],
)
def test_damaged_models_are_refused(tmp_path, damage, message):
    save(ConcaveNetwork([Layer(np.ones((3, 1)))]), path := tmp_path / "model.safetensors")
    with safetensors.safe_open(path, "numpy") as file:
        tensors, metadata = safetensors.numpy.load(path.read_bytes()), file.metadata()
    damage(tensors, metadata)
    path.write_bytes(content := safetensors.numpy.save(tensors, metadata))
    with pytest.raises(ValueError, match=message):
        load(path)
    path.write_bytes(content[:-5])
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_files_of_format_1_still_open():
    model = load(STORED / "model-1.safetensors")
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert model.as_function()(np.eye(3)) == pytest.approx(json.loads((STORED / "model-1.json").read_text()))
    assert read_record(STORED / "record-1.json")["verdicts"]["thesis.table.4.1"]["verdict"] == "verified"


def test_a_model_of_format_1_can_be_saved_again_but_has_no_uncertainty():
    save(old := load(STORED / "model-1.safetensors"), "again.safetensors")
    again, sets = load("again.safetensors"), pd.DataFrame(all_sets(3), columns=["a", "b", "c"])
    assert again.predict(sets).tolist() == old.predict(sets).tolist() and again.monotone is True
    with pytest.raises(ValueError, match="format 1"):
        again.predict(sets, return_std=True)


@pytest.mark.parametrize(("name", "expected"), json.loads((STORED / "models-2.json").read_text()).items())
def test_files_of_format_2_still_open(name, expected):
    model = load(STORED / f"{name}-2.safetensors")
    f = as_set_function(model)
    sets = pd.DataFrame(all_sets(f.n_items), columns=f.names)
    assert f(sets) == pytest.approx(expected["values"]) and repr(f.names) == expected["names"]
    if "stds" in expected:
        assert model.predict(sets, return_std=True)[1] == pytest.approx(expected["stds"], rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_every_built_in_function_opens_whole(kind, seed):
    f = KINDS[kind](5, np.random.default_rng(seed))
    if type(f) is SetFunction:
        with pytest.raises(TypeError, match="is code"):
            save(f, "f.safetensors")
        return
    save(f, "f.safetensors")
    again = load("f.safetensors")
    assert type(again) is type(f) and again(all_sets(5)).tolist() == f(all_sets(5)).tolist()
