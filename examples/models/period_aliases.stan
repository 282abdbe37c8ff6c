// The period of a star whose brightness is measured about once a night. A signal of f cycles a day
// then looks much like one of 1 - f or 1 + f, so the posterior has a narrow mode at each alias.
// The chains jump between them, and `alias` weighs them. The data are simulated, with f = 0.31.
data {
  int<lower=1> N;
  vector[N] day;
  vector[N] brightness;
}
parameters {
  real<lower=0.1, upper=1.5> frequency;
  real a;
  real b;
  real<lower=0> noise;
}
model {
  vector[N] phase = 2 * pi() * frequency * (day - mean(day));
  a ~ normal(0, 2);
  b ~ normal(0, 2);
  noise ~ exponential(1);
  brightness ~ normal(a * sin(phase) + b * cos(phase), noise);
}
generated quantities {
  real period = 1 / frequency;
  array[3] int alias = {frequency < 0.5, frequency >= 0.5 && frequency < 1, frequency >= 1};
}
