use mcmc_graph::Expr;

use super::{Addend, Factors, Origin, Role};
use crate::context::{Context, Halt};
use crate::library::find;
use crate::library::reference::{CONTINUOUS, Case, DISCRETE, EXTREME, cases, holds_ints};
use crate::span::Span;
use crate::value::Value;

/// The factors of `outcome ~ family(...)`, in which only the reals of one argument vary, and those.
fn statement(case: &Case, varying: usize) -> (Factors, Vec<f64>) {
    let (mut point, origin) = (Vec::new(), Origin { data: true, parameters: false });
    let factors = Factors::record(|| {
        let mut arguments = case.arguments.clone();
        arguments[varying] = arguments[varying].map(&mut |x| {
            point.push(x.as_constant().unwrap());
            Expr::input(point.len() - 1)
        });
        let ledger = Some(Box::default());
        let mut context =
            Context { ledger, unnormalised: true, is_term: true, ..Context::default() };
        let call =
            context.call_noted(find(case.name).unwrap(), &arguments, origin, Span::default());
        let ledger = context.ledger.as_mut().unwrap();
        ledger.add(Value::scalar(&call?), Expr::ONE, Addend::Term, origin, Span::default());
        Ok::<_, Halt>((context, point.len()))
    });
    (factors.unwrap_or_else(|halt| panic!("{}: {halt:?}", case.describe())), point)
}

#[test]
fn every_density_gets_its_exact_constants_back() {
    let all = [CONTINUOUS, DISCRETE, EXTREME].into_iter().flat_map(cases);
    let is_density = |case: &Case| case.name.ends_with("_lpdf") || case.name.ends_with("_lpmf");
    let mut with_dropped = 0;
    for case in all.filter(|case| is_density(case) && case.value.is_finite()) {
        for varying in (1..case.arguments.len()).filter(|&at| !holds_ints(&case.arguments[at])) {
            let (mut factors, point) = statement(&case, varying);
            let rows = factors.pointwise().unwrap().at(&point);
            let whole = factors.log_density(&[Role::Likelihood]).at(&point)[0];
            // The dropped constant may cancel most of the rest.
            let tolerance = 1e-10 * case.value.abs() + 1e-14 * factors.dropped().abs().max(1.0);
            for found in [whole, rows.iter().sum()] {
                let exact = case.value;
                assert!(
                    (found - exact).abs() <= tolerance,
                    "{}: {found}, not {exact}",
                    case.describe()
                );
            }
            let is_joint =
                ["multi", "dirichlet", "wishart", "lkj"].iter().any(|x| case.name.contains(x));
            let outcomes = if is_joint { 1 } else { case.arguments[0].count() };
            assert!(rows.len() >= outcomes, "{}", case.describe());
            with_dropped += usize::from(factors.dropped() != 0.0);
        }
    }
    assert!(with_dropped > 100, "{with_dropped}");
}
