"""Data as Python holds them reach the model with every bit, or are refused with their cause."""

from typing import Any

import mcmc_engine as mc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from support import GROUPS, MODELS, Y, assert_same

TOWNS = ["York", "Bath", "York", "Ely"]
LEVELS = [3.0, 1.0, 3.0, 2.0]
CLUTTER = {"when": pd.date_range("2020-01-01", periods=5), "who": ["a", None, "b", "c", "NA"]}


def seen(declaration: str, data: Any) -> Any:
    """The variable `x` as the model reads it, also from the copy in a run directory."""
    code = f"""data {{ {declaration} x; }} parameters {{ real a; }} model {{ a ~ std_normal(); }}
        generated quantities {{ {declaration} copy = x; }}"""
    fit = mc.sample(code, data, seed=1, output="run", overwrite=True)
    assert_same(fit, fit.generate())
    return fit["copy"][0, 0]


@pytest.mark.parametrize(
    "data",
    [
        {"y": list(Y), "N": np.int32(5), "title": "x", "f": print},
        {"y": Y.astype(">f8")},
        {"y": np.repeat(Y, 2)[::2]},
        {"y": pd.Series(Y, index=[9, 7, 5, 3, 1])},
        {"y": pl.Series(Y)},
        dict(pd.DataFrame({"y": Y, **CLUTTER}).set_index("when").items()),
        [{"N": 5}, {"y": Y.astype(object)}],
        np.array([(0, y) for y in Y], [("pad", "i1"), ("y", "f8")]),
        pd.DataFrame({"y": Y, **CLUTTER, "lists": [[1], [], [2, 3], None, {}]}),
        pd.DataFrame({"y": Y}).convert_dtypes(),
        pd.DataFrame({"y": Y}).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame({"y": Y, "other": 1}).set_index("y"),
        pl.DataFrame({"y": Y, "who": CLUTTER["who"], "lists": [[1], [], [2, 3], None, [4]]}),
        pl.DataFrame({"y": Y, "id": pl.Series(range(5), dtype=pl.Int128)}).lazy(),
    ],
)
def test_every_container_gives_the_same_draws(mean: mc.Model, data: Any) -> None:
    assert_same(mean.sample(data, seed=1), mean.sample({"y": Y}, seed=1))


def test_arrays_keep_their_shape_and_bits() -> None:
    x = np.random.default_rng(1).normal(size=(2, 3, 4))
    for layout in (x, np.asfortranarray(x), x.tolist()):
        np.testing.assert_array_equal(seen("array[2] matrix[3, 4]", {"x": layout}), x)
    named = xr.DataArray(x, {"at": [7, 5]}, ("at", "row", "column"))
    np.testing.assert_array_equal(seen("array[2] matrix[3, 4]", {"x": named}), x)
    with_labels = {"x": x, "label": ["a"]}
    np.testing.assert_array_equal(seen("array[2] matrix[3, 4]", with_labels), x)
    np.testing.assert_array_equal(seen("matrix[3, 4]", {"x": pd.DataFrame(x[0])}), x[0])
    np.testing.assert_array_equal(seen("matrix[3, 4]", pl.DataFrame({"x": x[0]})), x[0])
    assert list(seen("array[2] int", {"x": np.array([True, False])})) == [1, 0]


def test_tuples_and_complex_numbers_are_read() -> None:
    code = """data { tuple(real, array[2] int) t; complex z; } parameters { real a; }
        model { target += a * (t.1 + t.2[2] + get_imag(z)); }"""
    _, gradient = mc.Model(code=code).log_density(
        [0], {"t": (0.5, pd.Series([1, 2])), "z": 1 + 10j}
    )
    assert gradient == [12.5]


@pytest.mark.parametrize(
    "data",
    [
        {"y": [1.0, None]},
        {"y": np.ma.masked_equal([1, -9], -9)},
        pd.DataFrame({"y": [1.0, np.nan]}),
        pd.DataFrame({"y": pd.array([1, None], "Int64")}),
        pd.DataFrame({"y": pd.array([True, None], "boolean")}),
        pl.DataFrame({"y": [1, None]}),
    ],
)
def test_stan_refuses_a_missing_value(mean: mc.Model, data: Any) -> None:
    with pytest.raises(mc.DataError, match=r"^data: `y\[2\]`.*missing"):
        mean.sample(data)


def test_what_is_no_data_is_refused(mean: mc.Model) -> None:
    for data in (Y, 3, {"y": ["a", "b"]}, pd.DataFrame([[1, 2]], columns=["y", "y"])):
        with pytest.raises(mc.DataError):
            mean.sample(data)  # type: ignore[arg-type]


def test_a_missing_value_is_an_unknown_to_bugs() -> None:
    code = "model { mu ~ dnorm(0, 1)\n for (i in 1:3) { y[i] ~ dnorm(mu, 1) } }"
    fit = mc.sample(code, {"y": np.array([1, np.nan, 2])}, seed=1)
    row = fit.summary().loc["y[2]"]
    assert abs(row["mean"] - 1) < 4.5 * row["mcse_mean"]
    assert fit["y[2]"].shape == fit["mu"].shape


