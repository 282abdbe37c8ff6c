// Counts around a stationary series.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int T = 200 * times;
  array[T] int y;
  real state = 0;
  for (t in 1:T) {
    state = normal_rng(0.8 * state, strong ? 0.4 : 0.03);
    y[t] = poisson_log_rng(5 * strong + state);
  }
}
parameters { real mu; real<lower=-1, upper=1> phi; real<lower=0> tau; vector[T] u; }
transformed parameters {
  vector[T] effect = u;
  if (!centred) {
    effect[1] = mu + tau / sqrt(1 - phi ^ 2) * u[1];
    for (t in 2:T) effect[t] = mu + phi * (effect[t - 1] - mu) + tau * u[t];
  }
}
model {
  mu ~ normal(0, 5);
  phi ~ normal(0.7, 0.2);
  tau ~ std_normal();
  if (centred) {
    u[1] ~ normal(mu, tau / sqrt(1 - phi ^ 2));
    for (t in 2:T) u[t] ~ normal(mu + phi * (u[t - 1] - mu), tau);
  } else {
    u ~ std_normal();
  }
  y ~ poisson_log(effect);
}
