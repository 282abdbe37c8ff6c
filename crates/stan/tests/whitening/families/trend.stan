// A random walk of the second order.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int T = 150 * times;
  array[T] real y = normal_rng(cumulative_sum(cumulative_sum(normal_rng(rep_vector(0, T), strong ? 0.5 : 0.002))), 1);
}
parameters { real<lower=0> tau; real<lower=0> sigma; vector[T] u; }
transformed parameters {
  vector[T] effect = centred ? u : cumulative_sum(append_row(u[1], cumulative_sum(append_row(u[2], tau * u[3:T]))));
}
model {
  tau ~ std_normal();
  sigma ~ normal(0, 2);
  u[1] ~ normal(0, 10);
  if (centred) {
    u[2] ~ normal(u[1], 1);
    u[3:T] ~ normal(2 * u[2:T - 1] - u[1:T - 2], tau);
  } else {
    u[2:T] ~ std_normal();
  }
  y ~ normal(effect, sigma);
}
