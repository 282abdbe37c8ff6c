//! A full conditional as a few functions of its unknowns, each with a coefficient that sums over
//! the data. The functions name the distribution; the coefficients are its natural parameters.

use mcmc_graph::Expr;
use rustc_hash::FxHashMap;

use super::form::{Forms, Monomial};
use super::intervals::Intervals;
use super::network::{Cone, Network};
use super::products::{Factor, Power, Product};

/// Long sums are added up in runs, so that few values wait in memory for their turn.
const RUN: usize = 32;

/// One function of the unknowns, times its coefficient.
pub struct Part {
    /// An expression in the current state.
    pub coefficient: Expr,
    pub factors: Vec<LiveFactor>,
}

#[derive(Clone, Copy, Debug)]
pub struct LiveFactor {
    pub base: Expr,
    /// Whether the base's value in the current state is subtracted from it.
    pub is_change: bool,
    /// Twice the exponent.
    pub halves: i32,
}

impl Part {
    /// Whether the function is zero in the current state.
    pub fn has_change(&self) -> bool {
        self.factors.iter().any(|factor| factor.is_change)
    }

    /// The base and twice the exponent, if the function is one plain power.
    pub fn as_power(&self) -> Option<(Expr, i32)> {
        match self.factors[..] {
            [LiveFactor { base, is_change: false, halves }] => Some((base, halves)),
            _ => None,
        }
    }
}

/// Each term of the cone as a part of its own.
pub fn unseparated(network: &Network, cone: &Cone) -> Vec<Part> {
    let parts = network.terms_of(cone).map(|term| Part {
        coefficient: term.weight * term.guard,
        factors: vec![LiveFactor { base: term.body, is_change: false, halves: 2 }],
    });
    parts.collect()
}

/// The terms of the cone up to a constant, as parts with distinct functions. Sums of up to
/// `widest` numbers are multiplied out.
pub fn separate(
    network: &Network,
    cone: &Cone,
    intervals: &mut Intervals,
    widest: usize,
) -> Vec<Part> {
    let mut forms = Forms::new(cone, intervals, widest);
    let mut entries: Vec<(Expr, Monomial)> = Vec::new();
    for term in network.terms_of(cone) {
        for &monomial in forms.of(term.body).iter().flat_map(|form| &form.monomials) {
            // A change on its own differs from its value by a constant.
            let live = match forms.products.powers(monomial.live) {
                &[(Factor::Change(product), 2)] => product,
                _ => monomial.live,
            };
            entries.push((
                term.guard,
                Monomial { number: term.weight * monomial.number, live, ..monomial },
            ));
        }
    }
    entries.sort_by_key(|(_, monomial)| monomial.live);
    let parts = entries.chunk_by(|a, b| a.1.live == b.1.live).map(|alike| {
        let factor = |&(factor, halves): &Power| match factor {
            Factor::Value(base) => LiveFactor { base, is_change: false, halves },
            Factor::Change(of) => {
                LiveFactor { base: forms.products.expr(of), is_change: true, halves }
            }
        };
        let factors = forms.products.powers(alike[0].1.live).iter().map(factor).collect();
        Part { factors, coefficient: coefficient(&mut forms, alike) }
    });
    parts.filter(|part| !part.coefficient.is(0.0)).collect()
}

/// The guarded sum of the monomials' fixed parts. Factors that many share, such as a precision,
/// are taken out of the sum over rows.
fn coefficient(forms: &mut Forms<'_>, entries: &[(Expr, Monomial)]) -> Expr {
    let products = &mut forms.products;
    let mut counts: FxHashMap<Power, usize> = FxHashMap::default();
    for &power in entries.iter().flat_map(|(_, monomial)| products.powers(monomial.fixed)) {
        *counts.entry(power).or_default() += 1;
    }
    let is_common = |power: &Power| counts[power] > 1 && 8 * counts[power] >= entries.len();
    let rows = entries.iter().map(|&(guard, Monomial { number, fixed, .. })| {
        let (common, own) = products.powers(fixed).iter().copied().partition(is_common);
        (products.of(common), Row { number, guard, own: products.of(own) })
    });
    let mut rows: Vec<(Product, Row)> = rows.collect();
    rows.sort_by_key(|&(common, _)| common);

    let sums = rows.chunk_by(|a, b| a.0 == b.0).map(|rows| {
        let sum = Expr::sum(rows.chunks(RUN).map(|run| add_up(forms, run)));
        sum.mul_or_zero(forms.products.expr(rows[0].0))
    });
    Expr::sum(sums)
}

struct Row {
    number: f64,
    guard: Expr,
    own: Product,
}

fn add_up(forms: &mut Forms<'_>, run: &[(Product, Row)]) -> Expr {
    // With one number for all rows, each row is a single multiply-add.
    let first = run[0].1.number;
    let is_uniform = run.iter().all(|(_, row)| row.number == first);
    let pairs = run.iter().map(|&(_, Row { number, guard, own })| {
        let own = forms.products.expr(own);
        if is_uniform && (guard.is_constant() || forms.intervals.of(own).is_finite()) {
            (guard, own)
        } else {
            (if is_uniform { Expr::ONE } else { number.into() }, guard.mul_or_zero(own))
        }
    });
    Expr::dot(pairs) * if is_uniform { first } else { 1.0 }
}
