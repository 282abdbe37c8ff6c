// Counts on a grid, with an intrinsic field and a soft constraint on its sum.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int side = to_int(round(12 * sqrt(times))), N = side * side, E = 2 * (N - side);
  array[E] int a, b;
  array[N] int y;
  for (i in 1:side) for (j in 1:side) {
    int n = (i - 1) * side + j, e = 2 * ((i - 1) * (side - 1) + j);
    if (j < side) {
      a[e - 1:e] = {n, (j - 1) * side + i};
      b[e - 1:e] = {n + 1, j * side + i};
    }
    y[n] = poisson_log_rng(strong ? normal_rng(5 + sin(0.5 * i) * cos(0.3 * j), 0.3) : 0);
  }
}
parameters { real mu; real<lower=0> tau; vector[N] u; }
transformed parameters { vector[N] effect = centred ? u : tau * u; }
model {
  real unit = centred ? tau : 1;
  mu ~ normal(0, 5);
  tau ~ std_normal();
  target += -0.5 * dot_self(u[a] - u[b]) / unit ^ 2 - (N - 1) * log(unit);
  sum(u) ~ normal(0, 0.001 * N * unit);
  y ~ poisson_log(mu + effect);
}
