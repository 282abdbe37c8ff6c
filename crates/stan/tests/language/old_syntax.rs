//! What Stan has removed, and books and brms still use.

use mcmc_stan::Program;

use crate::harness::{POINTS, compile, density, is_close, run};

const OLD: &str = "
    functions {
        real own_log(real y, real[] a) { return -fabs(y - a[1]); }
        real own_ccdf_log(real y, real[] a) { return -a[2] * y; }
        vector[] twice(vector v, int[,] unused) { return {v, v}; }
    }
    transformed data {
        real a[2] = {0.5, 2};  # a comment
        int<lower=0> n[1, 1], offset = 0;
        vector[2] v[2];
        n[1][1] <- 3;
        v <- twice([1, 2]', n);
    }
    parameters { real x[1]; }
    model {
        real y;
        y<-x[1];
        y ~ own(a) T[-9, ];
        increment_log_prob(normal_log(y, 0, v[2, 2]) + poisson_log(n[1, 1], exp(y)));
        increment_log_prob(normal_cdf_log(y, 0, 1) + normal_ccdf_log(y, 0, 1) + normal_cdf(y, 0, 1));
        if (y<-1) increment_log_prob(multiply_log(y, 2) + binomial_coefficient_log(5, 2));
        if (a[1]) increment_log_prob(if_else(y > 0, get_lp(), 0) + cov_exp_quad(a, y^2, 1)[1, 2]);
    }";

const NEW: &str = "
    parameters { real y; }
    model {
        target += -abs(y - 0.5) - 18 + normal_lpdf(y | 0, 2) + poisson_lpmf(3 | exp(y));
        target += normal_lcdf(y | 0, 1) + normal_lccdf(y | 0, 1) + normal_cdf(y | 0, 1);
        if (y < -1) target += y * log(2) + log(10);
        target += (y > 0 ? target() : 0) + y^4 * exp(-1.125);
    }";

#[test]
fn an_old_model_has_the_density_of_its_translation() {
    let [old, new] = [OLD, NEW].map(|text| density(&compile(text), POINTS).unwrap());
    assert!(
        (0..8).all(|i| is_close(old.0[i], new.0[i]) && is_close(old.1[i], new.1[i])),
        "{old:?} {new:?}"
    );
}

#[test]
fn all_old_syntax_makes_one_note() {
    let notes = |text| Program::parse(text, "m.stan").unwrap().notes().to_vec();
    let [note] = &notes(OLD)[..] else { panic!("there should be one note") };
    assert!(note.to_string().starts_with("m.stan:3:"), "{note}");
    for kind in ["`#` comments", "array brackets", "`<-`", "`increment_log_prob`", "old names"] {
        assert!(note.message().contains(kind), "{note}");
    }
    assert!(notes(NEW).is_empty());
}

#[test]
fn names_that_stan_took_later_stay_the_users() {
    let functions = "
        real norm(real a) { return 1; }
        real log1p(real a) { return 2; }
        real log_jacobian(real a) { return 3; }";
    let statements = "real lower = 4, multiplier = 5, profile = 6, gamma = 7;
        print(norm(0), log1p(0.0), log_jacobian(0), lower, multiplier, profile, gamma, fabs(-1) / 2);";
    assert_eq!(run(functions, statements), "12345670.5");
}

#[test]
fn print_and_reject_need_no_semicolon() {
    assert_eq!(run("", "print(1) if (0) reject(2) else print(3) print(4);"), "1 3 4");
    let program = Program::parse("model { print(1) }", "m.stan").unwrap();
    assert!(program.notes()[0].message().ends_with("`print` or `reject` without `;`"));
}
