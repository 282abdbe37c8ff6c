use crate::context::{Context, Halt};
use crate::library::reference::{
    Inputs, SCALAR, assert_exact, call, cases, folded, recorded, values,
};

fn shown(name: &str, arguments: &str) -> Result<String, Halt> {
    call(name, &mut Context::default(), &values(arguments)).map(|value| value.to_string())
}

#[test]
fn every_function_has_exact_values_and_gradients() {
    assert_exact(&cases(SCALAR), super::TABLE.iter().map(|entry| entry.name));
}

#[test]
fn containers_pair_element_by_element() {
    assert_eq!(shown("pow", "[[2.0, 3.0], 2]").unwrap(), "[4,9]");
    assert_eq!(shown("pow", "[2, [1, 3]]").unwrap(), "[2,8]");
    assert_eq!(shown("ldexp", "[[1.0, 3.0], [2, 1]]").unwrap(), "[4,6]");
    let matrix_and_ints = r#"[{"columns": [[1.0, 1.0], [1.0, 1.0]]}, {"array": [[1, 2], [3, 4]]}]"#;
    assert_eq!(shown("ldexp", matrix_and_ints).unwrap(), "[[2,4],[8,16]]");
    assert_eq!(shown("fma", "[[1.0, 2.0], 3, [0.5, 0.25]]").unwrap(), "[3.5,6.25]");
    assert!(matches!(shown("hypot", "[[1.0, 2.0], [1.0]]"), Err(Halt::Invalid(_))));
    assert!(matches!(shown("ldexp", "[[1.0, 2.0], [1]]"), Err(Halt::Invalid(_))));
    assert!(matches!(shown("log_mix", "[[0.5, 0.5], [1.0]]"), Err(Halt::Invalid(_))));
}

#[test]
fn whole_results_are_ints_or_refused() {
    let result = |name, arguments| call(name, &mut Context::default(), &values(arguments));
    assert_eq!(result("abs", "[[-1, 2]]").unwrap(), values("[[1, 2]]")[0]);
    assert_eq!(result("choose", "[[5, 6], 2]").unwrap(), values("[[10, 15]]")[0]);
    assert_eq!(result("to_int", r#"[{"array": [1.5, -0.5]}]"#).unwrap(), values("[[1, 0]]")[0]);
    for (name, arguments) in [
        ("choose", "[34, 17]"),
        ("choose", "[-1, 1]"),
        ("to_int", "[3e9]"),
        ("to_int", r#"["NaN"]"#),
    ] {
        assert!(matches!(result(name, arguments), Err(Halt::Reject(_))), "{name}{arguments}");
    }
}

#[test]
fn arguments_outside_the_domain_give_no_number() {
    for (name, arguments) in [
        ("lbeta", "[-0.5, 2.0]"),
        ("lchoose", "[0.5, 3.0]"),
        ("log_rising_factorial", "[-0.5, 2.0]"),
        ("log_diff_exp", "[1.0, 2.0]"),
        ("log1m_exp", "[0.5]"),
        ("log_mix", "[1.5, 0.0, 0.0]"),
        ("log_mix", "[[1.5, 0.5], [0.0, 0.0]]"),
        ("inv_Phi", "[1.5]"),
        ("std_normal_log_qf", "[0.5]"),
        ("gamma_p", "[-1.0, 2.0]"),
        ("inc_beta", "[1.0, 2.0, 1.5]"),
        ("lambert_w0", "[-0.5]"),
        ("lambert_wm1", "[0.5]"),
    ] {
        let arguments = values(arguments);
        assert!(!folded(name, &arguments).is_ok_and(|x| !x.is_nan()), "{name}");
        let (value, _) = recorded(name, Context::default(), &arguments, Inputs::Reals).unwrap();
        assert!(value.is_nan(), "{name} on lanes");
    }
}
