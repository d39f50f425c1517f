"""The model that `retrain` writes for plain PyTorch."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image

import surrobench as sb

pytestmark = pytest.mark.slow
OWNER = """
import json, sys
sys.modules["surrobench"] = None
import torch
files = {"network.json": ""}
model = torch.export.load(sys.argv[1], extra_files=files).module()
facts = json.loads(files["network.json"])
print(json.dumps([facts, model(torch.ones(1, *facts["input_shape"])).tolist()]))
"""


def retrained(objective, folder, term, **more):
    study = {"objectives": [{"type": "train", **objective}]}
    found = sb.retrain(study, folder, terms=[term], best="none", seeds=1, final={"steps": 2}, **more)
    return folder / "retrain" / found.folder[0]


def rebuilt(folder, grammar):
    facts = json.loads((folder / "network.json").read_text())
    network = sb.build_network(sb.grammar(grammar), facts["term"], **facts["arguments"]).eval()
    network.load_state_dict(safetensors.torch.load_file(folder / "seed-0.safetensors"))
    return network


def test_it_loads_without_surrobench_or_the_images(tmp_path, capsys):
    images, rng = tmp_path / "private pictures", np.random.default_rng(0)
    for name in ("möwe", "cat"):
        (images / name).mkdir(parents=True)
        for number in range(10):
            Image.fromarray(rng.integers(256, size=(20, 20, 3), dtype=np.uint8)).save(
                images / name / f"{number}.png"
            )
    folder = retrained({"grammar": "nb201", "dataset": images, "width": 2}, tmp_path, "resnet")
    assert "take images of only 16 × 16" in " ".join(capsys.readouterr().err.split())
    expected = rebuilt(folder, "nb201")(torch.ones(1, 3, 16, 16)).detach()
    shutil.rmtree(images)
    facts, logits = json.loads(subprocess.check_output([sys.executable, "-c", OWNER, folder / "seed-0.pt2"]))
    np.testing.assert_allclose(logits, expected, atol=1e-5)
    assert (facts["class_names"], len(facts["mean"])) == (["cat", "möwe"], 3)
    assert facts["official"].startswith("|nor_conv_3x3~0|")
    assert b"private pictures" not in (folder / "seed-0.pt2").read_bytes()


def test_a_model_of_characters_takes_any_length(tmp_path):
    (tmp_path / "text.txt").write_text("to be or not to be " * 50)
    folder = retrained(
        {"grammar": "nanogpt", "dataset": tmp_path / "text.txt", "width": 12}, tmp_path, "nanogpt", quiet=True
    )
    model, codes = torch.export.load(folder / "seed-0.pt2").module(), torch.tensor([[0, 1, 2, 3, 4]] * 3)
    torch.testing.assert_close(model(codes), rebuilt(folder, "nanogpt")(codes))
    assert json.loads((folder / "network.json").read_text())["class_names"] == list(" benort")


def test_a_primitive_that_cannot_be_traced_loses_only_the_export(tmp_path, capsys):
    (tmp_path / "own.py").write_text(
        "import torch\nclass conv3x3(torch.nn.Identity):\n"
        "    def forward(self, x):\n        return x * 2 if x.sum() > 0 else x\n"
    )
    folder = retrained({"grammar": "nb201", "primitives": f"{tmp_path}/own.py:conv3x3"}, tmp_path, "resnet")
    assert "torch.export failed" in " ".join(capsys.readouterr().err.split())
    assert [path.suffix for path in sorted(folder.glob("seed-0.[ps]*"))] == [".safetensors"]
