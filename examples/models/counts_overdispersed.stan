// Calls to a help desk on each of some days, if the rate varies from day to day.
// `mcmc-engine evidence` compares it with counts_poisson.stan.
data {
  int<lower=0> days;
  array[days] int<lower=0> calls;
}
parameters {
  real<lower=0> rate;
  real<lower=0> variation;  // of a day's rate, as a share of the mean
}
model {
  rate ~ gamma(2, 0.2);
  variation ~ normal(0, 0.5);
  calls ~ neg_binomial_2(rate, inv_square(variation));
}
