// Counts whose rate changes once, at an unknown time. The data are simulated.
data {
  int<lower=2> N;
  array[N] int<lower=0> count;
}
parameters {
  int<lower=1, upper=N - 1> last_early;
  real<lower=0> early;
  real<lower=0> late;
}
model {
  early ~ gamma(2, 1);
  late ~ gamma(2, 1);
  for (t in 1:N) {
    count[t] ~ poisson(t <= last_early ? early : late);
  }
}
