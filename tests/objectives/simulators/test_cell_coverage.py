import numpy as np
import pytest

import surrobench as sb
from surrobench.objectives.simulators.power_maps import TILTS, modelled_gains


def write(folder, tilt, **arrays):
    np.savez(folder / f"powermatrixDT{tilt}.npz", **arrays)


@pytest.fixture
def maps(tmp_path):
    """Two sectors and four cells, sent 40 dBm. Each degree of tilt takes 1 dB from the second sector."""
    first = np.array([[-81, -70], [-70, -np.inf]])[:, :, None]
    second = np.array([[-82, -75], [-77, -np.inf]])[:, :, None]
    for tilt in TILTS:
        write(tmp_path, tilt, ptx=10, Tx1pwr=first, Tx2pwr=second - tilt)
    return tmp_path


@pytest.mark.parametrize(
    ("point", "fractions"),
    [
        ([40, 40, 0, 0], [2 / 4, 1 / 4]),
        ([40, 40, 0, 1], [2 / 4, 0]),
        ([41, 40, 0, 1], [1 / 4, 1 / 4]),  # exactly −80 dBm is not weak
        ([40, 50, 0, 0], [1 / 4, 2 / 4]),
    ],
)
def test_scores_on_a_map_small_enough_to_work_out(maps, point, fractions):
    assert sb.objective("cell_coverage", maps=maps).evaluate(point).tolist() == fractions


def test_the_model_written_in_the_published_layout_scores_the_same(tmp_path):
    for tilt, gains in zip(TILTS, modelled_gains(), strict=True):
        sites = gains.reshape(5, 3, 121, 121).transpose(0, 2, 3, 1) + 30
        write(tmp_path, tilt, ptx=[[1]], **{f"Tx{n + 1}pwr": site for n, site in enumerate(sites)})
    read, modelled = sb.objective("cell_coverage", maps=tmp_path), sb.objective("cell_coverage")
    for point in modelled.space.sample(5):
        assert read.evaluate(point) == pytest.approx(modelled.evaluate(point))
    assert not read.notes


def test_missing_maps_are_listed_with_their_address(maps):
    (maps / "powermatrixDT4.npz").unlink()
    with pytest.raises(sb.InputError, match=r"lacks powermatrixDT4\.npz\. Download .* https://github"):
        sb.objective("cell_coverage", maps=maps)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ptx": 0}, "positive number of watts"),
        ({"ptx": [1, 2]}, "positive number of watts"),
        ({"ptx": np.array({}, dtype=object)}, "allow_pickle"),
        ({"ptx": "ten"}, "no power map"),
        ({"Tx1pwr": None}, "needs the arrays"),
        ({"Tx1pwr": np.zeros((2, 2))}, "shape"),
        ({"Tx2pwr": np.zeros((3, 2, 1))}, "one grid"),
        ({"Tx1pwr": np.full((2, 2, 2), np.nan)}, "NaN"),
        ({"Tx1pwr": np.zeros((1, 4, 2))}, "one network"),
    ],
)
def test_a_faulty_map_is_named(maps, arrays, message):
    arrays = {"ptx": 1, "Tx1pwr": np.zeros((2, 2, 2))} | arrays
    write(maps, 6, **{name: array for name, array in arrays.items() if array is not None})
    with pytest.raises(sb.InputError, match=f"DT6.*{message}") as caught:
        sb.objective("cell_coverage", maps=maps)
    assert caught.value.key == "maps"


def test_a_web_page_saved_in_place_of_a_map(maps):
    (maps / "powermatrixDT0.npz").write_text("<!DOCTYPE html>")
    with pytest.raises(sb.InputError, match=r"not an \.npz archive\. Download the raw file"):
        sb.objective("cell_coverage", maps=maps)
