// How much does coaching raise SAT scores? Eight schools ran a trial each.
// Data: Rubin (1981), "Estimation in parallel randomized experiments",
// Journal of Educational Statistics 6(4).
data {
  int<lower=1> schools;
  vector[schools] estimate;
  vector<lower=0>[schools] standard_error;
}
parameters {
  real typical_effect;
  real<lower=0> spread;
  // Sampling standardised deviations, not the effects, avoids a funnel where the spread is small.
  vector[schools] deviation;
}
transformed parameters {
  vector[schools] effect = typical_effect + spread * deviation;
}
model {
  typical_effect ~ normal(0, 10);
  spread ~ normal(0, 5);
  deviation ~ std_normal();
  estimate ~ normal(effect, standard_error);
}
generated quantities {
  real effect_in_new_school = normal_rng(typical_effect, spread);
}
