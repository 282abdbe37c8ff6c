"""Writes calls of Stan functions with exact values and gradients to crates/model/tests/fixtures.

A fixture names a function, then has one indented line for each call:
`arguments | value | gradient`. The arguments are a JSON list, and the gradient is in all their
reals, with a matrix column by column. Values come from mpmath and gradients from its central
differences. Each function's first call is also put to stanli, in case Stan means something else
by the name.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
import stanli

FIXTURES = Path(__file__).parents[2] / "crates/model/tests/fixtures"
DIGITS = 60

Number = Any
Function = Callable[..., Number]
# An int, a float, a list of floats (a vector) or of ints (an array), or a dictionary with one
# of the keys "row", "array" and "columns" (a matrix).
Argument = Any
Call = Sequence[Argument]


def reals(argument: Argument) -> list[float]:
    """The floats in an argument, in order."""
    if isinstance(argument, dict):
        return reals(*argument.values())
    if isinstance(argument, list | tuple):
        return [x for item in argument for x in reals(item)]
    return [argument] if isinstance(argument, float) else []


def with_reals(argument: Argument, values: Iterator[Number]) -> Argument:
    """The argument as plain lists of mpmath's numbers, with other values for its reals."""
    if isinstance(argument, dict):
        return with_reals(next(iter(argument.values())), values)
    if isinstance(argument, list | tuple):
        return [with_reals(item, values) for item in argument]
    return next(values) if isinstance(argument, float) else mp.mpf(argument)


def stan_text(argument: Argument) -> str:
    """The argument as a Stan literal."""

    def listed(items: Iterable[Argument]) -> str:
        return ", ".join(map(stan_text, items))

    match argument:
        case {"columns": columns}:
            return f"[{listed({'row': column} for column in columns)}]'"
        case {"row": items}:
            return f"[{listed(items)}]"
        case {"array": items} | ([int(), *_] as items):
            return f"{{{listed(items)}}}"
        case [*items]:
            return f"[{listed(items)}]'"
    return repr(argument)


def check_against_stan(name: str, call: Call, value: Number) -> None:
    """Fails if Stan's value differs, and says so if stanli lacks the function."""
    texts = [stan_text(argument) for argument in call]
    if re.search(r"_(l?c?cdf|lp[dm]f)$", name):
        texts[:2] = [f"{texts[0]} | {''.join(texts[1:2])}"]
    expression = f"{name}({', '.join(texts)})"
    code = f"parameters {{ real x; }} model {{ target += x + {expression}; }}"
    try:
        theirs = stanli.Model(stan_code=code).log_prob_grad(np.zeros(1))[0]
    except RuntimeError:
        print(f"stanli cannot evaluate {expression}")
        return
    if mp.isfinite(value) and not mp.almosteq(theirs, value, 1e-6, 1e-9):
        raise ValueError(f"{expression} is {theirs} in Stan, not {value}")


def evaluate(function: Function, call: Call) -> tuple[Number, list[Number]]:
    """The value and, where it is finite, the gradient."""
    point = [mp.mpf(x) for x in reals(call)]

    def at(values: Iterable[Number]) -> Number:
        return mp.re(function(*with_reals(call, iter(values))))

    def partial(index: int) -> Number:
        step = (abs(point[index]) or 1) * mp.mpf("1e-16")
        above, below = (
            at([*point[:index], point[index] + shift, *point[index + 1 :]])
            for shift in (step, -step)
        )
        return (above - below) / (2 * step)

    value = at(point)
    smooth = mp.isfinite(value) and all(map(mp.isfinite, point))
    return value, [partial(index) for index in range(len(point)) if smooth]


def exact(function: Function, call: Call) -> tuple[Number, list[Number]]:
    """Evaluates with as many more digits as a tiny value may have cancelled."""
    for digits in (DIGITS, 3 * DIGITS, 8 * DIGITS):
        with mp.workdps(digits):
            value, gradient = evaluate(function, call)
            if abs(value) > mp.mpf(10) ** (45 - digits) and not mp.isinf(value):
                break
    return value, gradient


def section(name: str, function: Function, calls: Iterable[Call], *, slopes: bool = True) -> str:
    """The lines for one function. Its first call must be one where Stan is accurate."""
    lines = [name]
    for call in calls:
        value, gradient = exact(function, call)
        if len(lines) == 1:
            check_against_stan(name, call, value)
        arguments = json.dumps(call, separators=(",", ":"))
        arguments = re.sub(r"-?Infinity|NaN", r'"\g<0>"', arguments)
        line = f"  {arguments} | {float(value):.14g} |"
        lines.append(" ".join([line, *(f"{float(x):.11g}" for x in gradient if slopes)]))
    return "\n".join(lines)


def over(function: Function, *points: float) -> tuple[Function, list[Call]]:
    """A function of one real, with its calls."""
    return function, [(float(point),) for point in points]


def write(name: str, sections: Iterable[str]) -> None:
    """Writes the fixture of the script with this name."""
    header = f"# Written by scripts/reference/{name}.py: arguments | value | gradient"
    FIXTURES.mkdir(parents=True, exist_ok=True)
    (FIXTURES / f"{name}.txt").write_text("\n".join([header, *sections, ""]))


INF = math.inf
