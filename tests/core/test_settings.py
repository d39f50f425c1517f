import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pytest

from surrobench.core.errors import SettingError
from surrobench.core.settings import Count, Positive, resolve, settings_of


@dataclass
class Model:
    width: Count
    rate: Positive | Literal["learn"] = 0.1
    kind: Literal["relu", "tanh"] = "relu"
    files: tuple[Path, ...] = ()
    link: Callable | None = None
    tags: list[str] = field(default_factory=list)


def read(given, defaults=(), folder=Path()):
    return resolve("model", settings_of(Model), given, dict(defaults), folder)


def test_given_values_beat_the_protocols_which_beat_the_constructors():
    found = read({"width": 3}, {"width": 9, "rate": 0.5})
    assert found == {"width": 3, "rate": 0.5, "kind": "relu", "files": (), "link": None, "tags": []}


def test_values_are_read_into_the_settings_own_types(tmp_path):
    given = {"Width ": 3.0, "rate": " LEARN", "files": ["data\\a.csv"], "link": "math:sqrt"}
    found = read(given, folder=tmp_path)
    assert repr(found["width"]) == "3"
    assert (found["rate"], found["link"]) == ("learn", math.sqrt)
    assert found["files"] == (tmp_path.resolve() / "data" / "a.csv",)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"widht": 1}, 'model has no setting "widht". Did you mean "width"'),
        ({"WIDTH": 1}, '"width" twice'),
        ({"width": 0}, "greater than or equal to 1"),
        ({"width": 1.5}, "expected an integer"),
        ({"width": True}, "expected a number, got true"),
        ({"rate": math.nan}, "finite number"),
        ({"rate": math.inf}, "finite number"),
        ({"rate": "lern"}, "a number or 'learn'"),
        ({"kind": "tan"}, 'Did you mean "tanh"'),
        ({"link": "math:pi"}, "expected callable"),
    ],
)
def test_a_mistake_carries_its_key(given, message):
    with pytest.raises(SettingError, match=message) as caught:
        read({"width": 1} | given)
    assert [caught.value.key] == list(given)


def test_a_required_setting_is_asked_for():
    with pytest.raises(SettingError, match='needs the setting "width"'):
        read({})


def test_a_setting_with_no_annotation_takes_anything():
    class Loose:
        def __init__(self, anything=None, *rest, **more): ...

    assert resolve("loose", settings_of(Loose), {"anything": [True]}, {}, Path()) == {"anything": [True]}
