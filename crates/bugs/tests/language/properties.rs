//! What holds for any text, and for any way of writing one model.

use mcmc_bugs::Program;
use mcmc_core::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_core::target::LaneTarget;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::compile;

/// Spaces part the tokens.
const RELATIONS: [&str; 9] = [
    "for ( i in 1 : N ) { y [ i ] ~ dnorm ( m [ i ] , tau ) }",
    "for ( i in 1 : N ) { m [ i ] <- a [ g [ i ] ] + b * ( x [ i ] - mean ( x [ ] ) ) }",
    "a [ 1 : 2 ] ~ dmnorm ( zero , R [ , ] )",
    "for ( j in 1 : 2 ) { zero [ j ] <- 0 }",
    "b ~ dt ( 0 , 1.0E-2 , 3 ) T ( 0 , )",
    "tau ~ dgamma ( 2 , .5 )",
    "logit ( p ) <- - b ^ 2",
    "r ~ dbin ( p , N )",
    "new ~ dpois ( exp ( a %*% R %*% a ) )",
];
const DATA: &str = "list(N = 3, y = c(1, NA, 2), x = c(0, 1, 3), g = c(1, 2, 2), r = 1,
    R = structure(c(2, 1, 1, 2), dim = c(2, 2)))";
const WORDS: &str = "model data var for in if { } ( ) [ ] , ; : ~ <- = + - * / ^ ! && == %*% # /* */ \
    T I C dnorm dcat dwish ddirch dmulti dinterval dsum cut sum inverse length rep log step é \" \
    y m a b R N g i j 0 1 2 -1 0.5 1e999 3000000000";
const SPACES: [&str; 7] = [" ", "\t", "\n", "\r\n", "\u{a0}", " # } ~ é\n", " /* { # */ "];

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn word() -> impl Strategy<Value = &'static str> {
    select(Vec::from_iter(WORDS.split(' ')))
}

fn model(relations: &[&str]) -> String {
    format!("model {{ {} }}", relations.join(" ; "))
}

/// The log density and its gradient where every coordinate is `x`.
fn density(text: &str, x: f64) -> (f64, Vec<f64>) {
    let model = compile(text, DATA).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let (point, mut slopes) =
        (vec![Lanes([x; LANES]); model.dim()], vec![Lanes::ZERO; model.dim()]);
    let value = model.evaluator(SimdLevel::detect()).gradient(&point, Mask::ALL, &mut slopes);
    (value.unwrap()[0], slopes.iter().map(|slope| slope[0]).collect())
}

/// An expression with no more parentheses than it needs.
#[derive(Clone, Debug)]
struct Written {
    text: String,
    value: f64,
    /// That of its outermost operator.
    precedence: u8,
}

impl Written {
    fn within(&self, least: u8) -> String {
        if self.precedence < least { format!("({})", self.text) } else { self.text.clone() }
    }
}

/// With their precedence in JAGS's manual, on a scale on which a sign has 6.
type Operator = (&'static str, u8, fn(f64, f64) -> f64);
const OPERATORS: [Operator; 9] = [
    ("||", 1, |a, b| f64::from(a != 0.0 || b != 0.0)),
    ("&&", 2, |a, b| f64::from(a != 0.0 && b != 0.0)),
    (">=", 3, |a, b| f64::from(a >= b)),
    ("!=", 3, |a, b| f64::from(a != b)),
    ("+", 4, |a, b| a + b),
    ("-", 4, |a, b| a - b),
    ("*", 5, |a, b| a * b),
    ("/", 5, |a, b| a / b),
    ("^", 7, libm::pow),
];

fn expression() -> impl Strategy<Value = Written> {
    let number = |x: u8| Written { text: x.to_string(), value: x.into(), precedence: 8 };
    (1..4_u8).prop_map(number).prop_recursive(4, 12, 2, |inner| {
        let negated = inner.clone().prop_map(|x| Written {
            text: format!("-{}", x.within(6)),
            value: -x.value,
            precedence: 6,
        });
        let joined = (inner.clone(), select(&OPERATORS[..]), inner);
        let joined = joined.prop_map(|(a, (symbol, precedence, apply), b)| {
            // Powers group from the right, and comparisons not at all.
            let left = a.within(precedence + u8::from(matches!(precedence, 3 | 7)));
            let right = b.within(precedence + u8::from(precedence != 7));
            let value = Some(apply(a.value, b.value)).filter(|x| x.abs() < 1e6);
            let value = value.filter(|_| !(a.value + b.value).is_nan()).unwrap_or(f64::NAN);
            Written { text: format!("{left} {symbol} {right}"), value, precedence }
        });
        prop_oneof![1 => negated, 4 => joined]
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn operators_bind_as_in_jags(
        written in expression().prop_filter("it has a value", |one| one.value.is_finite())
    ) {
        let text = format!("model {{ m ~ dnorm({}, 1)  r ~ dnorm(m, 1) }}", written.text);
        let found = density(&text, 0.0).1[0] - 1.0;
        prop_assert!((found - written.value).abs() < 1e-9 * (1.0 + found.abs()), "{found}");
    }

    #[test]
    fn neither_the_order_nor_the_layout_changes_the_density(
        relations in Just(RELATIONS.to_vec()).prop_shuffle(),
        spaces in prop::collection::vec(select(&SPACES[..]), 1..9),
    ) {
        let plain = model(&relations);
        let tokens = plain.split(' ').zip(spaces.iter().cycle());
        let text = String::from_iter(tokens.flat_map(|(token, space)| [token, space]));
        prop_assert!(Program::recognises(&text, "model.txt"));
        let rise = |text: &str| density(text, 0.7).0 - density(text, -0.2).0;
        prop_assert!((rise(&text) - rise(&model(&RELATIONS))).abs() < 1e-10);
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_is_parsed_or_refused_at_a_place(
        words in prop::collection::vec(prop_oneof![9 => word().prop_map(String::from), 1 => ".{1,3}"], 0..20)
    ) {
        let text = format!("model {{ {}", words.join(" "));
        Program::recognises(&text, "m");
        if let Err(error) = Program::parse(&text, "m.bug") {
            prop_assert!(error.to_string().starts_with("m.bug:"), "{error}");
        }
    }

    #[test]
    fn a_damaged_model_compiles_or_is_refused(
        edits in prop::collection::vec((any::<Index>(), prop::option::of(word())), 1..3)
    ) {
        let whole = model(&RELATIONS);
        let mut tokens = Vec::from_iter(whole.split(' '));
        for (place, word) in edits {
            *place.get_mut(&mut tokens) = word.unwrap_or_default();
        }
        if let Err(error) = compile(&tokens.join(" "), DATA) {
            prop_assert!(["m.bug:", "d.R:", "the model needs"].iter().any(|at| error.starts_with(at)), "{error}");
        }
    }
}
