// A day's demand, from the draws of rentals_overdispersed.stan. See docs/analysis.md.
data {
  real forecast;  // the temperature
  int<lower=0> bicycles;
}
parameters {
  real level;
  real warmth;
  real<lower=0> variation;
}
generated quantities {
  int demand = neg_binomial_2_log_rng(level + warmth * (forecast - 15) / 10, inv_square(variation));
  int sold_out = demand > bicycles;
}
