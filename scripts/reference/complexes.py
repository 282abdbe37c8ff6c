"""The complex functions' values by NumPy and cmath, and their slopes by differences.

Each case is a Stan expression with its twin in Python. The variables and `digest` are those of
complex.stan. stanli has no complex numbers.
"""

import cmath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FIXTURE = Path(__file__).resolve().parents[2] / "crates/model/tests/fixtures/complex.txt"
STEP = 2e-4

Array = NDArray[Any]


def digest(value: Array) -> float:
    x = np.asarray(value, dtype=complex)
    x = x if x.ndim == 2 else x.reshape(-1, 1)
    i, j = np.indices(x.shape) + 1
    angle = 1.3 * i + 0.7 * i * j + 2.1 * j
    weighed = (1.5 + np.cos(angle)) * x.real + (1.2 + np.sin(angle)) * x.imag
    return float(0.1 * x.shape[0] + 0.01 * x.shape[1] + weighed.sum())


def general(q: Array, m: int, n: int) -> Array:
    i, j = np.indices((m, n)) + 1
    angle = i * i + 2.3 * i * j + 0.9 * j * j + m + 2 * n
    re, im = np.sin(angle) + q[(i + 3 * j) % 11], np.cos(1.7 * angle) + q[i * j % 11]
    return np.asarray(re + 1j * im)


def phases(basis: Array) -> Array:
    """What makes the first element of each column that is not zero positive."""
    first = np.array([column[abs(column) > 1e-6][0] for column in basis.T])
    return np.asarray(abs(first) / first)


