// Classes within schools, crossed with items, far from the starting values.
data { int<lower=0, upper=1> centred; int<lower=0, upper=1> strong; int<lower=1> times; }
transformed data {
  int K = 10 * times, J = 15 * K, I = 10 * K, N = J * (strong ? 20 : 3);
  real spread = strong ? 3 : 0.1;
  array[J] int school;
  for (j in 1:J) school[j] = discrete_range_rng(1, K);
  array[J] real of_class = normal_rng(normal_rng(rep_vector(50, K), spread)[school], spread);
  array[I] real of_item = normal_rng(rep_vector(0, I), spread);
  array[N] int class, item;
  vector[N] y;
  for (n in 1:N) {
    class[n] = 1 + n % J;
    item[n] = discrete_range_rng(1, I);
    y[n] = normal_rng(of_class[class[n]] + of_item[item[n]], 1);
  }
}
parameters { real mu; vector<lower=0>[3] tau; real<lower=0> sigma; vector[K] t; vector[J] u; vector[I] v; }
transformed parameters {
  vector[K] upper_effect = centred ? t : mu + tau[1] * t;
  vector[J] effect = centred ? u : upper_effect[school] + tau[2] * u;
  vector[I] item_effect = centred ? v : tau[3] * v;
}
model {
  mu ~ normal(0, 100);
  tau ~ normal(0, 5);
  sigma ~ normal(0, 5);
  if (centred) {
    target += normal_lpdf(t | mu, tau[1]) + normal_lpdf(u | t[school], tau[2]) + normal_lpdf(v | 0, tau[3]);
  } else {
    target += std_normal_lpdf(t) + std_normal_lpdf(u) + std_normal_lpdf(v);
  }
  for (n in 1:N) target += normal_lpdf(y[n] | effect[class[n]] + item_effect[item[n]], sigma);
}
