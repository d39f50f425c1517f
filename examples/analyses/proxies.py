"""Which zero-cost proxies order NAS-Bench-201's cells as their CIFAR-10 errors do?

The proxies see narrow networks and the 8 × 8 digits, so this needs no download. Leave out `dataset`, `width`
and `depth` to score the networks that were trained, on CIFAR-10.
"""

import surrobench as sb

found = sb.analysis.proxy_correlations("nb201", 60, dataset="digits", width=8, depth=1)
print(found.tables["correlations"].round(2).to_string(index=False))
found.save("results/proxies")
