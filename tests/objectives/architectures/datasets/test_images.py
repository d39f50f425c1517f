import numpy as np
import pytest
from PIL import Image, ImageOps

from surrobench.objectives.architectures.datasets import images


@pytest.mark.parametrize(
    ("height", "width", "side"), [(32, 32, 16), (8, 8, 20), (28, 28, 9), (20, 33, 12), (31, 10, 10)]
)
def test_resizing_agrees_with_pillow(height, width, side):
    pixels = np.random.default_rng(0).integers(256, size=(height, width), dtype=np.uint8)
    expected = ImageOps.fit(Image.fromarray(pixels), (side, side), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(
        images.resize(pixels[None, None], side)[0, 0], np.asarray(expected, int), atol=1
    )


def test_statistics_by_chunks_agree_with_numpy(monkeypatch):
    monkeypatch.setattr(images, "CHUNK_VALUES", 100)
    pixels = np.random.default_rng(0).integers(256, size=(9, 3, 4, 4), dtype=np.uint8)
    pixels[:, 2] = 7
    mean, std = images.statistics(pixels)
    assert mean == pytest.approx(pixels.mean(axis=(0, 2, 3)), abs=1e-4)
    assert std == pytest.approx([*pixels.std(axis=(0, 2, 3))[:2], 1], abs=1e-4)
