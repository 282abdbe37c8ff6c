// The data are from Rubin (1981).
data { int J; vector[J] y; vector[J] se; }
parameters { real mu; real<lower=0> tau; vector[J] z; }
transformed parameters { vector[J] theta = mu + tau * z; }
model {
  target += normal_lpdf(mu | 0, 5.0);
  target += cauchy_lpdf(tau | 0, 5) + log(2);
  target += std_normal_lpdf(z);
  target += normal_lpdf(y | theta, se);
}
generated quantities { real log_tau = log(tau); }
