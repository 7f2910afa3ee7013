import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from edsf_lib import Coverage, load, read_record, save


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tensors, _: tensors["0.weight"].fill(-1), "non-negative"),
        (lambda tensors, _: tensors["0.weight"].fill(np.nan), "finite"),
        (lambda tensors, _: tensors["0.bias"].fill(1), "checksum"),
        (lambda tensors, _: tensors.pop("1.cap"), "lacks"),
        (lambda _, metadata: metadata.update(format_version="2"), "format version 2"),
        (lambda _, metadata: metadata.update(model=json.dumps([1])), "damaged"),
    ],
)
def test_damaged_models_are_refused(tmp_path, damage, message):
    save(Coverage(np.eye(3)), path := tmp_path / "model.safetensors")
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
    stored = Path(__file__).parents[1] / "stored"
    model = load(stored / "model-1.safetensors")
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert model.as_function()(np.eye(3)) == pytest.approx(json.loads((stored / "model-1.json").read_text()))
    assert read_record(stored / "record-1.json")["verdicts"]["thesis.table.4.1"]["verdict"] == "verified"
