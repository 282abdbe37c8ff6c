//! Properties of programs that are made at random.

use mcmc_stan::Program;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::harness::{
    POINTS, compile, density, is_close, model_of_x, outputs, seeded, try_compile,
};

fn real() -> BoxedStrategy<String> {
    let leaf = select(&["x", "x", "s", "v[1]", "v[2]", "v[1 + (x > 0)]", "n", "0.5", "2.0"][..]);
    leaf.prop_map(String::from)
        .prop_recursive(2, 6, 3, |inner| {
            prop_oneof![
                (inner.clone(), select(&["+", "-"][..]), inner.clone())
                    .prop_map(|(a, op, b)| format!("({a} {op} {b})")),
                inner.clone().prop_map(|a| format!("x * {a}")),
                [inner.clone(), inner.clone(), inner]
                    .prop_map(|[c, a, b]| format!("({c} > 0.6 ? {a} : {b})")),
            ]
        })
        .boxed()
}

fn condition() -> BoxedStrategy<String> {
    let simple = || (real(), -2..3).prop_map(|(a, b)| format!("{a} < {b} + 0.1")).boxed();
    let joined = (simple(), select(&["&&", "||"][..]), simple())
        .prop_map(|(a, op, b)| format!("{a} {op} {b}"));
    prop_oneof![3 => simple(), 1 => joined].boxed()
}

/// Statements for the inside of a loop, with `@` in place of each name that they declare.
fn statements() -> BoxedStrategy<String> {
    let target = select(&["s =", "s +=", "v[1] =", "v[2] -=", "v[1 + (s > 1.1)] +=", "v +="][..]);
    let leaf = prop_oneof![
        8 => (target, real()).prop_map(|(target, value)| format!("{target} {value};")),
        1 => Just("n += 1;".to_owned()),
        3 => (condition(), select(&["break", "continue", "return s + v[1]"][..]))
            .prop_map(|(test, exit)| format!("if ({test}) {exit};")),
    ];
    let nested = leaf.prop_recursive(3, 12, 3, |inner| {
        let block = prop::collection::vec(inner, 1..4).prop_map(|all| all.concat()).boxed();
        prop_oneof![
            (condition(), block.clone(), block.clone())
                .prop_map(|(c, a, b)| format!("if ({c}) {{ {a} }} else {{ {b} }}")),
            block.clone().prop_map(|body| format!("for (@ in 1:2) {{ {body} }}")),
            block.clone().prop_map(|body| format!("for (@ in (x > 1):(x > -1) + 1) {{ {body} }}")),
            (condition(), block)
                .prop_map(|(c, body)| format!("while (n < 3 && ({c})) {{ n += 1; {body} }}")),
        ]
    });
    prop::collection::vec(nested, 1..4).prop_map(|all| all.concat()).boxed()
}

const SAMPLE: &str = "functions { real f_lpdf ( real y , array [ ] real a ) { for ( b in a ) { if ( b > y ) return b ; } return 0 ; } }
    transformed data { int N = 2 ; array [ N ] real a = { 1 , 2 } ; tuple ( int , vector [ N ] ) t = ( 1 , [ 1 , 2 ] ' ) ; }
    parameters { vector < lower = 0 , upper = N > [ N ] v ; cov_matrix [ N ] S ; }
    transformed parameters { matrix [ N , N ] m = S * S ; m [ 1 , : ] .*= v ' ; }
    model { v [ t . 1 ] ~ f ( a ) ; v ~ normal ( m [ , 1 ] , 1 ) T [ 0 , N ] ; target += N > 1 ? sum ( v [ 1 : N ] ) : - 1 ; }
    generated quantities { real y = normal_rng ( v [ 2 ] ^ 2 , 1 ) ; ( y , y ) = ( 1 , y ) ; }";

proptest! {
    #![proptest_config(seeded(150))]

    /// Eight lanes under masks must agree with eight plain runs on constants.
    #[test]
    fn lanes_agree_with_one_run_for_each_point(body in statements()) {
        let named: String = body.split_inclusive('@').enumerate().map(|(i, part)| part.replace('@', &format!("i{i}"))).collect();
        let function = format!("real f(real x) {{
            real s = x; vector[2] v = [1, -x]'; int n = 0;
            for (i in 1:2) {{ {named} }}
            return s + 2 * v[1] + 3 * v[2] + n;
        }}");
        let step = 1e-6;
        let calls = POINTS.map(|x| format!("f({x}), (f({x} + {step}) - f({x} - {step})) / (2 * {step})")).join(", ");
        let plain = outputs(&compile(&format!("functions {{ {function} }} generated quantities {{ row_vector[16] y = [{calls}]; }}"))).unwrap();
        let (values, slopes) = density(&compile(&model_of_x(&function, "target += f(x);")), POINTS).unwrap();
        for lane in 0..POINTS.len() {
            let (value, slope) = (plain[2 * lane][0], plain[2 * lane + 1][0]);
            prop_assert!(is_close(values[lane], value), "{function}\nlane {lane}: {} != {value}", values[lane]);
            let scale = 1.0 + value.abs() + slope.abs();
            prop_assert!((slopes[lane] - slope).abs() < 1e-6 * scale, "{function}\nlane {lane}: {} != {slope}", slopes[lane]);
        }
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    /// Whatever the checker lets through, the interpreter must run or refuse without a panic.
    #[test]
    fn a_damaged_model_runs_or_is_refused_at_a_place(edits in prop::collection::vec(any::<(Index, Index, u8)>(), 0..3)) {
        let sample = SAMPLE.replace(" . 1", ".1");
        let mut tokens: Vec<&str> = sample.split_whitespace().collect();
        for (at, from, kind) in &edits {
            let (at, from) = (at.index(tokens.len()), from.index(tokens.len()));
            let is_word = |token: &str| token.starts_with(char::is_alphanumeric);
            let alike = tokens[from..].iter().find(|token| is_word(token) == is_word(tokens[at]) && token.len() == tokens[at].len());
            match (kind % 4, alike.copied()) {
                (0, _) => drop(tokens.remove(at)),
                (1, _) | (_, None) => tokens.insert(at, tokens[from]),
                (_, Some(alike)) => tokens[at] = alike,
            }
        }
        match try_compile(&tokens.join(" ")) {
            Ok(model) => drop(outputs(&model)),
            Err(error) => prop_assert!(!edits.is_empty() && error.starts_with("m.stan:1:"), "{error}"),
        }
    }

    #[test]
    fn any_text_is_accepted_or_refused_at_a_place(text in r##"(model \{|[ -~]|[ -~]|\r|\n|/\*|"|#include |1e|\.|é|\u{feff}){0,20}"##) {
        if let Err(error) = Program::parse(&text, "m.stan") {
            prop_assert!(error.to_string().starts_with("m.stan:"));
        }
    }
}
