//! Verdicts, warnings, the table and the JSON.

use mcmc_diag::{Column, Criteria, InMemory, Role, Setting};
use mcmc_report::{Assessment, RunFacts, Verdict, View};
use ndarray::{Array2, Axis, s};

use crate::{assess, noise, source};

fn codes(assessment: &Assessment) -> Vec<&str> {
    assessment.warnings().iter().map(|warning| warning.code.as_str()).collect()
}

fn constant(value: f64) -> Array2<f64> {
    Array2::from_elem((4, 1000), value)
}

#[test]
fn constants_and_coins_leave_a_healthy_run_clean() {
    let coin = noise(4, 1000).mapv(|x| f64::from(x > 0.0));
    let run = assess(&source(&[("mu", noise(4, 1000)), ("R[1,1]", constant(1.0)), ("z", coin)]));
    assert_eq!(run.verdict(), Verdict::Converged);
    assert!(run.verdict_line().starts_with("Converged: parameters have R-hat at most 1.00"));

    let json = serde_json::to_value(&run).unwrap();
    assert_eq!(json["divergences"], 0);
    assert_eq!(json["warnings"], serde_json::json!([]));
    assert!(json["variables"][0]["ess_tail"].is_f64() && json["variables"][1]["rhat"].is_null());
    assert!(json["variables"][0].get("rhat_nested").is_none());
}

#[test]
fn chains_that_never_move_do_not_converge() {
    let apart = Array2::from_shape_fn((4, 1000), |(chain, _)| chain as f64);
    for draws in [apart, constant(0.3)] {
        let run = assess(&source(&[("x", draws)]));
        assert_eq!((run.verdict(), codes(&run)), (Verdict::NotConverged, vec!["frozen_chains"]));
    }
    let at_zero = assess(&source(&[("x", constant(0.0)), ("accept_stat__", constant(0.0))]));
    assert_eq!(at_zero.verdict(), Verdict::NotConverged);
    assert_eq!(assess(&source(&[("label", constant(2.0))])).verdict(), Verdict::Converged);
}

#[test]
fn the_chain_that_disagrees_is_named_even_if_the_variable_is_not_shown() {
    let mut shifted = noise(4, 1000);
    shifted.row_mut(2).mapv_inplace(|x| x + 5.0);
    let draws = source(&[("a", noise(4, 1000)), ("b", shifted)]).with_chain_ids(vec![5, 6, 7, 8]);
    let run =
        Assessment::with_view(&draws, &RunFacts::default(), &View::default().variables(["a"]))
            .unwrap();
    assert_eq!((run.verdict(), codes(&run)), (Verdict::NotConverged, vec!["chains_disagree"]));
    assert!(run.warnings()[0].message.contains("In b, the rest differ from chain 7."));
    assert_eq!(run.summaries().count(), 1);
}

#[test]
fn each_sampler_statistic_has_its_warning() {
    let mut walk = noise(4, 1000);
    walk.accumulate_axis_inplace(Axis(1), |previous, x| *x += previous);
    let mut divergent = constant(0.0);
    divergent.slice_mut(s![1, ..3]).fill(1.0);
    let cases = [
        ("divergent__", divergent, constant(0.0), "divergences", "3 of 4,000 transitions"),
        ("treedepth__", constant(10.0), constant(9.0), "max_tree_depth", "(100%)"),
        ("energy__", walk.clone(), noise(4, 1000), "low_ebfmi", "every chain"),
        ("accept_stat__", constant(0.01), constant(0.23), "low_acceptance", "0.010"),
        ("lp__", walk, noise(4, 1000), "unreliable_derived", "lp__ (R-hat"),
        ("y", noise(4, 1000).mapv(f64::sqrt), noise(4, 1000), "not_finite", "draws of y"),
    ];
    for (name, bad, good, code, words) in cases {
        let run = assess(&source(&[("x", noise(4, 1000)), (name, bad)]));
        assert_eq!((run.verdict(), codes(&run)), (Verdict::Doubtful, vec![code]));
        assert!(run.warnings()[0].message.contains(words), "{}", run.warnings()[0]);
        assert!(assess(&source(&[("x", noise(4, 1000)), (name, good)])).warnings().is_empty());
    }
}

#[test]
fn totals_count_the_transitions_that_thinning_dropped() {
    let draws = source(&[("x", noise(4, 1000)), ("divergent__", constant(0.0))]);
    let settings = RunFacts::default()
        .totals("divergent__", [(5000, 0.0), (5000, 2.0), (5000, 1.0), (5000, 4.0)])
        .notice("restarted_chains", "Chain 3 was restarted.");
    let run = Assessment::new(&draws, &settings).unwrap();
    assert_eq!((run.divergences(), codes(&run)), (7, vec!["divergences", "restarted_chains"]));
    let expected = "7 of 20,000 transitions (0.035%) diverged, in chains 2 to 4.";
    assert!(run.warnings()[0].message.starts_with(expected));
}

