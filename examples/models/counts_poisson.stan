// Calls to a help desk on each of some days, if every day has the same rate.
// `mcmc-engine evidence` compares it with counts_overdispersed.stan.
data {
  int<lower=0> days;
  array[days] int<lower=0> calls;
}
parameters {
  real<lower=0> rate;
}
model {
  rate ~ gamma(2, 0.2);
  calls ~ poisson(rate);
}
