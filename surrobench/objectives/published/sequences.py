"""Published results for every word of an alphabet: proteins, DNA and macro-architectures."""

import functools
import json
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from surrobench.core.space import Point
from surrobench.core.space.parameters import Categorical
from surrobench.core.space.vector import Space
from surrobench.objectives.base import Result
from surrobench.objectives.data.parsed import parse_once
from surrobench.objectives.published.base import Published, on_github, read_csv


def _sites(name: str, count: int, values: Iterable[str]) -> Space:
    return Space({f"{name}{site + 1}": Categorical(list(values)) for site in range(count)})


class _Words(Published):
    space: Space
    directions = ("maximize",)
    letters: ClassVar[str]
    """How the file writes each of a site's values."""

    @abstractmethod
    def _read(self, path: Path) -> Iterable[tuple[str, float]]: ...

    @functools.cached_property
    def _values(self) -> np.ndarray:
        """It has an axis for each site, and NaN for a word that the file lacks."""

        def parse() -> dict[str, np.ndarray]:
            values = np.full([len(self.letters)] * len(self.space.parameters), np.nan)
            for word, value in self._read(self._path()):
                values[tuple(map(self.letters.index, word))] = value
            return {"values": values}

        return parse_once(self.file.dataset, parse)["values"]

    def prepare(self) -> None:
        self._values  # noqa: B018

    def evaluate(self, point: Point, seed: int = 0) -> Result:
        value = self._values[tuple(self.space.to_codes([self.space.point(point)])[0].astype(int))]
        return Result(0.0, extras={"measured": False}) if np.isnan(value) else Result(value)


class GB1(_Words):
    """The fitness of the protein GB1, by the amino acids at four sites. The wild type has 1."""

    file = on_github(
        "gb1",
        "J-SNACKKB/FLIP",
        "62cace8735f5610e2743cf06ce0f944b37fffaa6",
        "splits/gb1/four_mutations_full_data.csv.zip",
        "85692d808dcd3ae54fa2ac31f4e590858d4582369b6c7b05df299b9b6c383bff",
        "gb1.csv.zip",
    )
    credit = "Wu et al. (2016), under CC BY 4.0, as collected in FLIP (Dallago et al. 2021), under AFL-3.0"
    notes: Sequence[str] = ("The 10,639 variants of 160,000 that were not measured score 0.",)
    letters = "ACDEFGHIKLMNPQRSTVWY"
    space = _sites("site", 4, letters)
    output_names = ("fitness",)
    optimum = 8.76196565571

    def _read(self, path: Path) -> Iterable[tuple[str, float]]:
        rows = read_csv(path, usecols=["Variants", "Fitness"], keep_default_na=False)
        return zip(rows["Variants"], rows["Fitness"], strict=True)


class TFBind8(_Words):
    """How strongly the transcription factor SIX6 binds each DNA sequence of eight bases."""

    file = on_github(
        "tfbind8",
        "samsinai/FLEXS",
        "dd409167b5575b51967d325b4e48aef3577a505f",
        "flexs/landscapes/data/tf_binding/SIX6_REF_R1_8mers.txt",
        "cf586a49b3409c5c525512dcef99d16db9f5d0c3dbca75b12aae111934bf114d",
        "tfbind8_six6.tsv",
    )
    credit = (
        "Barrera et al. (2016), as collected in FLEXS (Sinai et al. 2020), under Apache-2.0. Its source, "
        "UniPROBE, may limit its use to research"
    )
    letters = "ACGT"
    space = _sites("base", 8, letters)
    output_names = ("E-score",)
    optimum = 0.49105

    def _read(self, path: Path) -> Iterable[tuple[str, float]]:
        """A row has both strands, which share its score."""
        rows = read_csv(path, sep="\t").to_numpy()
        return ((word, row[2]) for row in rows for word in row[:2])


class NASBenchMacro(_Words):
    """The CIFAR-10 accuracy of 6,561 networks, by the block in each of eight layers."""

    file = on_github(
        "nas_bench_macro",
        "xiusu/NAS-Bench-Macro",
        "61a2bfc2ca0dce04d0997e6cf498047c27d6acf2",
        "data/nas-bench-macro_cifar10.json",
        "686dee8363cc21cca8c1f321ad5749454f2d9b9ca5972682e137e539bc522297",
        "nas_bench_macro.json",
    )
    credit = "Su et al. (2021), under Apache-2.0"
    notes: Sequence[str] = ("The benchmark has no validation score, so the search sees test accuracy.",)
    letters = "012"
    space = _sites("layer", 8, ["identity", "MB3_K3", "MB6_K5"])
    output_names = ("test accuracy (%)",)
    optimum = 93.12666320800781

    def _read(self, path: Path) -> Iterable[tuple[str, float]]:
        return ((word, record["mean_acc"]) for word, record in json.loads(path.read_bytes()).items())
