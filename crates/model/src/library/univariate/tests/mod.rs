mod domains;
mod draws;
mod wiener;

use mcmc_graph::{Expr, Graph};

use super::{bounded, categorical, counts, glm, positive, trials, unbounded};
use crate::context::{Context, Halt};
use crate::library::reference::{
    CONTINUOUS, Case, DISCRETE, EXTREME, Inputs, assert_exact, call, cases, close, folded,
    recorded, values,
};
use crate::value::Value;

fn names() -> impl Iterator<Item = &'static str> {
    let families =
        [bounded::TABLE, counts::TABLE, positive::TABLE, trials::TABLE, unbounded::TABLE];
    families.into_iter().chain([categorical::TABLE, glm::TABLE]).flatten().map(|entry| entry.name)
}

fn all_cases() -> Vec<Case> {
    [CONTINUOUS, DISCRETE].into_iter().flat_map(cases).collect()
}

/// The cases whose arguments are all scalars, by function.
fn scalar_cases() -> Vec<Vec<Case>> {
    let mut groups: Vec<Vec<Case>> = Vec::new();
    for case in all_cases() {
        match groups.last_mut() {
            _ if case.arguments.iter().any(|x| x.as_scalar().is_none()) => {}
            Some(group) if group[0].name == case.name => group.push(case),
            _ => groups.push(vec![case]),
        }
    }
    groups
}

fn is_density(name: &str) -> bool {
    name.ends_with("_lpdf") || name.ends_with("_lpmf")
}

#[test]
fn every_density_and_tail_has_exact_values_and_gradients() {
    assert_exact(&all_cases(), names().filter(|name| !name.ends_with("_rng")));
}

#[test]
fn densities_keep_their_digits_at_huge_and_tiny_shapes() {
    assert_exact(&cases(EXTREME), std::iter::empty());
}

#[test]
fn far_tails_keep_their_digits() {
    for (name, arguments, exact) in [
        ("normal_lccdf", "[9, 0, 1]", -43.628149),
        ("normal_lccdf", "[40, 0, 1]", -804.608442),
        ("normal_lcdf", "[-50, 0, 1]", -1254.831361),
        ("binomial_logit_lpmf", "[1, 1, 1200]", 0.0),
        ("binomial_logit_lpmf", "[0, 1, 820]", -820.0),
    ] {
        assert!(close(folded(name, &values(arguments)).unwrap(), exact, 1e-8), "{name}{arguments}");
    }
    let success = values("[1, 25.0]");
    let (_, slope) =
        recorded("bernoulli_logit_lpmf", Context::default(), &success, Inputs::Reals).unwrap();
    assert!(close(slope[0], 1.3888e-11, 1e-5));
}

#[test]
fn a_probit_written_with_phi_keeps_its_tails() {
    Graph::new().record(|| {
        let (x, mut context) = (Expr::input(0), Context::default());
        let chance = call("Phi", &mut context, &[x.into()]).unwrap();
        for (outcome, expected) in [(1, x.log_phi()), (0, (-x).log_phi())] {
            let found =
                call("bernoulli_lpmf", &mut context, &[Value::int(outcome), chance.clone()]);
            assert_eq!(found, Ok(expected.into()));
        }
        assert_eq!(context.conditions, []);
    });
}

#[test]
fn containers_add_up_their_rows() {
    for group in scalar_cases().iter().filter(|group| !group[0].name.ends_with("_cdf")) {
        let (name, first) = (group[0].name, &group[0]);
        let column =
            |place: usize| Value::array(group.iter().map(|case| case.arguments[place].clone()));
        let columns: Vec<Value> = (0..first.arguments.len()).map(column).collect();
        let total: f64 = group.iter().map(|case| case.value).sum();
        assert!(close(folded(name, &columns).unwrap(), total, 1e-9), "{name}");

        for place in 0..columns.len() {
            let repeated = |count| {
                let mut arguments = first.arguments.clone();
                arguments[place] = Value::vector(vec![arguments[place].scalar(); count]);
                folded(name, &arguments).unwrap()
            };
            assert!(close(repeated(3), 3.0 * first.value, 1e-9), "{name}");
            assert_eq!(repeated(0), 0.0, "{name}");
        }
    }
    let halves = values("[[0.0, 0.0], 0, 1]");
    assert!(close(folded("normal_cdf", &halves).unwrap(), 0.25, 1e-15));
}

#[test]
fn a_sampling_statement_drops_constants_and_nothing_else() {
    let unnormalised = || Context { unnormalised: true, ..Context::default() };
    for case in all_cases().iter().filter(|case| is_density(case.name) && case.value.is_finite()) {
        let constant = call(case.name, &mut unnormalised(), &case.arguments).unwrap();
        assert!(constant.scalar().is(0.0), "{}", case.describe());
        for place in 0..case.arguments.len() {
            let slopes =
                |context| recorded(case.name, context, &case.arguments, Inputs::Only(place));
            let (dropped, kept) =
                (slopes(unnormalised()).unwrap().1, slopes(Context::default()).unwrap().1);
            assert_eq!(dropped, kept, "{}", case.describe());
        }
    }
    let impossible = values("[0, 0.0, 1.0]");
    let on_data = call("lognormal_lpdf", &mut unnormalised(), &impossible).unwrap();
    assert!(on_data.scalar().is(0.0));
    let (value, _) =
        recorded("lognormal_lpdf", unnormalised(), &impossible, Inputs::Reals).unwrap();
    assert_eq!(value, f64::NEG_INFINITY);
}

#[test]
fn mistakes_are_named() {
    let sizes = |text: &str| Err(Halt::Invalid(text.into()));
    let range = |text: &str| Err(Halt::Reject(text.into()));
    for (name, arguments, expected) in [
        (
            "normal_lpdf",
            "[[1.0, 2.0], [0.0], 1]",
            sizes("the outcome has size 2, but mu has size 1"),
        ),
        (
            "poisson_log_glm_lpmf",
            r#"[1, {"row": [1.0, 2.0]}, 0, [1.0]]"#,
            sizes("a row of x has size 2, but beta has size 1"),
        ),
        ("normal_lpdf", "[1, 0, -1]", range("sigma is -1, but must be positive and finite")),
        (
            "bernoulli_lpmf",
            "[[1, 2], 0.5]",
            range("element 2 of the outcome is 2, but must be 0 or 1"),
        ),
        (
            "binomial_lpmf",
            "[4, 3, 0.5]",
            range("the outcome is 4, but must be at most N; N is 3, theta is 0.5"),
        ),
        (
            "categorical_lpmf",
            "[0, [0.5, 0.5]]",
            range("the outcome is 0, but must be between 1 and 2"),
        ),
    ] {
        assert_eq!(folded(name, &values(arguments)), expected);
    }
}
