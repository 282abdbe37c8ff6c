//! Functions that are not primitives of the graph. They run one lane at a time.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10, PI};

use mcmc_graph::{Expr, Special};
use mcmc_numerics::special::{self, Dual, HALF_LN_TAU};

use super::formulas::{branch, trunc};
use super::noncentral;

/// Each entry is `name(arguments) -> result = function of numbers, [derivative in each argument];`.
macro_rules! with_derivatives {
    ($($(#[$doc:meta])* $name:ident($($x:ident),+) $(-> $result:ident)? = $value:expr, $slopes:expr;)*) => {$(
        $(#[$doc])*
        #[doc = concat!("`", stringify!($name), "` as a node of the graph.")]
        pub fn $name($($x: Expr),+) -> Expr {
            static FUNCTION: Special = Special {
                value: |arguments| {
                    let [$($x),+] = fixed(arguments);
                    $value($($x),+)
                },
                #[allow(unused_variables)]
                partial: |arguments, result, place| {
                    let [$($x),+] = fixed(arguments);
                    $(let $result = result;)?
                    $slopes[place]
                },
            };
            Expr::special(&FUNCTION, &[$($x),+])
        }
    )*};
}

/// The [`Special`] for a function of a slice of dual numbers. It has first derivatives only.
macro_rules! differentiated {
    ($function:expr) => {{
        static SLOPE: Special = Special {
            value: |arguments| slope($function, arguments),
            partial: |_, _, _| Expr::NAN,
        };
        static VALUE: Special = Special {
            value: |arguments| evaluate($function, arguments, usize::MAX).value,
            partial: |arguments, _, place| {
                Expr::special(&SLOPE, &[&[Expr::constant(place as f64)], arguments].concat())
            },
        };
        &VALUE
    }};
}

/// Each entry is `name(arguments) = expression in dual numbers;`.
macro_rules! with_duals {
    ($($(#[$doc:meta])* $name:ident($($x:ident),+) = $value:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name($($x: Expr),+) -> Expr {
            fn function(arguments: &[Dual]) -> Dual {
                let [$($x),+] = fixed(arguments);
                $value
            }
            Expr::special(differentiated!(function), &[$($x),+])
        }
    )*};
}

fn fixed<T: Copy, const N: usize>(arguments: &[T]) -> [T; N] {
    std::array::from_fn(|place| arguments[place])
}

/// The value, with the derivative in the argument at `place` if there is one.
fn evaluate(function: fn(&[Dual]) -> Dual, arguments: &[f64], place: usize) -> Dual {
    let dual = |(at, &x)| if at == place { Dual::variable(x) } else { Dual::constant(x) };
    function(&arguments.iter().enumerate().map(dual).collect::<Vec<_>>())
}

/// The first argument says in which of the others to differentiate.
fn slope(function: fn(&[Dual]) -> Dual, arguments: &[f64]) -> f64 {
    evaluate(function, &arguments[1..], arguments[0] as usize).slope
}

with_derivatives! {
    round(x) = f64::round, [Expr::ZERO];
    fmod(x, y) = libm::fmod, [Expr::ONE, -trunc(x / y)];
    cbrt(x) -> y = libm::cbrt, [y.square().recip() / 3.0];
    hypot(x, y) -> r = libm::hypot, [x / r, y / r];
    ldexp(x, n) = |x, n| libm::ldexp(x, n as i32), [exp2(n), Expr::ZERO];
    exp2(x) -> y = libm::exp2, [LN_2 * y];
    log2(x) = libm::log2, [x.recip() / LN_2];
    log10(x) = libm::log10, [x.recip() / LN_10];
    lambert_w0(x) -> w = special::lambert_w0, [(-w).exp() / (1.0 + w)];
    lambert_wm1(x) -> w = special::lambert_wm1, [w / (x * (1.0 + w))];

    sin(x) = libm::sin, [cos(x)];
    cos(x) = libm::cos, [-sin(x)];
    tan(x) -> y = libm::tan, [1.0 + y.square()];
    asin(x) = libm::asin, [((1.0 - x) * (1.0 + x)).sqrt().recip()];
    acos(x) = libm::acos, [-((1.0 - x) * (1.0 + x)).sqrt().recip()];
    atan(x) = libm::atan, [(1.0 + x.square()).recip()];
    atan2(y, x) = libm::atan2, [x, -y].map(|side| side / (x.square() + y.square()));
    sinh(x) = libm::sinh, [cosh(x)];
    cosh(x) = libm::cosh, [sinh(x)];
    asinh(x) = libm::asinh, [(1.0 + x.square()).sqrt().recip()];
    acosh(x) = libm::acosh, [((x - 1.0) * (x + 1.0)).sqrt().recip()];
    atanh(x) = libm::atanh, [((1.0 - x) * (1.0 + x)).recip()];

    erf(x) = libm::erf, [FRAC_2_SQRT_PI * (-x.square()).exp()];
    erfc(x) = libm::erfc, [-FRAC_2_SQRT_PI * (-x.square()).exp()];
    inv_phi(p) -> x = special::inv_phi, [(0.5 * x.square() + HALF_LN_TAU).exp()];
    inv_log_phi(log_p) -> x = special::inv_log_phi, [x.log_phi_slope().recip()];

    tgamma(x) -> y = libm::tgamma, [y * x.digamma()];
    bessel_j(v, x) = |v, x| libm::jn(v as i32, x),
        [Expr::ZERO, 0.5 * (bessel_j(v - 1.0, x) - bessel_j(v + 1.0, x))];
    bessel_y(v, x) = |v, x| libm::yn(v as i32, x),
        [Expr::ZERO, 0.5 * (bessel_y(v - 1.0, x) - bessel_y(v + 1.0, x))];
    bessel_i(v, x) = special::bessel_i,
        [Expr::ZERO, 0.5 * (bessel_i(v - 1.0, x) + bessel_i(v + 1.0, x))];
    bessel_k(v, x) = special::bessel_k,
        [Expr::ZERO, -0.5 * (bessel_k(v - 1.0, x) + bessel_k(v + 1.0, x))];
}

with_duals! {
    trigamma(x) = x.chain(special::trigamma(x.value), special::tetragamma(x.value));
    rising_factorial(x, n) = special::rising_factorial(x, n);
    falling_factorial(x, n) = special::falling_factorial(x, n);
    /// The sum of log Γ(x - j/2) over j below `count`.
    lgamma_sum(count, x) =
        (0..count.value as u32).fold(Dual::constant(0.0), |sum, j| sum + (x - 0.5 * f64::from(j)).lgamma());
    log_gamma_p(a, x) = special::gamma_tails(a, x).lower;
    log_gamma_q(a, x) = special::gamma_tails(a, x).upper;
    /// log Iₓ(a, b) for the x with these log-odds.
    log_inc_beta(a, b, log_odds) = special::beta_tails(a, b, log_odds).lower;
    inv_inc_beta(a, b, p) = special::inv_inc_beta(a, b, p);
    owens_t(h, a) = special::owens_t(h, a);
    /// log Iᵥ(x) - x
    log_bessel_i_scaled(v, x) = special::log_bessel_i_scaled(v, x);
    hypergeometric_2f1(a, b, c, z) = special::hypergeometric_2f1(a, b, c, z);

    student_t_lcdf(t, nu) = special::student_t_lcdf(t, nu);
    student_t_quantile(p, nu) = special::student_t_quantile(p, nu);
    skew_normal_lcdf(z, alpha) = special::skew_normal_lcdf(z, alpha);
    von_mises_log_arc(from, to, kappa) = special::von_mises_log_arc(from, to, kappa);
    beta_binomial_lcdf(n, trials, a, b) = special::beta_binomial_lcdf(n.value, trials.value, a, b);
    beta_neg_binomial_lcdf(n, r, a, b) = special::beta_neg_binomial_tails(n.value, r, a, b).lower;
    beta_neg_binomial_lccdf(n, r, a, b) = special::beta_neg_binomial_tails(n.value, r, a, b).upper;

    /// The log density of the noncentral chi-squared distribution.
    noncentral_chi_square_lpdf(x, k, delta) = noncentral::chi_square_density(x, k, delta);
    /// The logarithm of its lower tail, or with `upper` of the other.
    noncentral_chi_square_tail(x, k, delta, upper) =
        noncentral::chi_square_tail(x, k, delta, upper.value != 0.0);
    /// The log density of the noncentral t distribution.
    noncentral_t_lpdf(t, k, delta) = noncentral::t_density(t, k, delta);
    /// The logarithm of its lower tail.
    noncentral_t_lcdf(t, k, delta) = noncentral::t_lower_tail(t, k, delta);
    /// The logarithm of the sum of C(a, x) C(b, drawn - x) ψˣ over x from `first` to `last`.
    log_urn_weights(first, last, a, b, drawn, log_psi) =
        noncentral::urn_weights([first, last, a, b, drawn].map(|n| n.value), log_psi);
}

/// The logarithm of the multivariate gamma function.
pub fn lmgamma(dimension: Expr, x: Expr) -> Expr {
    let sum = branch(dimension.equals(1.0), || x.lgamma(), || lgamma_sum(dimension, x));
    sum + dimension * (dimension - 1.0) * (0.25 * libm::log(PI))
}

/// The generalised hypergeometric series.
pub fn hypergeometric(upper: &[Expr], lower: &[Expr], z: Expr) -> Expr {
    fn function(arguments: &[Dual]) -> Dual {
        let (upper, lower) = arguments[2..].split_at(arguments[0].value as usize);
        special::hypergeometric_pfq(upper, lower, arguments[1])
    }
    let count = Expr::constant(upper.len() as f64);
    Expr::special(differentiated!(function), &[&[count, z], upper, lower].concat())
}
