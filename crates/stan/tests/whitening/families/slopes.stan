// Correlated intercepts and slopes.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int J = 60 * times, N = J * (strong ? 30 : 3);
  array[J] vector[2] truth = multi_normal_rng(rep_array([3, -1]', J), (strong ? 4 : 0.01) * [[1, 0.5], [0.5, 1]]);
  array[N] int group;
  vector[N] x, y;
  for (n in 1:N) {
    group[n] = 1 + n % J;
    x[n] = normal_rng(1, 1);
    y[n] = normal_rng([1, x[n]] * truth[group[n]], 1);
  }
}
parameters { vector[2] mu; vector<lower=0>[2] tau; cholesky_factor_corr[2] L; real<lower=0> sigma; array[J] vector[2] u; }
transformed parameters {
  array[J] vector[2] effect = u;
  if (!centred) for (j in 1:J) effect[j] = mu + diag_pre_multiply(tau, L) * u[j];
}
model {
  mu ~ normal(0, 10);
  tau ~ normal(0, 3);
  L ~ lkj_corr_cholesky(2);
  sigma ~ normal(0, 3);
  if (centred) u ~ multi_normal_cholesky(mu, diag_pre_multiply(tau, L)); else for (j in 1:J) u[j] ~ std_normal();
  for (n in 1:N) y[n] ~ normal([1, x[n]] * effect[group[n]], sigma);
}
