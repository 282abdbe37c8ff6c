// Which predictors belong in a regression? The mean of included[k] is the probability that the
// k-th does (Kuo and Mallick 1998). The data are simulated.
data {
  int<lower=1> N;
  int<lower=1> K;
  matrix[N, K] x;
  vector[N] y;
}
parameters {
  real<lower=0, upper=1> share;
  array[K] int<lower=0, upper=1> included;
  vector[K] slab;
  real<lower=0> variance;
}
transformed parameters {
  vector[K] beta = to_vector(included) .* slab;
}
model {
  included ~ bernoulli(share);
  variance ~ inv_gamma(2, 1);
  slab ~ normal(0, sqrt(variance));
  y ~ normal(x * beta, sqrt(variance));
}
