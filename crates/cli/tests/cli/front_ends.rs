//! The command, Rust and C give the same draws, warnings and verdict.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

use mcmc_engine::Sampler;
use mcmc_engine::kernel::Nuts;
use mcmc_fit::{Fit, Request};
use mcmc_stan::{Data, Model, Program};
use serde_json::{Value, json};

use crate::support::{Folder, sample_line};

/// A funnel, in which long steps diverge, and a quantity that is never assigned.
const MODEL: &str = "
data { int N; vector[N] y; }
parameters { real<lower=0> tau; vector[N] theta; }
model { tau ~ normal(0, 2); theta ~ normal(0, tau); y ~ normal(theta, 5); }
generated quantities { real next = normal_rng(0, tau); real unset; }
";

const COLUMNS: [&str; 4] = ["tau", "theta[4]", "next", "lp__"];

/// With thinning and a given step size, the warnings need more than the draws.
const OPTIONS: &str =
    r#"{"kernel": "nuts", "chains": 4, "draws": 300, "thin": 2, "step_size": 0.3}"#;

#[derive(Debug, PartialEq)]
struct Answer {
    draws: [Vec<f64>; 4],
    judgement: [Value; 3],
}

fn judgement(summary: &Value) -> [Value; 3] {
    ["verdict", "warnings", "notes"].map(|key| summary[key].clone())
}

fn draws_of(fit: &Fit) -> [Vec<f64>; 4] {
    let draws = fit.draws().unwrap();
    COLUMNS.map(|name| draws.column(name).unwrap().iter().copied().collect())
}

fn by_command(folder: &Folder) -> Answer {
    let options = "--kernel nuts --chains 4 --draws 300 --thin 2 --step-size 0.3";
    let shown = folder.exits(0, &sample_line("run", options));
    assert!(shown.stderr.contains("See --step-size."), "{}", shown.stderr);
    let draws = draws_of(&Fit::open([folder.path("run")]));
    Answer { draws, judgement: judgement(&folder.json("summary run --json")) }
}

fn by_request(folder: &Folder) -> Answer {
    let request = Request::text(MODEL).data_file(folder.path("d.json")).set("seed", "1").unwrap();
    let fit = request.set_json(OPTIONS).unwrap().sample().unwrap();
    Answer { draws: draws_of(&fit), judgement: judgement(&json!(fit.summary().unwrap())) }
}

fn by_sampler(folder: &Folder) -> Answer {
    let (program, data) = (Program::parse(MODEL, "m.stan"), Data::read(folder.path("d.json")));
    let model = Model::compile(&program.unwrap(), &data.unwrap(), 1).unwrap();
    let sampler = Sampler::new(1).chains(4).draws(300).thin(2);
    let run = sampler.run(&Nuts::new(&model).step_size(0.3)).unwrap();
    assert!(run.to_string().contains("See `step_size`."), "{run}");
    Answer {
        draws: COLUMNS.map(|name| run.column(name).unwrap().iter().copied().collect()),
        judgement: [json!(run.verdict()), json!(run.warnings()), json!(run.notes())],
    }
}

fn by_c(folder: &Folder) -> Answer {
    let text = |text: &str| CString::new(text).unwrap();
    let [model, data] = ["m.stan", "d.json"].map(|name| text(folder.path(name).to_str().unwrap()));
    let (by_name, mut run) = (text(OPTIONS), null_mut());
    let options = mcmc::Options { seed: 1, by_name: by_name.as_ptr(), ..Default::default() };
    let mut info = mcmc::Info { size: size_of::<mcmc::Info>(), ..Default::default() };
    // SAFETY: the arguments are valid, and what the run holds is copied before it is freed.
    unsafe {
        let status =
            mcmc::mcmc_sample_stan(model.as_ptr(), data.as_ptr(), null(), &options, &mut run);
        assert_eq!([status, mcmc::mcmc_run_info(run, &mut info)], [mcmc::MCMC_OK; 2]);
        let draws = COLUMNS.map(|name| {
            let first = mcmc::mcmc_run_draws(run, text(name).as_ptr());
            std::slice::from_raw_parts(first, (info.chains * info.draws) as usize).to_vec()
        });
        let summary = CStr::from_ptr(mcmc::mcmc_run_json(run)).to_bytes();
        let judgement = judgement(&serde_json::from_slice(summary).unwrap());
        mcmc::mcmc_run_free(run);
        let verdict = ["converged", "doubtful", "not_converged"][info.verdict as usize - 1];
        let length = |list: &Value| list.as_array().unwrap().len() as i64;
        assert_eq!(judgement[0], verdict);
        assert_eq!([info.warnings, info.notes], [length(&judgement[1]), length(&judgement[2])]);
        Answer { draws, judgement }
    }
}

#[test]
fn every_front_end_gives_the_same_draws_warnings_and_verdict() {
    let folder = Folder::new();
    folder.write("m.stan", MODEL);
    let command = by_command(&folder);
    let [_, warnings, notes] = &command.judgement;
    let has =
        |list: &Value, code: &str| list.as_array().unwrap().iter().any(|one| one["code"] == code);
    assert!(has(warnings, "divergences") && has(notes, "no_value"), "{warnings} {notes}");
    assert_eq!(command.draws[0].len(), 600);

    assert_eq!(by_request(&folder), command);
    assert_eq!(by_sampler(&folder), command);
    assert_eq!(by_c(&folder), command);
}
