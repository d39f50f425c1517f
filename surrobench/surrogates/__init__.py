"""Data in, posterior out."""

from typing import TYPE_CHECKING, Any, Literal, overload

from surrobench.core.lookup import Registry

if TYPE_CHECKING:
    from surrobench.surrogates.base import Surrogate
    from surrobench.surrogates.graphs.base import GraphGP
    from surrobench.surrogates.ibnn import InfiniteWidthBNN

SURROGATES = Registry(
    "surrogate",
    base="surrobench.surrogates.base:Surrogate",
    public_base="surrobench.ArraySurrogate",
    built_in={
        "gp": "surrobench.surrogates.gp:MaternGP",
        "multitask_gp": "surrobench.surrogates.multitask_gp:MultiTaskGP",
        "saas": "surrobench.surrogates.saas:SAAS",
        "ibnn": "surrobench.surrogates.ibnn:InfiniteWidthBNN",
        "dkl": "surrobench.surrogates.networks.dkl:DeepKernel",
        "hmc": "surrobench.surrogates.networks.hmc:HMC",
        "sghmc": "surrobench.surrogates.networks.sghmc:SGHMC",
        "ensemble": "surrobench.surrogates.networks.ensemble:Ensemble",
        "lla": "surrobench.surrogates.networks.lla:LinearizedLaplace",
        "vbll": "surrobench.surrogates.networks.vbll:VariationalLastLayer",
        "forest": "surrobench.surrogates.forest:Forest",
        "linear": "surrobench.surrogates.linear:SphericalLinear",
        "heat": "surrobench.surrogates.heat:HeatGP",
        "tanimoto": "surrobench.surrogates.tanimoto:TanimotoGP",
        "pfn": "surrobench.surrogates.pfn:PretrainedTransformer",
        "wl": "surrobench.surrogates.graphs.wl:WL",
        "hwl": "surrobench.surrogates.graphs.wl:HierarchicalWL",
        "gnn": "surrobench.surrogates.graphs.gnn:GraphNetwork",
        "nasbot": "surrobench.surrogates.graphs.nasbot:NASBOT",
        "botorch": "surrobench.surrogates.botorch_adapter:BoTorchModel",
    },
)


@overload
def surrogate(name: Literal["ibnn"], /, *, protocol: str = ..., **settings: Any) -> "InfiniteWidthBNN": ...
@overload
def surrogate(
    name: Literal["wl", "hwl", "nasbot"], /, *, protocol: str = ..., **settings: Any
) -> "GraphGP": ...
@overload
def surrogate(name: str | type, /, *, protocol: str = ..., **settings: Any) -> "Surrogate": ...
def surrogate(name: str | type, /, *, protocol: str = "modern", **settings: Any) -> "Surrogate":
    """Build a surrogate from its name and its settings.

    The result can be fitted to data, or given to `Optimizer` or `check`. `available` lists the names, with
    the settings of each.

    Args:
        name: A built-in or installed name, `file.py:Class`, `package.module:Class`, or a class.
        protocol: "modern", "fast" or "paper". It chooses the defaults of the settings that are not given.
        **settings: Keywords of the class's constructor. Each is checked against its annotation.

    Returns:
        The surrogate, which holds settings and no data.

    Raises:
        InputError: If the name or a setting is unknown, or a value does not suit its setting.

    Example:
        >>> import surrobench as sb
        >>> sb.surrogate("ibnn", depth=5).depth
        5
    """
    return SURROGATES.recipe(name, settings, protocol).build()
