"""Turn a user's labels into class numbers."""

from collections.abc import Mapping

import numpy as np

from surrobench.core.errors import InputError, brief


def number_classes(labels: Mapping[str, np.ndarray], owner: object) -> dict[str, np.ndarray]:
    """`SPLIT_labels` for each split, as places among `class_names`: the training split's labels, sorted."""
    classes = np.unique(labels["train"])
    if len(classes) < 2:
        raise InputError(f"{owner} has {len(classes)} class(es) to train on. It needs two or more.")
    if len(classes) == len(labels["train"]):
        raise InputError(
            f"{owner}: no two training examples have the same label, so the labels are no classes. "
            "Check them, or add examples."
        )
    for split, found in labels.items():
        if unknown := sorted(set(found.tolist()) - set(classes.tolist())):
            raise InputError(
                f"{owner}: the {split} split has the class {brief(unknown[0])}, which the training split "
                "lacks. Name the classes alike in every split."
            )
    names = [f"{name:.15g}" if isinstance(name, float) else str(name) for name in classes.tolist()]
    places = {f"{split}_labels": np.searchsorted(classes, found) for split, found in labels.items()}
    return places | {"class_names": np.array(names)}
