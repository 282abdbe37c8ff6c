//! Integer parameters as indices, conditions, bounds, arguments and outcomes.

use libm::{exp, lgamma, log, pow};

use super::{
    EVERY_METHOD, Method, Update, check, check_method, check_moments, compile, sample, weighted,
};

#[test]
fn labels_index_means_and_weights() {
    let text = "transformed data { vector[3] y = [-1, 0.5, 2]'; }
        parameters { array[3] int<lower=1, upper=2> z; vector[2] mu; simplex[2] w; }
        model { mu ~ normal([-1, 1], 1); z ~ categorical(w); y ~ normal(mu[z], 1); }";
    let y = [-1.0, 0.5, 2.0];
    let labellings = (0..8).map(|bits: usize| {
        let log_marginal = |label: usize, prior: f64| {
            let own = (0..3).filter(|i| bits >> i & 1 == label).map(|i| y[i] - prior);
            let (n, sum, squares) =
                own.fold((0.0, 0.0, 0.0), |(n, s, q), d| (n + 1.0, s + d, q + d * d));
            lgamma(n + 1.0) - 0.5 * (log(n + 1.0) + squares - sum * sum / (n + 1.0))
        };
        (bits, exp(log_marginal(0, -1.0) + log_marginal(1, 1.0)))
    });
    let label = |name, i: usize| {
        weighted(name, labellings.clone().map(|(bits, w)| ((1 + (bits >> i & 1)) as f64, w)))
    };
    let exact = [label("z[1]", 0), label("z[2]", 1), label("z[3]", 2)];
    check(
        text,
        &[("z", Update::Enumeration), ("mu", Update::Normal(2)), ("w", Update::Dirichlet)],
        &exact,
    );
    check_method(text, Method::Metropolis, &exact);
}

#[test]
fn labels_choose_among_scales_that_nuts_moves() {
    let text = "parameters { int<lower=1, upper=2> z; vector<lower=0>[2] s; }
        model { s ~ lognormal([0, 1], 0.5); [2, -2] ~ normal(0, s[z]); }";
    let marginal = |centre: f64| {
        let at = |u: f64| exp(-2.0 * (u - centre) * (u - centre) - 2.0 * u - 4.0 * exp(-2.0 * u));
        (-500..500).map(|i| at(f64::from(i) / 100.0)).sum::<f64>()
    };
    let exact = weighted("z", [(1.0, marginal(0.0)), (2.0, marginal(1.0))]);
    EVERY_METHOD.into_iter().for_each(|method| check_method(text, method, &[exact]));
}

#[test]
fn a_change_point_may_be_a_condition_a_loop_bound_or_a_slice() {
    let n = [4.0, 3.0, 1.0, 2.0, 0.0];
    let marginal = |n: &[f64]| {
        lgamma(n.iter().sum::<f64>() + 1.0)
            - (n.iter().sum::<f64>() + 1.0) * log(n.len() as f64 + 1.0)
    };
    let exact =
        weighted("t", (1..5).map(|t| (t as f64, exp(marginal(&n[..t]) + marginal(&n[t..])))));
    let model = |likelihood: &str| {
        format!(
            "transformed data {{ array[5] int n = {{4, 3, 1, 2, 0}}; }}
             parameters {{ int<lower=1, upper=4> t; real<lower=0> a; real<lower=0> b; }}
             model {{ [a, b] ~ exponential(1); {likelihood} }}"
        )
    };
    for likelihood in [
        "for (i in 1:5) n[i] ~ poisson(i <= t ? a : b);",
        "for (i in 1:5) if (i <= t) n[i] ~ poisson(a); else n[i] ~ poisson(b);",
        "for (i in 1:t) n[i] ~ poisson(a); for (i in (t + 1):5) n[i] ~ poisson(b);",
    ] {
        check(
            &model(likelihood),
            &[("t", Update::Enumeration), ("a", Update::Gamma), ("b", Update::Gamma)],
            &[exact],
        );
    }
    let sliced = model("target += poisson_lpmf(n[:t] | 3) + poisson_lpmf(n[(t + 1):] | 1);");
    let sliced = sliced
        .replace("real<lower=0> a; real<lower=0> b;", "")
        .replace("[a, b] ~ exponential(1);", "");
    let weight = |t: usize| pow(3.0, n[..t].iter().sum()) * exp(-2.0 * t as f64);
    let run = sample(&compile(&sliced, Method::Gibbs), 1, 64);
    check_moments(&run, Method::Gibbs, &[weighted("t", (1..5).map(|t| (t as f64, weight(t))))]);
}

#[test]
fn wide_and_open_ranges_take_slice_steps() {
    let text = "parameters { int<lower=0> n; int m; int<lower=1, upper=5000> wide; }
        model { n ~ poisson(300); 100 ~ binomial(n, 0.4); m ~ normal(-40, 3); wide ~ normal(4000, 20); }";
    let exact = [("n", 280.0, 180.0), ("m", -40.0, 9.0), ("wide", 4000.0, 400.0)];
    check(text, &["n", "m", "wide"].map(|name| (name, Update::DiscreteSlice)), &exact);
    check_method(text, Method::Metropolis, &exact);
}

#[test]
fn one_integer_may_bound_another() {
    let text = "parameters { int<lower=1, upper=4> a; int<lower=a + 1, upper=5> b; real<lower=0, upper=a> x; }";
    let pairs = || (1..5).flat_map(|a| (a + 1..6).map(move |b| (f64::from(a), f64::from(b))));
    let exact =
        [weighted("a", pairs().map(|(a, _)| (a, a))), weighted("b", pairs().map(|(a, b)| (b, a)))];
    EVERY_METHOD.into_iter().for_each(|method| check_method(text, method, &exact));
}

#[test]
fn an_indicator_as_a_factor_keeps_a_chance_conjugate() {
    let text = "parameters { array[2] int<lower=0, upper=1> z; real<lower=0, upper=1> p; }
        model { z ~ bernoulli(0.5); 2 ~ binomial(3, z[1] * p); 0 ~ binomial(3, z[2] * p); }";
    let exact = [("z[1]", 1.0, 0.0), weighted("z[2]", [(0.0, 1.0 / 12.0), (1.0, 1.0 / 105.0)])];
    check(text, &[("p", Update::Beta)], &exact);
}

#[test]
fn neighbouring_labels_are_not_drawn_at_once() {
    let text = "parameters { array[3] int<lower=1, upper=2> z; array[2] simplex[2] stay; }
        model {
          z[1] ~ categorical([0.9, 0.1]');
          stay[1] ~ dirichlet([4, 1]');
          stay[2] ~ dirichlet([1, 4]');
          for (t in 2:3) z[t] ~ categorical(stay[z[t - 1]]);
        }
        generated quantities { int changed = z[1] != z[2]; }";
    let exact = [("z[2]", 1.26, 0.26 * 0.74), ("changed", 0.2, 0.16)];
    check(text, &[("z", Update::Enumeration), ("stay", Update::Dirichlet)], &exact);
}

#[test]
fn chains_start_within_hundreds_of_separate_constraints() {
    let text = "parameters { array[200] int<lower=0, upper=1> z; array[50] int<lower=0> n; }
        model { for (i in 1:200) 1 ~ bernoulli(0.5 * z[i]); n ~ poisson(900); 700 ~ binomial(n, 0.8); }";
    let run = sample(&compile(text, Method::Metropolis), 0, 1);
    assert!(run.column("lp__").unwrap().concat().iter().all(|density| density.is_finite()));
}
