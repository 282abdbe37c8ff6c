// A smooth curve through binary outcomes.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int K = 20, N = (strong ? 2000 : 100) * times;
  matrix[N, K] B;
  for (n in 1:N) B[n] = exp(-0.5 * square((uniform_rng(0, 1) - linspaced_row_vector(K, 0, 1)) / 0.07));
  array[N] int y = bernoulli_logit_rng(B * to_vector(normal_rng(rep_vector(0, K), strong ? 2 : 0.05)));
}
parameters { real mu; real<lower=0> tau; vector[K] u; }
transformed parameters { vector[K] effect = centred ? u : tau * u; }
model {
  mu ~ normal(0, 5);
  tau ~ student_t(3, 0, 2.5);
  u ~ normal(0, centred ? tau : 1);
  y ~ bernoulli_logit(mu + B * effect);
}