#[test]
fn divergences_name_their_tail_and_only_a_remedy_that_can_work() {
    let scale = noise(4, 1000);
    let advice = |acceptance: f64, settings: RunFacts| {
        let draws = source(&[
            ("scale", scale.clone()),
            ("divergent__", scale.mapv(|x| f64::from(x < -2.0))),
            ("accept_stat__", constant(acceptance)),
        ]);
        let warning = Assessment::new(&draws, &settings).unwrap().warnings()[0].clone();
        let message = &warning.message;
        assert!(message.contains("where scale is low"), "{message}");
        assert_eq!(
            message.contains("target acceptance"),
            warning.settings == [Setting::TargetAccept]
        );
        warning.settings
    };
    assert_eq!(advice(0.8, RunFacts::default()), [Setting::TargetAccept]);
    assert_eq!(advice(0.99, RunFacts::default()), []);
    assert_eq!(advice(0.8, RunFacts::default().given_step_size(true)), [Setting::StepSize]);
}

#[test]
fn a_note_is_shown_and_casts_no_doubt() {
    let draws = source(&[("x", noise(4, 1000))]);
    let run = Assessment::new(&draws, &RunFacts::default().note("moved", "Chain <3>.")).unwrap();
    assert_eq!((run.verdict(), run.warnings().len()), (Verdict::Converged, 0));
    let notes = serde_json::json!([{"code": "moved", "message": "Chain <3>."}]);
    assert_eq!(serde_json::to_value(&run).unwrap()["notes"], notes);
    assert!(mcmc_report::Page::new(&draws, &run).html().unwrap().contains("Chain &lt;3&gt;."));
}

#[test]
fn the_samplers_own_warnings_gain_their_setting_and_repeat_nothing() {
    let with = |draws: Array2<f64>, code: &str| {
        let facts = RunFacts::default().notice(code, "so it is");
        Assessment::new(&source(&[("x", draws)]), &facts).unwrap()
    };
    let short = with(noise(4, 1000), "short_warmup");
    assert_eq!(short.warnings()[0].with_help(|one| one.name().into()), "so it is. See warmup.");
    assert_eq!(codes(&with(constant(f64::INFINITY), "not_finite")), ["not_finite"]);
    let stuck = with(constant(1.0), "never_moved");
    assert_eq!((stuck.verdict(), codes(&stuck)), (Verdict::NotConverged, vec!["frozen_chains"]));
}

#[test]
fn short_runs_say_so() {
    for draws in 0..8 {
        assert_eq!(codes(&assess(&source(&[("x", noise(4, draws))]))), ["too_few_draws"]);
    }
    let demanding = RunFacts::default().criteria(Criteria::new(10_000.0));
    let run = Assessment::new(&source(&[("x", noise(4, 1000))]), &demanding).unwrap();
    assert_eq!(codes(&run), ["low_ess"]);
}

#[test]
fn digits_follow_the_monte_carlo_error() {
    // The MCSE is about a sixty-third of the standard deviation.
    let (wide, narrow) = (noise(4, 1000) * 100.0 + 5e3, noise(4, 1000) * 0.01 + 1.0);
    let table =
        assess(&source(&[("wide", wide), ("narrow", narrow), ("c", constant(2.5))])).table(9);
    let means: Vec<&str> = table.lines().filter_map(|row| row.split_whitespace().nth(1)).collect();
    assert_eq!([means[1].len(), means[2].len()], ["5000".len(), "1.0000".len()], "{table}");
    assert!(means[3] == "2.5" && table.ends_with("constant\n"), "{table}");
}

#[test]
fn quantiles_keep_their_digits_under_heavy_tails() {
    let table = assess(&source(&[("x", noise(4, 1000).mapv(|x| libm::exp(3.0 * x)))])).table(9);
    let median: f64 =
        table.lines().nth(1).unwrap().split_whitespace().nth(5).unwrap().parse().unwrap();
    assert!(median != 1.0 && (median - 1.0).abs() < 0.3, "{table}");
}

#[test]
fn the_verdict_does_not_claim_an_r_hat_that_a_steady_label_lacks() {
    let mut label = constant(1.0);
    label.slice_mut(s![3, 100..220;2]).fill(2.0);
    let line = assess(&source(&[("x", noise(4, 1000)), ("z", label)])).verdict_line();
    assert!(
        line.starts_with("Converged") && line.contains("1 steady integer judged by MCSE"),
        "{line}"
    );
}

#[test]
fn what_falls_short_is_not_crowded_out() {
    let drifting = Array2::from_shape_fn((4, 1000), |(_, draw)| draw as f64);
    let columns = [("a", noise(4, 1000)), ("b", constant(1.0)), ("c\x1b[2J", drifting)];
    let table = assess(&source(&columns)).table(2);
    let starts: Vec<&str> = table.lines().map(|line| &line[..1]).collect();
    assert_eq!(starts, ["v", "a", "c", "2"]);
    assert!(table.contains("2 of 3 rows") && !table.contains('\x1b'));
}

