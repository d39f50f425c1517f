"""Published tables with a molecule for each design."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from surrobench.core.errors import InputError
from surrobench.core.space.parameters import Parameter
from surrobench.objectives.data.downloads import DataFile
from surrobench.objectives.published.base import PublishedTable, on_github, read_csv
from surrobench.objectives.table.molecules import MoleculeFeatures, describe_molecules

if TYPE_CHECKING:
    import pandas as pd

_GAUCHE = "as collected in GAUCHE (Griffiths et al. 2023), under the MIT licence"


def _gauche(dataset: str, name: str, sha256: str) -> DataFile:
    commit, path = "3380401387873e826a81454ab22ab452dca41ae9", f"gauche/datasets/property_prediction/{name}"
    return on_github(dataset, "leojklarner/gauche", commit, path, sha256, f"{dataset}.csv")


class _Molecules(PublishedTable):
    """Only the molecule is read, since the file's other columns give the answer away.

    Args:
        folder: A folder that has the file, which is then not downloaded.
        molecule_features: What surrogates see: a Morgan fingerprint, or RDKit's physical descriptors.
    """

    columns: ClassVar[tuple[str, str]]
    """The file's titles of the molecule and the result."""

    def __init__(
        self, folder: Path | None = None, molecule_features: MoleculeFeatures = "fingerprint"
    ) -> None:
        self._features = molecule_features
        super().__init__(folder)

    def _read(self, path: Path) -> "pd.DataFrame":
        return read_csv(path)[list(self.columns)].set_axis(["smiles", *self.goals], axis=1)

    def _parameter(self, levels: list) -> Parameter:
        return describe_molecules(levels, self._features, lambda text, fault: InputError(f"{text} {fault}"))


class Photoswitch(_Molecules):
    """The π–π* wavelength of 391 photoswitches, in nm. It needs the extra `chemistry`."""

    file = _gauche(
        "photoswitch", "Photoswitch.csv", "4d18321fea3618acd4d7910f5e2a6e4da20640dfcfc43e939e60a96baf78ed09"
    )
    credit = f"Griffiths et al. (2022), {_GAUCHE}"
    columns = ("SMILES", "E isomer pi-pi* wavelength in nm")
    goals: ClassVar[Mapping[str, str]] = {"wavelength": "maximize"}


class ESOL(_Molecules):
    """The logarithm of 1,123 molecules' solubility in water, in mol/l. It needs the extra `chemistry`."""

    file = _gauche("esol", "ESOL.csv", "7af5d09ba78f194df727c346ac777565f53d3581aa997af0e2152894ac507387")
    credit = f"Delaney (2004), {_GAUCHE}"
    columns = ("smiles", "measured log solubility in mols per litre")
    goals: ClassVar[Mapping[str, str]] = {"log solubility": "maximize"}
