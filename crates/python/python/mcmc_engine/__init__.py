"""Many MCMC chains at once, for Stan and BUGS models and Python log densities.

    import mcmc_engine as mc

    fit = mc.sample("model.stan", data, seed=1)
    fit.verdict, fit.summary(), fit["theta"], fit.to_arviz()

Start at `sample`, `Model`, `sample_density` and `Fit`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mcmc_engine._native import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from mcmc_engine._api import *
else:
    # The command starts here too, and should not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name == "__all__" or not name.startswith("_"):
            api = import_module("mcmc_engine._api")
            if name == "__all__" or name in api.__all__:
                return globals().setdefault(name, getattr(api, name))
        raise AttributeError(f"module 'mcmc_engine' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
