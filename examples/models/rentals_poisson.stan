// Bicycles rented on each day, if the temperature alone sets the rate. See docs/analysis.md.
// rentals.csv is simulated.
data {
  int<lower=0> days;
  vector[days] temperature;
  array[days] int<lower=0> rentals;
}
parameters {
  real level;   // the log rate at 15 degrees
  real warmth;  // what ten degrees add to it
}
model {
  level ~ normal(3, 1);
  warmth ~ normal(0, 0.5);
  rentals ~ poisson_log(level + warmth * (temperature - 15) / 10);
}
