"""Numbers, counts and users' labels as a reader sees them."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from surrobench.core.terminal import counted
from surrobench.reporting.statistics.bootstrap import Interval
from surrobench.reporting.statistics.inference import Estimate, TimeToTarget

MISSING = "–"
MOST_NAMED = 3
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Text without the control characters that break an SVG file or command a terminal."""
    return _CONTROLS.sub(" ", text)


def shortened(text: str, width: int) -> str:
    """A printable name that fits on an axis."""
    text = " ".join(printable(text).split())
    return text if len(text) <= width else f"{text[: width - 1].rstrip()}…"


def abridged(text: str, width: int) -> str:
    """As `shortened`, but it keeps the end too, in which the variants of a sweep differ."""
    whole, tail = shortened(text, len(text)), width // 2
    return whole if len(whole) <= width else shortened(whole, width - tail) + whole[-tail:]


def number(value: float, digits: int = 3) -> str:
    """At least this many significant digits, and no exponent for everyday sizes."""
    if math.isnan(value):
        return MISSING
    whole = len(f"{abs(value):.0f}")
    return f"{value + 0.0:.{max(digits, whole) if whole <= 7 else digits}g}"


def compact(value: float, digits: int) -> str:
    """A number for a narrow column, with an exponent where that is shorter."""
    if not math.isfinite(value) or not value:
        return f"{value + 0.0:g}"
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    plain = f"{value:.{max(digits - 1 - int(power), 0)}f}"
    return plain if len(plain) <= len(short := f"{mantissa}e{int(power)}") else short


def plus_minus(estimate: Estimate | None) -> str:
    """A mean and its standard error, both rounded at the error's second digit."""
    if estimate is None:
        return MISSING
    mean, error = estimate.mean, estimate.error
    if math.isnan(error):
        return number(mean, 5)
    if error == 0 or math.isinf(error):
        return f"{number(mean, 5)} ± {error:g}"
    decimals = 1 - math.floor(math.log10(error))
    if decimals <= 7 and max(abs(mean), error) < 1e7:
        return f"{mean:z.{max(decimals, 0)}f} ± {error:.{max(decimals, 0)}f}"
    digits = decimals + math.floor(math.log10(max(abs(mean), error))) + 1
    return f"{mean:.{min(digits, 10)}g} ± {error:.2g}"


def bracketed(interval: Interval, decimals: int | None = None) -> str:
    """A value and its interval, by default rounded at the second digit of half the interval's width."""
    if math.isnan(interval.value):
        return MISSING
    ends = () if math.isnan(interval.low) else (interval.low, interval.high)
    half = interval.high / 2 - interval.low / 2
    if decimals is None and half >= 1e-5 and max(map(abs, ends)) < 1e7:
        decimals = max(0, 1 - math.floor(math.log10(half)))
    value, *texts = (number(x) if decimals is None else f"{x:z.{decimals}f}" for x in (interval.value, *ends))
    return f"{value} [{', '.join(texts)}]" if texts else value


def median_time(time: TimeToTarget | None) -> str:
    return f"{'> ' * time.censored}{number(time.median, 8)}" if time else MISSING


def p_value(value: float) -> str:
    """Enough digits to tell on which side of 0.05 it lies."""
    return number(value, 5 if 0.0495 <= value < 0.0505 else 2)


def quoted(label: str) -> str:
    """A label for running text, in quotation marks if it could be read as several."""
    return f"“{label}”" if "," in label or " and " in label else label


def by_name(labels: Iterable[str]) -> str:
    return listed([quoted(label) for label in labels])


def some_of(labels: Sequence[str], noun: str) -> str:
    """Their names if they are few, or else their number."""
    return by_name(labels) if len(labels) <= MOST_NAMED else counted(len(labels), noun)


def settings_text(settings: Mapping[str, Any]) -> str:
    """Settings as stored, where a file stands as the digest of its content."""

    def shown(value: Any) -> str:
        if isinstance(value, dict) and isinstance(value.get("content"), str):
            return f"sha256 {value['content'][:12]}"
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return ", ".join(f"{name}: {shown(value)}" for name, value in settings.items())


def listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)
