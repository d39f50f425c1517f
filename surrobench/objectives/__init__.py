"""Things to optimise."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import StrictFloat

from surrobench.core.lookup import Recipe, Registry
from surrobench.core.outputs import read_directions
from surrobench.core.settings import NonNegative, Setting
from surrobench.objectives.adapters import as_objective_class
from surrobench.objectives.base import Objective, bounds_of, check_objective
from surrobench.objectives.constrained import WithConstraints
from surrobench.objectives.noise import Noisy
from surrobench.objectives.wrappers import WithReferencePoint, WithTransform, Wrapper

OBJECTIVES = Registry(
    "objective",
    base="surrobench.objectives.base:Objective",
    public_base="surrobench.Objective",
    built_in={
        "branin": "surrobench.objectives.synthetic.classic:Branin",
        "hartmann6": "surrobench.objectives.synthetic.classic:Hartmann6",
        "ackley": "surrobench.objectives.synthetic.classic:Ackley",
        "bbob": "surrobench.objectives.synthetic.bbob:BBOB",
        "gramacy": "surrobench.objectives.synthetic.engineering:Gramacy",
        "pressure_vessel": "surrobench.objectives.synthetic.engineering:PressureVessel",
        "welded_beam": "surrobench.objectives.synthetic.engineering:WeldedBeam",
        "speed_reducer": "surrobench.objectives.synthetic.engineering:SpeedReducer",
        "branin_currin": "surrobench.objectives.synthetic.pareto:BraninCurrin",
        "dtlz1": "surrobench.objectives.synthetic.pareto:DTLZ1",
        "dtlz5": "surrobench.objectives.synthetic.pareto:DTLZ5",
        "brusselator": "surrobench.objectives.simulators.brusselator:Brusselator",
        "interferometer": "surrobench.objectives.simulators.interferometer:Interferometer",
        "lunar_lander": "surrobench.objectives.simulators.lunar_lander:LunarLander",
        "cell_coverage": "surrobench.objectives.simulators.cell_coverage:CellCoverage",
        "oil_sorbent": "surrobench.objectives.simulators.oil_sorbent:OilSorbent",
        "pest_control": "surrobench.objectives.simulators.pest_control:PestControl",
        "polynomial": "surrobench.objectives.synthetic.high_dimensional:Polynomial",
        "nn_draw": "surrobench.objectives.synthetic.high_dimensional:NetworkDraw",
        "distillation": "surrobench.objectives.distillation:Distillation",
        "nonstationary": "surrobench.objectives.synthetic.toys:Nonstationary",
        "multitask": "surrobench.objectives.synthetic.toys:Multitask",
        "vehicle_safety": "surrobench.objectives.synthetic.crashes:VehicleSafety",
        "car_side_impact": "surrobench.objectives.synthetic.crashes:CarSideImpact",
        "labs": "surrobench.objectives.synthetic.labs:LABS",
        "rover": "surrobench.objectives.simulators.rover:Rover",
        "lasso": "surrobench.objectives.simulators.lasso:Lasso",
        "mujoco": "surrobench.objectives.simulators.locomotion:MuJoCo",
        "maxsat": "surrobench.objectives.published.maxsat:MaxSAT",
        "hpolib": "surrobench.objectives.published.tuning:HPOLib",
        "hpobench": "surrobench.objectives.published.tuning:HPOBench",
        "direct_arylation": "surrobench.objectives.published.experiments:DirectArylation",
        "buchwald_hartwig": "surrobench.objectives.published.experiments:BuchwaldHartwig",
        "crossed_barrel": "surrobench.objectives.published.experiments:CrossedBarrel",
        "silver_nanoparticles": "surrobench.objectives.published.experiments:SilverNanoparticles",
        "perovskites": "surrobench.objectives.published.experiments:Perovskites",
        "oer_3496": "surrobench.objectives.published.experiments:OxygenEvolution",
        "redoxmers": "surrobench.objectives.published.experiments:Redoxmers",
        "dye_lasers": "surrobench.objectives.published.experiments:DyeLasers",
        "photoswitch": "surrobench.objectives.published.molecules:Photoswitch",
        "esol": "surrobench.objectives.published.molecules:ESOL",
        "gb1": "surrobench.objectives.published.sequences:GB1",
        "tfbind8": "surrobench.objectives.published.sequences:TFBind8",
        "nas_bench_macro": "surrobench.objectives.published.sequences:NASBenchMacro",
        "table": "surrobench.objectives.table:Table",
        "nb201": "surrobench.objectives.architectures.nb201:NB201",
        "trained_hierarchical": "surrobench.objectives.table.trained:TrainedHierarchical",
        "train": "surrobench.objectives.architectures.training.objective:Train",
        "proxy": "surrobench.objectives.architectures.proxies.objective:Proxy",
    },
    adapt=as_objective_class,
    shared=(
        Setting("noise_std", NonNegative, 0.0),
        Setting("reference_point", list[StrictFloat] | None, None),
        Setting("transform", Literal["log", "none"] | None, None),
        Setting("constraints", str | list[str] | None, None),
        Setting("output_bounds", list[list[StrictFloat | None] | None] | None, None),
    ),
)


def checked(given: Objective, name: str) -> Objective:
    """Check an objective, and wrap it if needed so that it has exactly one direction for each output."""
    check_objective(given, name)
    return given if tuple(given.directions) == read_directions(given.directions) else Wrapper(given)


def build_objective(recipe: Recipe) -> Objective:
    built = checked(recipe.build(), recipe.name)
    if any(limits := [recipe.shared.get(name) for name in ("constraints", "output_bounds")]):
        built = WithConstraints(
            built, limits[0], limits[1], keeps_optimum=recipe.settings.get("optimum") is not None
        )
    if (reference_point := recipe.shared.get("reference_point")) is not None:
        built = WithReferencePoint(built, reference_point)
    if (transform := recipe.shared.get("transform")) is not None:
        built = WithTransform(built, transform)
    if bounds := bounds_of(built):
        bounds.check_transform(built.transform)
    noise_std = recipe.shared.get("noise_std")
    return Noisy(built, noise_std) if noise_std else built


def objective(name: str | Callable[..., Any], /, **settings: Any) -> Objective:
    """Build an objective from its name and its settings.

    `available` lists the names, with the settings of each.

    Args:
        name: A built-in or installed name, `file.py:Class`, `package.module:Class`, or a class. A
            plain function will do, with the settings `space` and `directions`, and so will the class of one
            of BoTorch's test functions.
        **settings: Keywords of the class's constructor, each checked against its annotation. Every
            objective also takes `noise_std`, the standard deviation of seeded Gaussian observation noise,
            and `transform`, "log" or "none", the scale on which surrogates model the values. One with
            several optimised outputs takes `reference_point`, which replaces its own. `constraints`
            and `output_bounds` add to its own.

    Returns:
        The objective. Slow work, such as a download, waits until it is prepared or evaluated.

    Raises:
        InputError: If the name or a setting is unknown, or a value does not suit its setting.

    Example:
        >>> import surrobench as sb
        >>> branin = sb.objective("branin")
        >>> branin.evaluate([3.1416, 2.275]).round(3), round(branin.optimum, 3)
        (array([0.398]), 0.398)
        >>> sb.objective("ackley", dim=4).space.dim
        4
        >>> sb.objective(lambda x: x**2, space={"x": sb.Real(-2, 2)}).evaluate({"x": 1.5})
        2.25
    """
    return build_objective(OBJECTIVES.recipe(name, settings))
