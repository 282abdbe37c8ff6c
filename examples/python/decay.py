"""Estimates a decay rate from counts, with a Python log density sampled through ctypes.

Usage: python decay.py target/release/libmcmc.so
"""

import ctypes as c
import math
import statistics
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

# Made-up counts, one for each minute.
COUNTS = [97, 83, 55, 51, 33, 31, 20, 19, 11, 12, 6, 7]

Doubles = c.POINTER(c.c_double)
DensityFn = c.CFUNCTYPE(c.c_int32, c.c_void_p, Doubles, Doubles, Doubles)


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Density(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("dim", c.c_int64),
        ("evaluate", DensityFn),
        ("context", c.c_void_p),
        ("has_gradient", c.c_int64),
        ("names", c.c_char_p),
        ("starts", Doubles),
        ("start_count", c.c_int64),
    )


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("seed", c.c_uint64),
        *fields(c.c_int64, "kernel chains first_chain independent superchains warmup draws thin"),
        ("target_ess", c.c_double),
        ("max_draws", c.c_int64),
        ("target_accept", c.c_double),
        ("threads", c.c_int64),
        ("checkpoint_path", c.c_char_p),
        *fields(c.c_double, "checkpoint_seconds max_seconds"),
        *fields(c.c_void_p, "handle on_draw context"),
    )


class Info(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        *fields(c.c_int64, "chains draws scalars warmup divergences warnings evaluations"),
    )


def sample(
    library: c.CDLL, names: Sequence[str], log_density: Callable[..., float]
) -> dict[str, list[float]]:
    """Samples until converged, prints the summary, and returns each parameter's draws."""

    def evaluate(_context: int, point: Any, result: Any, _gradient: Any) -> int:
        # ctypes would swallow an exception, and the run would go on with a wrong density.
        try:
            result[0] = log_density(*point[: len(names)])
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            return 1
        return 0

    library.mcmc_last_error.restype = library.mcmc_run_report.restype = c.c_char_p
    library.mcmc_run_draws.restype = Doubles
    density = Density(
        c.sizeof(Density), len(names), DensityFn(evaluate), names=",".join(names).encode()
    )
    options, info, run = Options(), Info(c.sizeof(Info)), c.c_void_p()
    library.mcmc_options_init(c.byref(options), c.c_size_t(c.sizeof(Options)))
    # More threads would only queue for the interpreter's lock.
    options.seed, options.chains, options.threads = 1, 4, 1
    try:
        if library.mcmc_sample(c.byref(density), c.byref(options), c.byref(run)) != 0:
            raise RuntimeError(library.mcmc_last_error().decode())
        print(library.mcmc_run_report(run).decode())
        library.mcmc_run_info(run, c.byref(info))
        count = info.chains * info.draws
        return {name: library.mcmc_run_draws(run, name.encode())[:count] for name in names}
    finally:
        library.mcmc_run_free(run)


def decay(log_activity: float, rate: float) -> float:
    """Poisson counts whose mean falls exponentially, under flat priors."""
    log_means = [log_activity - rate * minute for minute in range(len(COUNTS))]
    if max(log_means) > 700:
        return -math.inf
    return sum(n * log_mean - math.exp(log_mean) for n, log_mean in zip(COUNTS, log_means))


if __name__ == "__main__":
    draws = sample(c.CDLL(sys.argv[1]), ["log_activity", "rate"], decay)
    print(
        f"half-life: {statistics.fmean(math.log(2) / rate for rate in draws['rate']):.3f} minutes"
    )
