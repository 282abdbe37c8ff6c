// Bicycles rented on each day, if the rate also varies for other reasons. See docs/analysis.md.
data {
  int<lower=0> days;
  vector[days] temperature;
  array[days] int<lower=0> rentals;
}
parameters {
  real level;               // the log rate at 15 degrees
  real warmth;              // what ten degrees add to it
  real<lower=0> variation;  // of a day's rate, as a share of its mean
}
model {
  level ~ normal(3, 1);
  warmth ~ normal(0, 0.5);
  variation ~ normal(0, 0.5);
  rentals ~ neg_binomial_2_log(level + warmth * (temperature - 15) / 10, inv_square(variation));
}