@pytest.mark.parametrize(
    ("data", "order"),
    [
        ({"y": LEVELS, "town": TOWNS}, ["Bath", "Ely", "York"]),
        (pd.DataFrame({"y": LEVELS, "town": TOWNS}), ["Bath", "Ely", "York"]),
        (
            pl.DataFrame({"y": LEVELS, "town": TOWNS}).cast({"town": pl.Categorical}),
            ["Bath", "Ely", "York"],
        ),
        (
            pd.DataFrame({"y": LEVELS, "town": pd.Categorical(TOWNS, ["York", "Ely", "Bath"])}),
            ["York", "Ely", "Bath"],
        ),
        (
            pl.DataFrame({"y": LEVELS, "town": TOWNS}).cast(
                {"town": pl.Enum(["Ely", "York", "Bath"])}
            ),
            ["Ely", "York", "Bath"],
        ),
    ],
)
def test_categories_become_indices_and_come_back(data: Any, order: list[str]) -> None:
    fit = mc.sample(GROUPS, data, seed=1)
    assert fit.coords == {"town": order}
    assert list(fit.summary().loc["level[1]":"level[3]", "label"]) == order
    expected = [LEVELS[TOWNS.index(town)] for town in order]
    np.testing.assert_allclose(fit["level"].mean((0, 1)), expected, atol=0.01)


def test_data_by_group_are_matched_by_their_index() -> None:
    code = GROUPS.replace("town;", "town; vector[J] u;").replace(
        "level[town]", "level[town] + u[town]"
    )
    rows = pd.DataFrame({"y": LEVELS, "town": TOWNS})
    u = pd.Series({"York": 3.0, "Bath": 1.0, "Ely": 2.0}, name="u").rename_axis("town")
    for by_group in ({"u": u}, u.to_frame()):
        fit = mc.sample(code, [rows, by_group], seed=1)
        assert fit.coords == {"town": ["York", "Bath", "Ely"]}
        np.testing.assert_allclose(fit["level"].mean((0, 1)), 0, atol=0.01)


def test_a_frame_gives_the_draws_of_its_file() -> None:
    model, table = mc.Model(MODELS / "rentals_poisson.stan"), MODELS / "rentals.csv"
    assert_same(model.sample(pd.read_csv(table), seed=1), model.sample(table, seed=1))


def test_masks_hold_in_lists_and_over_text() -> None:
    masked = np.ma.masked_equal([[1, -9], [2, 3]], -9)
    for declaration, x in (("matrix[2, 2]", list(masked)), ("vector[2]", list(masked[0]))):
        with pytest.raises(mc.DataError, match="missing"):
            seen(declaration, {"x": x})
    with pytest.raises(mc.DataError, match="missing"):
        mc.sample(GROUPS, {"y": LEVELS, "town": np.ma.masked_equal(TOWNS, "Ely")})


def test_arrow_keeps_the_order_of_its_categories() -> None:
    order = ["York", "Ely", "Hull", "Bath"]
    table = pa.table(pd.DataFrame({"y": LEVELS, "town": pd.Categorical(TOWNS, order)}))
    columns = {"y": LEVELS, "town": table["town"]}
    for data in (columns, table.to_batches()[0], table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert mc.sample(GROUPS, data, seed=1).coords == {"town": order}


@pytest.mark.parametrize("values", [[True, False], [0, 1], [10, 20]])
def test_codes_never_pass_for_the_numbers_of_a_category(values: list[Any]) -> None:
    with pytest.raises(mc.DataError, match=r"astype\(float\)"):
        seen("vector[2]", pd.DataFrame({"x": pd.Categorical(values)}))


@pytest.mark.parametrize(
    "towns",
    [
        pd.Series(TOWNS),
        pd.Series([30, 10, 30, 20], dtype="category"),
        pd.Series(pd.to_datetime(["2023", "2021", "2023", "2022"])),
    ],
)
def test_any_data_by_group_follow_their_labels(towns: Any) -> None:
    code = """data { int N; int J; array[N] int<lower=1, upper=J> town; matrix[J, 1] U; }
        parameters { real a; } model { a ~ std_normal(); }
        generated quantities { vector[N] own = U[town, 1]; }"""
    rows = pd.DataFrame({"town": towns, "U": LEVELS})
    means = rows.groupby("town", observed=True).mean().iloc[[1, 2, 0]]
    for by_group in (means, {"U": means}, {"U": means["U"]}, {"U": means["U"].to_xarray()}):
        assert list(mc.sample(code, [rows[["town"]], by_group], seed=1)["own"][0, 0]) == LEVELS


def test_labels_in_two_orders_are_refused(mean: mc.Model) -> None:
    y = pd.Series(Y, index=list("abcde"))
    for data in (
        {"y": y, "s": y[::-1]},
        [y.to_frame("y"), y[::-1].to_frame("s")],
        {"y": y, "S": pd.DataFrame(np.eye(5), y.index, y.index[::-1])},
    ):
        with pytest.raises(mc.DataError, match="in another order"):
            mean.sample(data)
    with pytest.raises(mc.DataError, match="in another order"):
        mean.sample_many([{"y": y}], common={"s": y[::-1]})
    assert len(mean.sample_many([{"y": y}, {"y": y[::-1]}], seed=1)) == 2
