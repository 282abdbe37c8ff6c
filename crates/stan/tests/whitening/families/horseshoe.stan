// A sparse regression with a scale for each coefficient.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int K = 30, N = (strong ? 500 : 60) * times;
  matrix[N, K] X = to_matrix(normal_rng(rep_vector(0, N * K), 1), N, K);
  array[N] real y = normal_rng(X[:, 1:4] * rep_vector(strong ? 3 : 0.2, 4), 1);
}
parameters { real mu; real<lower=0> sigma; real<lower=0> tau; vector<lower=0>[K] lambda; vector[K] u; }
transformed parameters { vector[K] effect = centred ? u : tau * lambda .* u; }
model {
  mu ~ normal(0, 5);
  sigma ~ normal(0, 2);
  tau ~ cauchy(0, 0.1);
  lambda ~ cauchy(0, 1);
  if (centred) u ~ normal(0, tau * lambda); else u ~ std_normal();
  y ~ normal(mu + X * effect, sigma);
}
