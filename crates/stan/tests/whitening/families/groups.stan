// Counts in groups.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int J = 100 * times, each = strong ? 10 : 2, N = J * each;
  array[J] real truth = normal_rng(rep_vector(strong ? 4 : -0.5, J), strong ? 1 : 0.1);
  array[N] int group, y;
  vector[N] x;
  for (n in 1:N) {
    group[n] = 1 + (n - 1) %/% each;
    x[n] = std_normal_rng();
    y[n] = poisson_log_rng(truth[group[n]] + 0.3 * x[n]);
  }
}
parameters { real mu; real slope; real<lower=0> tau; vector[J] u; }
transformed parameters { vector[J] effect = centred ? u : mu + tau * u; }
model {
  mu ~ normal(0, 5);
  slope ~ normal(0, 2);
  tau ~ normal(0, 2);
  if (centred) u ~ normal(mu, tau); else u ~ std_normal();
  y ~ poisson_log(effect[group] + slope * x);
}