def eig(a: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eig(a)
    order = np.lexsort((-values.imag, abs(values).round(9)))
    return vectors[:, order] * phases(vectors[:, order]), values[order]


def eigh(a: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(a, UPLO="L")
    return vectors * phases(vectors), values


def schur(a: Array) -> tuple[Array, Array]:
    u = np.linalg.qr(eig(a)[0])[0]
    u = u * phases(u)
    return u, u.conj().T @ a @ u


def svd(a: Array) -> tuple[Array, Array, Array]:
    u, sizes, v = np.linalg.svd(a, full_matrices=False)
    v = v.conj().T
    turn = phases(v if len(u) >= len(v) else u)
    return u * turn, sizes, v * turn


def measure(expression: str, q: Array) -> float:
    s, z, w = 1.2 + q[0], complex(q[1], q[2]), complex(q[3] - 1, 2 * q[4])
    square, wide = general(q, 3, 3), general(q, 3, 4)
    names = {"q": q, "s": s, "z": z, "w": w, "a": np.array([z, w, s])}
    names |= {"A": square, "B": wide, "R": square.real, "cmath": cmath}
    names |= {"u": wide[:, :1], "v": wide[:, 1:2], "r": square[1:2]}
    return digest(eval(expression, globals() | names))


# Where the two languages differ, ` === ` separates them.
LISTED = """
z + w - 2.5i + 1 === z + w - 2.5j + 1
z * w / (s - w)
1 / z + w / 2
-z
z^w + s^z + w^s === z**w + s**z + w**s
z^5 + w^-2 + z^0 === z**5 + w**-2 + 1
(0 * z)^s + (0 * z)^2 === 0
pow(a, w) === a**w
u .^ v === u**v
pow(2, r) === 2**r
(z == z) + 2 * (z != conj(z)) + 4 * (to_complex(s) == s) + 8 * (z == get_real(z)) === 7
abs(z) + 2 * arg(w) + 3 * norm(z) === abs(z) + 2 * cmath.phase(w) + 3 * abs(z)**2
abs(B)
conj(a) === a.conj()
polar(s, q[2]) === cmath.rect(s, q[1])
proj(z) + to_complex() === z
to_complex(R, s) + to_complex(1, R) === R + 1j * s + 1 + 1j * R
tanh(800 + z) + tan(w - 800i) === 1 - 1j
s > 1 ? 1 : z === 1
s < 1 ? R : A === A
A + R - z
2 - u
z * B / w
w / u
u .* v ./ (u + 1) === u * v / (u + 1)
A * B === A @ B
R * u + A * R[:, 1] === R @ u + A @ R[:, :1]
r * u === r @ u
u * r === u @ r
r * B === r @ B
B' === B.T
r / A === r @ np.linalg.inv(A)
mdivide_right(B', R) === B.T @ np.linalg.inv(R)
general(q, 2, 7) / general(q, 7, 7) === general(q, 2, 7) @ np.linalg.inv(general(q, 7, 7))
[[1, z], [s, 2]] === [[1, z], [s, 2]]
[R[1], r] === np.vstack([R[:1], r])
B[{3, 1}, 2:] === B[[2, 0], 1:]
u[1 + (s > 1)] + a[2 + (s > 1)] === u[1] + a[2]
size(u) + 10 * num_elements(B) + 1000 * num_elements(a) + dims(B)[2] + size(dims(z)) === 3127
sum(B) + prod(u) + trace(A) + sum(a) === B.sum() + u.prod() + A.trace() + a.sum()
cumulative_sum(a) === a.cumsum()
reverse(u) === u[::-1]
reverse(append_array(a, {1})) === [1, s, w, z]
dot_product(u, r) === np.vdot(u, r)
dot_product(a, a) === a @ a
dot_self(u) === np.vdot(u, u)
rows_dot_self(B) === (abs(B)**2).sum(1)
columns_dot_self(B) === [(abs(B)**2).sum(0)]
rows_dot_product(A, A') === (A * A.T).sum(1)
columns_dot_product(A, R) === [(A * R).sum(0)]
diag_pre_multiply(u, B) === u * B
diag_post_multiply(A, r) === A * r
symmetrize_from_lower_tri(A) === np.tril(A) + np.tril(A, -1).conj().T
add_diag(A, 1) + add_diag(R, u) + diag_matrix(v) === A + R + np.diag((1 + u + v).ravel())
diagonal(B) + col(B, 4) + row(A, 1)' === np.diag(B) + B[:, 3] + A[0]
block(B, 2, 2, 2, 3) === B[1:, 1:]
sub_col(B, 2, 3, 2) + sub_row(B, 1, 2, 2)' === B[1:, 2] + B[0, 1:3]
head(u, 2) + tail(v, 2) + segment(r, 2, 2)' === u[:2] + v[1:] + r.T[1:]
append_row(1, u) === np.vstack([[1], u])
append_col(R, u) === np.hstack([R, u])
rep_matrix(r, 2) + rep_matrix(z, 2, 3) === np.vstack([r, r]) + z
rep_vector(z, 2) + rep_row_vector(w, 2)' + to_vector(rep_array(z, 2)) === [2 * z + w] * 2
to_matrix(B, 2, 6, 0) === B.T.reshape(2, 6)
to_matrix(to_array_2d(B)) === B
to_array_1d(B) === B.T.ravel()
to_row_vector(a) === [a]
fft(R[:, 1]) === np.fft.fft(R[:, 0])
fft(u[1:0]) === []
fft2(B) === np.fft.fft2(B)
inv_fft2(B) === np.fft.ifft2(B)
eigenvalues([[0, s, 0], [0, 0, 1], [1, 0, 0]]) === eig(np.roll(np.diag([s, 1, 1]), 1, 1))[1]
eigenvectors([[z, 0], [1, w]]) === eig([[z, 0], [1, w]])[0]
eigenvectors(diag_matrix([s, s]')) === np.eye(2)
log(eigenvalues(R - 9 * identity_matrix(3) + R')[1]) === cmath.log(eigh(R + R.T)[1][2] - 9)
eigenvalues_sym(A + conj(A')) === eigh(A + A.conj().T)[1]
eigenvectors_sym(A + conj(A')) === eigh(A + A.conj().T)[0]
eigendecompose_sym(A + A').2 === eigh(A + A.T)[1]
singular_values(u * r)[1] === svd(u @ r)[1][0]
"""

# Points on the cuts, as a real and an imaginary part. The sign of the zero chooses the side.
CUTS = {
    ("sqrt", "log", "log10", "acosh"): [("-s", "{}")],
    ("acosh",): [("s - 1.5", "{}")],
    ("asin", "acos", "atanh"): [("s", "{}"), ("-s", "{}")],
    ("asinh", "atan"): [("{}", "s"), ("{}", "-s")],
}
ELEMENTARY = "exp log log10 sqrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
DECOMPOSITIONS = {
    "eig": ["eigenvectors", "eigenvalues"],
    "schur": ["complex_schur_decompose_u", "complex_schur_decompose_t"],
    "svd": ["svd_U", "singular_values", "svd_V"],
}


def cases() -> list[tuple[str, str]]:
    listed = [line.split(" === ") for line in LISTED.strip().splitlines()]
    found = [(sides[0], sides[-1]) for sides in listed]
    for name in ELEMENTARY.split():
        found += [(f"{name}({x})", f"cmath.{name}({x})") for x in ["z", "w"]]
    for names, points in CUTS.items():
        sides = [", ".join(point).format(zero) for point in points for zero in ["0.0", "-0.0"]]
        found += [
            (f"{name}(to_complex({x}))", f"cmath.{name}(complex({x}))")
            for name in names
            for x in sides
        ]
    for size in [1, 2, 7, 16, 45, 53, 106]:
        x = f"general(q, {size}, 1)"
        found += [(f"fft({x}[:, 1])", f"np.fft.fft({x}[:, 0])")]
        found += [(f"inv_fft({x}[:, 1])", f"np.fft.ifft({x}[:, 0])")]
    for twin, members in DECOMPOSITIONS.items():
        others = (
            ["B", "general(q, 6, 2)", "B[:, :1]"] if twin == "svd" else ["R", "general(q, 1, 1)"]
        )
        for x in ["A", "general(q, 7, 7)", *others]:
            found += [(f"{name}({x})", f"{twin}({x})[{at}]") for at, name in enumerate(members)]
    return found


def line(stan: str, twin: str) -> str:
    point, direction = 0.7 * np.sin(np.arange(11) + 1.0), np.cos(1.7 * np.arange(11))
    at = {steps: measure(twin, point + steps * STEP * direction) for steps in range(-2, 3)}
    slope = (8 * (at[1] - at[-1]) - (at[2] - at[-2])) / (12 * STEP)
    return f"{stan}; {at[0]:.13g}; {slope:.11g}\n"


if __name__ == "__main__":
    header = "# Written by scripts/reference/complexes.py.\n"
    FIXTURE.write_text(header + "".join(line(*case) for case in cases()))