#[test]
fn a_table_leads_with_short_variables_and_folds_long_ones() {
    let drifting = Array2::from_shape_fn((4, 1000), |(_, draw)| draw as f64);
    let mut names = vec!["lp__".to_owned()];
    names.extend((1..=60).map(|index| format!("z[1,{index}]")));
    names.extend((1..=20).map(|index| format!("b[{index}]")));
    names.extend(["L[1,1]", "L[2,1]", "intercept"].map(String::from));
    let column = |name: &str| match name {
        "z[1,7]" => drifting.clone(),
        "L[1,1]" => constant(1.0),
        _ => noise(4, 1000),
    };
    let run = assess(&source(&Vec::from_iter(names.iter().map(|name| (&**name, column(name))))));
    let table = run.table(50);
    let shown: Vec<&str> = table.lines().skip(1).filter_map(|row| row.split(' ').next()).collect();
    assert_eq!(shown[..4], ["L[2,1]", "intercept", "z[1,7]", "b[1]"], "{table}");
    assert_eq!(shown[22..], ["b[20]", "lp__", "24"], "{table}");
    assert!(table.contains("; worst of 60\n") && run.table(10).contains("  worst of 20\n"));
    assert_eq!(run.leading_rows(30)[1].summary.name, "intercept");
    assert_eq!(run.rows()[0].summary.name, "lp__");
}

#[test]
fn chosen_intervals_are_shown_and_added_to_the_json() {
    let draws = source(&[("x", Array2::from_shape_fn((1, 1001), |(_, draw)| draw as f64))]);
    let view = View::default().intervals([0.95, 0.5]);
    let run = Assessment::with_view(&draws, &RunFacts::default(), &view).unwrap();
    let table = run.table(9);
    let words = |line| Vec::from_iter(table.lines().nth(line).unwrap().split_whitespace());
    assert_eq!(words(0)[4..9], ["2.5%", "25%", "50%", "75%", "97.5%"]);
    assert_eq!(words(1)[4..9], ["25", "250", "500", "750", "975"]);
    let json = &serde_json::json!(run)["variables"][0];
    assert_eq!([&json["q5"], &json["intervals"][0]["upper"]], [50.0, 750.0]);
}

#[test]
fn variables_are_chosen_by_name_element_or_prefix() {
    let draws = source(&["b[1,1]", "b[2,1]", "beta", "energy__"].map(|name| (name, noise(2, 9))));
    let chosen = |pattern: &str| {
        let run = Assessment::with_view(
            &draws,
            &RunFacts::default(),
            &View::default().variables([pattern]),
        );
        run.map(|run| run.summaries().map(|s| s.name.clone()).collect::<Vec<_>>())
    };
    assert_eq!(chosen("b").unwrap(), ["b[1,1]", "b[2,1]"]);
    assert_eq!(chosen("b[2, 1]").unwrap(), ["b[2,1]"]);
    assert_eq!(chosen("b*").unwrap().len(), 3);
    assert_eq!(chosen("energy__").unwrap(), ["energy__"]);
    assert_eq!(
        chosen("Beta").unwrap_err().to_string(),
        "no variable is called `Beta`; the draws hold beta, b[1,1] to b[2,1] and energy__"
    );
}

#[test]
fn without_a_stored_parameter_the_variables_are_judged() {
    let verdict = |draws: Array2<f64>| {
        let columns = vec![Column::new("y", Role::Derived)];
        assess(&InMemory::new(columns, draws.insert_axis(Axis(0)))).verdict()
    };
    let mut apart = noise(4, 1000);
    apart.row_mut(0).mapv_inplace(|x| x + 5.0);
    assert_eq!(verdict(apart), Verdict::NotConverged);
    assert_eq!([noise(4, 1000), constant(2.5)].map(verdict), [Verdict::Converged; 2]);
}

#[test]
fn the_zeros_that_pad_stan_csv_raise_no_alarm() {
    for rate in [0.0, 0.25] {
        let padded = [("accept_stat__", constant(rate)), ("n_leapfrog__", constant(0.0))];
        let columns = [&[("x", noise(4, 1000))], &padded[..]].concat();
        assert_eq!(assess(&source(&columns)).verdict(), Verdict::Converged);
    }
}

#[test]
fn a_derived_quantity_that_never_has_a_value_is_only_noted() {
    let columns = vec![Column::named("x"), Column::new("y", Role::Derived)];
    let draws = ndarray::stack![Axis(0), noise(4, 1000), constant(f64::NAN)];
    let run = assess(&InMemory::new(columns, draws));
    assert_eq!((run.verdict(), &*run.notes()[0].code), (Verdict::Converged, "no_value"));
}
