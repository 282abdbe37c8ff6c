//! The models that `loo` and `dic` compare, each by its draws.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::{Draws, Error, Fit, Result, Selection, Source};

#[derive(Args)]
pub struct Rivals {
    /// For each model a run directory, or a file or a folder of another sampler's files
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,

    /// Drop the first N draws of each chain
    #[arg(long, value_name = "N", default_value_t = 0)]
    burn_in: u64,

    /// The threads to use [default: the cores allowed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    threads: Option<u64>,
}

impl Rivals {
    /// Each one's name and score.
    pub fn score<T>(self, score: impl Fn(&Draws) -> Result<T>) -> Result<Vec<(String, T)>> {
        let Self { runs, burn_in, threads } = self;
        let selection = Selection { threads, burn_in, ..Selection::default() };
        let (mut all, mut lone_chain) = (Vec::new(), None);
        for run in &runs {
            let draws = Fit::open([run]).select(selection.clone())?;
            if run.is_file() && draws.chain_ids().len() == 1 {
                let columns = draws.columns().to_vec();
                if lone_chain.replace(columns).is_some_and(|earlier| earlier == draws.columns()) {
                    let message = format!(
                        "{} may be one more chain of the model before it, or another model",
                        run.display()
                    );
                    return Err(Error::bad_input(message).with_help(
                        "put each model's files in a folder of their own, and name the folders",
                    ));
                }
            }
            all.push((run.display().to_string(), score(&draws)?));
        }
        Ok(all)
    }
}
