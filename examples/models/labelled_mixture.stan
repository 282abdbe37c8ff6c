// A mixture of normals with a label for each observation. The prior means tell the components
// apart, so chains agree on which is which. The data are simulated.
data {
  int<lower=1> N;
  int<lower=1> K;
  vector[N] y;
  vector[K] prior_mean;
}
parameters {
  simplex[K] weight;
  vector[K] mu;
  vector<lower=0>[K] variance;
  array[N] int<lower=1, upper=K> z;
}
transformed parameters {
  vector[K] sigma = sqrt(variance);
}
model {
  variance ~ inv_gamma(4, 3);
  mu ~ normal(prior_mean, sigma);
  z ~ categorical(weight);
  y ~ normal(mu[z], sigma[z]);
}
