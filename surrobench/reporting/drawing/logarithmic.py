"""A logarithmic axis that can also show an exact 0, and whose ticks follow any limits that a user sets."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator, NullLocator

from surrobench.reporting.drawing import canvas


class _Ticks(Locator):
    def __init__(self, floor: float, most: int) -> None:
        self._floor, self._most = floor, most

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())  # type: ignore[union-attr]
        zero = [0.0] * bool(low <= 0)
        low = self._floor if zero else low
        if high <= low:
            return np.array(zero)
        ticks = [
            float(label) for label in canvas.log_ticks(np.log10(low), np.log10(high), self._most).values()
        ]
        if len(ticks) < 2 + (high < 10 * low):
            even = MaxNLocator(self._most - 1, steps=[1, 2, 5, 10]).tick_values(low, high)
            ticks = [tick for tick in even if low <= tick <= high]
        return np.array(zero + ticks)


def _label(value: float, position: int) -> str:
    mantissa, _, power = f"{value:e}".partition("e")
    return f"{value:g}" if not value or 0.001 <= value <= 10_000 else f"{float(mantissa):g}e{int(power)}"


def scale_y(axes: Axes, low: float, high: float, with_zero: bool, most: int) -> float:
    """Fit the axis around two positive values. Return its floor, below which is only a strip for 0."""
    extent = max(np.log10(high) - np.log10(low), 0.02)
    with np.errstate(over="ignore"):
        floor, top = np.clip([low / 10 ** (0.1 * extent), high * 10 ** (0.05 * extent)], 1e-305, 1e305)
    if with_zero:
        axes.set_yscale("symlog", linthresh=floor, linscale=0.1 * extent)
        axes.set_ylim(-0.6 * floor, top)
        axes.axhline(floor, color=canvas.GREY, linewidth=0.6, dashes=(2, 3), zorder=1.8)
    else:
        axes.set_yscale("log")
        axes.set_ylim(floor, top)
    axes.yaxis.set_major_locator(_Ticks(floor, most))
    axes.yaxis.set_major_formatter(FuncFormatter(_label))
    axes.yaxis.set_minor_locator(NullLocator())
    return float(floor)
