"""Published tables of reactions and materials."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from surrobench.objectives.data.downloads import DataFile
from surrobench.objectives.published.base import PublishedTable, on_github, read_csv

if TYPE_CHECKING:
    import pandas as pd

_LIANG = "as collected by Liang et al. (2021), under the MIT licence"
_OLYMPUS = "as collected in Olympus (Häse et al. 2021), under the MIT licence"


def _edbo(dataset: str, folder: str, sha256: str) -> DataFile:
    commit, path = (
        "9b41eac3f6d9e520547702fd5b0c7ef6441625a4",
        f"experiments/data/{folder}/experiment_index.csv",
    )
    return on_github(dataset, "b-shields/edbo", commit, path, sha256, f"{dataset}.csv")


def _pv_lab(dataset: str, name: str, sha256: str) -> DataFile:
    return on_github(
        dataset, "PV-Lab/Benchmarking", "7585c517ad88", f"datasets/{name}", sha256, f"{dataset}.csv"
    )


def _olympus(dataset: str, folder: str, sha256: str) -> DataFile:
    commit, path = (
        "440b6b58ebfcaa2391cff7e94b570fb4fda98d68",
        f"src/olympus/datasets/dataset_{folder}/data.csv",
    )
    return on_github(dataset, "aspuru-guzik-group/olympus", commit, path, sha256, f"{dataset}.csv")


class _WithHeader(PublishedTable):
    def _read(self, path: Path) -> "pd.DataFrame":
        return read_csv(path, usecols=lambda name: name != "entry")


class _WithoutHeader(PublishedTable):
    inputs: ClassVar[tuple[str, ...]]

    def _read(self, path: Path) -> "pd.DataFrame":
        return read_csv(path, names=[*self.inputs, *self.goals])


class DirectArylation(_WithHeader):
    """The yield of 1,728 direct arylations, by base, ligand, solvent, concentration and temperature."""

    file = _edbo(
        "direct_arylation",
        "direct_arylation",
        "2e07b31fdc537098feb11cbf53dacdbaeffcb946b565144d77edaeb8d97bddfd",
    )
    credit = "Shields et al. (2021), under the MIT licence"
    goals: ClassVar[Mapping[str, str]] = {"yield": "maximize"}


class BuchwaldHartwig(_WithHeader):
    """The yield of 3,955 Buchwald-Hartwig couplings, by aryl halide, additive, base and ligand."""

    file = _edbo(
        "buchwald_hartwig",
        "aryl_amination",
        "88e47ff4ebcd1dac2316eef39813e56933823e05b70a30101d0a2d4edd89c485",
    )
    credit = "Ahneman et al. (2018), as tabulated by Shields et al. (2021), under the MIT licence"
    goals: ClassVar[Mapping[str, str]] = {"yield": "maximize"}


class CrossedBarrel(_WithHeader):
    """The toughness of 600 printed structures, by four measures of their shape."""

    file = _pv_lab(
        "crossed_barrel",
        "Crossed barrel_dataset.csv",
        "2c01f875f3c210e986ca6142bf20f417884c2ad7d6f008c2fc574b44a3d5f606",
    )
    credit = f"Gongora et al. (2020), {_LIANG}"
    goals: ClassVar[Mapping[str, str]] = {"toughness": "maximize"}


class SilverNanoparticles(_WithHeader):
    """How far the spectra of 164 syntheses of silver nanoparticles are from a target, by five flow rates."""

    file = _pv_lab(
        "silver_nanoparticles",
        "AgNP_dataset.csv",
        "d25ec6fbb178bbb1b58350ff1c933034b409cdced4f9b20f7d7be61ffaed0d08",
    )
    credit = f"Mekki-Berrada et al. (2021), {_LIANG}"
    goals: ClassVar[Mapping[str, str]] = {"loss": "minimize"}


class Perovskites(_WithHeader):
    """The instability of 94 mixtures of three perovskites."""

    file = _pv_lab(
        "perovskites",
        "Perovskite_dataset.csv",
        "9e9c5c2c698902ae17ba5e8f037c7f10d5889c02a419fe3897e4724f805263b9",
    )
    credit = f"Sun et al. (2021), {_LIANG}"
    goals: ClassVar[Mapping[str, str]] = {"Instability index": "minimize"}


class OxygenEvolution(_WithoutHeader):
    """The overpotential of 2,121 catalysts for oxygen evolution, by their fractions of six metals."""

    file = _olympus(
        "oer_3496", "oer_plate_3496", "3c70049ccfdd11bc05d1777421fc4c724d2b2d4a86c12b8759079609912cfade"
    )
    credit = f"Stein, Gregoire and colleagues, {_OLYMPUS}"
    inputs = ("Ni", "Fe", "Co", "Mn", "Ce", "La")
    goals: ClassVar[Mapping[str, str]] = {"overpotential": "minimize"}


class Redoxmers(_WithoutHeader):
    """Three computed properties of 1,408 molecules for flow batteries, by their four substituents."""

    file = _olympus(
        "redoxmers", "redoxmers", "89465c7710966da17296026575fd907b98cf93cfb81d3351efbf642b811abbb5"
    )
    credit = f"Agarwal et al. (2021), {_OLYMPUS}"
    inputs = ("R1", "R3", "R4", "R5")
    goals: ClassVar[Mapping[str, str]] = dict.fromkeys(("abs_lam_diff", "ered", "gsol"), "minimize")


class DyeLasers(_WithoutHeader):
    """Three computed properties of 3,458 laser dyes, by their three building blocks."""

    file = _olympus(
        "dye_lasers", "dye_lasers", "3441ee47c3fd12c963a8b506f7085bc483d22858ea29c012ff19f2e996d85c2e"
    )
    credit = "the authors of Olympus (Häse et al. 2021), under the MIT licence"
    inputs = ("A", "B", "C")
    goals: ClassVar[Mapping[str, str]] = {
        "peak_score": "maximize",
        "spectral_overlap": "minimize",
        "fluo_rate": "maximize",
    }
