"""Do an ensemble's members find distinct basins? On DTLZ1, with the BNN study's training."""

import surrobench as sb

found = sb.analysis.ensemble_diversity("dtlz1", [10, 50, 250], settings={"width": 32}, protocol="paper")
print(found.tables["pairs"].groupby("size")[["cosine", "distance"]].mean())
found.save("results/ensemble")
