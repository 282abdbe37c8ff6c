"""Stan's values for the matrix functions, multivariate distributions and constraints.

Each line of the two fixtures names a case. This adds what stanli, which runs Stan's own maths
library, gives for it. In a line `a === b`, the numbers come from `b`, because stanli lacks `a`
(or, for a Gaussian process with several length scales, uses only the first).
Pass `--all` to work out again the lines that have numbers.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import stanli
from numpy.typing import NDArray

FIXTURES = Path(__file__).resolve().parents[2] / "crates/model/tests/fixtures"
PROGRAM = (FIXTURES / "matrices.stan").read_text()

# The definitions of what stanli lacks, worked out in other ways than the engine's.
DEFINITIONS = """
  matrix periodic(matrix exp_minus_distance, real magnitude, real scale, real period) {
    return magnitude^2 * exp(-2 * square(sin(pi() * log(exp_minus_distance) / period) / scale));
  }
  real forward(matrix log_omega, matrix Gamma, vector rho) {
    vector[rows(rho)] alpha = log(rho) + log_omega[:, 1];
    for (n in 2:cols(log_omega)) {
      real top = max(alpha);
      alpha = top + log(Gamma' * exp(alpha - top)) + log_omega[:, n];
    }
    return log_sum_exp(alpha);
  }
  matrix smoothed(matrix log_omega, matrix Gamma, vector rho) {
    matrix[rows(log_omega), cols(log_omega)] result;
    for (k in 1:rows(log_omega)) for (n in 1:cols(log_omega)) {
      matrix[rows(log_omega), cols(log_omega)] forced = log_omega;
      for (other in 1:rows(log_omega)) if (other != k) forced[other, n] = -200;
      result[k, n] = exp(forward(forced, Gamma, rho) - forward(log_omega, Gamma, rho));
    }
    return result;
  }
  real joint_normal(matrix y, matrix F, matrix G, matrix V, matrix W, vector m0, matrix C0) {
    int r = rows(y);
    vector[size(y)] mu;
    matrix[size(y), size(y)] Sigma;
    vector[rows(G)] m = m0;
    matrix[rows(G), rows(G)] C = C0;
    for (i in 0:cols(y) - 1) {
      m = G * m;
      C = G * C * G' + W;
      mu[i * r + 1:i * r + r] = F' * m;
      matrix[rows(G), rows(G)] lagged = C;
      for (j in i:cols(y) - 1) {
        matrix[r, r] part = F' * lagged * F + (i == j) * V;
        Sigma[j * r + 1:j * r + r, i * r + 1:i * r + r] = part;
        Sigma[i * r + 1:i * r + r, j * r + 1:j * r + r] = part';
        lagged = G * lagged;
      }
    }
    return multi_normal_lpdf(to_vector(y) | mu, Sigma);
  }
"""


def point(size: int) -> NDArray[np.float64]:
    return 0.7 * np.sin(np.arange(size) + 1.0)


def expression_model(expression: str) -> str:
    program = PROGRAM.replace("functions {", "functions {" + DEFINITIONS)
    return program.replace("EXPRESSION", expression).replace("probe(point)", "0")


def constraint_model(declaration: str) -> str:
    functions = PROGRAM[: PROGRAM.index("  matrix fixed")]
    return (
        f"{functions}}} parameters {{ real s; {declaration} x; }} model {{ target += digest(x); }}"
    )


def fill(name: str, source: Callable[[str], str]) -> bool:
    lines, complete = (FIXTURES / name).read_text().splitlines(), True
    for number, line in enumerate(lines):
        case, _, known = line.partition("; ")
        if not case or case.startswith("#") or (known and "--all" not in sys.argv):
            continue
        try:
            model = stanli.Model(
                stan_code=source(case.split(" === ")[-1]), data={"point": point(11)}
            )
            value, gradient = model.log_prob_grad(point(model.n_unconstrained))
        except RuntimeError as error:
            print(f"{case}: {' '.join(str(error).split())[-150:]}", file=sys.stderr)
            complete = False
            continue
        slope = gradient @ np.cos(1.7 * np.arange(gradient.size))
        lines[number] = f"{case}; {value:.13g}; {slope:.13g}"
    (FIXTURES / name).write_text("\n".join(lines) + "\n")
    return complete


if __name__ == "__main__":
    sys.exit(
        not (fill("matrices.txt", expression_model) & fill("constraints.txt", constraint_model))
    )
