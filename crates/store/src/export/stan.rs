//! CmdStan's output: a CSV file for each chain, with its settings in comments and in JSON.
//!
//! Readers know only Stan's samplers, so every kernel is declared as NUTS with NUTS's columns,
//! and the statistics that it lacks are zero. A comment names the true kernel.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use mcmc_core::target::Block;
use serde_json::{Value, json};

use super::{BUFFER_BYTES, Exporter, Nesting, names, write_header, write_row};
use crate::layout::Layout;
use crate::{Error, Manifest, Outputs, Result};

const STATISTICS: [&str; 7] = [
    "lp__",
    "accept_stat__",
    "stepsize__",
    "treedepth__",
    "n_leapfrog__",
    "divergent__",
    "energy__",
];

/// The release whose format this is.
const VERSION: [&str; 3] = ["2", "37", "0"];

/// The comment by which the engine knows its own exports.
const MAKER: &str = "# sampled_by = mcmc-engine";

/// What one chain's files say about it.
struct Chain<'a> {
    run: Exporter<'a>,
    model: &'a str,
    id: u32,
    /// The rows of saved warm-up and of draws that every chain has.
    warmup: usize,
    draws: usize,
}

impl Exporter<'_> {
    /// Adds to `outputs` the files that CmdStan would have written in `folder`, in place of an
    /// earlier export of the model. Chains are cut to the shortest.
    pub fn write_stan_csv(
        &self,
        folder: &Path,
        nesting: &Nesting,
        outputs: &mut Outputs,
    ) -> Result<()> {
        let model = &self.model_name();
        let (warmup, draws) = (self.shortest(&self.warmup), self.shortest(&self.draws));
        let file_of = |id| folder.join(format!("{model}_{id}.csv"));
        let files: Vec<_> = self.manifest.chains().map(file_of).collect();
        claim(folder, model, &files, outputs)?;
        self.verify()?;

        let (stored, integer) = (&self.manifest.statistics, self.integer_flags());
        let (scalars, names): (Vec<_>, Vec<_>) =
            names::columns(&self.manifest.variables, nesting).into_iter().unzip();
        let position = |name| stored.iter().position(|statistic| statistic.name == name);
        let scalars = scalars.into_iter().map(|scalar| Some(stored.len() + scalar));
        let places = STATISTICS.map(position).into_iter().chain(scalars);
        let cell = |place: usize| (place + Layout::KEYS, integer[place]);
        let cells: Vec<_> = places.map(|place| place.map(cell)).collect();
        let names: Vec<String> = STATISTICS.map(String::from).into_iter().chain(names).collect();
        for (id, path) in self.manifest.chains().zip(&files) {
            let chain = Chain { run: *self, model, id, warmup, draws };
            outputs.write(path, |output| chain.write(output, path, &names, &cells))?;
            let (path, config) = (config_of(path), format!("{:#}\n", chain.config()));
            outputs.write_text(&path, &config)?;
        }
        Ok(())
    }

    /// The model file's name as an identifier, which is safe in paths and comments.
    fn model_name(&self) -> String {
        let stem = self.model.and_then(|name| Path::new(name).file_stem()?.to_str());
        identifier(stem.unwrap_or("model"))
    }
}

impl Chain<'_> {
    fn write(
        &self,
        output: &mut dyn Write,
        path: &Path,
        names: &[String],
        cells: &[Option<(usize, bool)>],
    ) -> Result<()> {
        let (mut output, failed) =
            (BufWriter::with_capacity(BUFFER_BYTES, output), Error::writing(path));
        output.write_all(self.opening().as_bytes()).map_err(&failed)?;
        write_header(&mut output, names.iter().map(String::as_str)).map_err(&failed)?;
        let phases = [
            (&self.run.warmup, self.warmup, self.adaptation()),
            (&self.run.draws, self.draws, self.closing()),
        ];
        for (table, length, comments) in phases {
            table.visit(self.id, |row| {
                let cell = |cell: &Option<(usize, bool)>| {
                    cell.map_or((0.0, true), |(at, integer)| (row[at], integer))
                };
                if row[1] > length as f64 {
                    return Ok(());
                }
                write_row(&mut output, cells.iter().map(cell), ["nan", "inf", "-inf"])
                    .map_err(&failed)
            })?;
            output.write_all(comments.as_bytes()).map_err(&failed)?;
        }
        output.flush().map_err(failed)
    }

    /// Readers divide these by the thinning and round either way, so both are multiples of it.
    fn iterations(&self) -> (u64, u64) {
        let manifest = self.run.manifest;
        let made = manifest.iterations.get("warmup").copied().unwrap_or(0);
        let saved = self.warmup as u64 * manifest.thin();
        (if saved > 0 { saved } else { made }, self.draws as u64 * manifest.thin())
    }

    /// What warm-up chose for this chain, if it is a number.
    fn tuned(&self, name: &str) -> Option<f64> {
        match self.run.manifest.tuning.get(name)? {
            Value::Array(values) => {
                values.get((self.id - self.run.manifest.chains().start) as usize)?.as_f64()
            }
            value => value.as_f64(),
        }
    }

    fn max_depth(&self) -> u32 {
        self.tuned("max_depth").map_or(10, |depth| depth as u32)
    }

    fn opening(&self) -> String {
        let (Self { model, id, .. }, manifest) = (self, self.run.manifest);
        let ([major, minor, patch], (warmup, draws)) = (VERSION, self.iterations());
        let (seed, thin) = (manifest.seed, manifest.thin());
        // Every reader takes 0 and 1, but older ones fail on CmdStan's `false` and `true`.
        let saved = u8::from(self.warmup > 0);
        let (kernel, depth) = (identifier(&manifest.kernel), self.max_depth());
        format!(
            "# stan_version_major = {major}
# stan_version_minor = {minor}
# stan_version_patch = {patch}
# model = {model}_model
# method = sample
#   sample
#     num_samples = {draws}
#     num_warmup = {warmup}
#     save_warmup = {saved}
#     thin = {thin}
#     adapt
#       engaged = 1
#     algorithm = hmc
#       hmc
#         engine = nuts
#           nuts
#             max_depth = {depth}
#         metric = diag_e
#         stepsize = 1
#     num_chains = 1
# id = {id}
# init = 2
# random
#   seed = {seed}
# output
#   file = {model}_{id}.csv
#   sig_figs = 17
# num_threads = 1
{MAKER}
# mcmc_engine_kernel = {kernel}
"
        )
    }

    fn adaptation(&self) -> String {
        let step = self.tuned("step_size").unwrap_or(1.0);
        let diagonal: Vec<_> = self.diagonal().iter().map(f64::to_string).collect();
        format!(
            "# Adaptation terminated
# Step size = {step}
# Diagonal elements of inverse mass matrix:
# {}
",
            diagonal.join(", ")
        )
    }

    /// The variances that warm-up estimated, or ones if the run has none. Readers need at least one.
    fn diagonal(&self) -> Vec<f64> {
        let Manifest { tuning, variables, .. } = self.run.manifest;
        let estimate = ["inverse_metric_diagonal", "variances"].iter().find_map(|&name| {
            tuning.get(name)?.as_array()?.iter().map(Value::as_f64).collect::<Option<Vec<_>>>()
        });
        estimate.filter(|variances| !variances.is_empty()).unwrap_or_else(|| {
            let parameters = variables.iter().filter(|of| of.block == Block::Parameters);
            vec![1.0; parameters.map(|of| of.len()).sum::<usize>().max(1)]
        })
    }

    fn closing(&self) -> String {
        let seconds = |phase| self.run.manifest.seconds.get(phase).copied().unwrap_or(0.0);
        let (warmup, sampling) = (seconds("warmup"), seconds("sampling"));
        format!(
            "# 
#  Elapsed Time: {warmup:.3} seconds (Warm-up)
#                {sampling:.3} seconds (Sampling)
#                {:.3} seconds (Total)
# 
",
            warmup + sampling
        )
    }

    fn config(&self) -> Value {
        let (Self { model, id, .. }, manifest) = (self, self.run.manifest);
        let ([major, minor, patch], (warmup, draws)) = (VERSION, self.iterations());
        let engine = json!({"value": "nuts", "nuts": {"max_depth": self.max_depth()}});
        json!({
            "stan_major_version": major,
            "stan_minor_version": minor,
            "stan_patch_version": patch,
            "model_name": format!("{model}_model"),
            "method": {"value": "sample", "sample": {
                "num_samples": draws,
                "num_warmup": warmup,
                "save_warmup": self.warmup > 0,
                "thin": manifest.thin(),
                "algorithm": {"value": "hmc", "hmc": {"engine": engine, "metric": {"value": "diag_e"}}},
                "num_chains": 1,
            }},
            "id": id,
            "random": {"seed": manifest.seed},
            "output": {"file": format!("{model}_{id}.csv"), "sig_figs": 17},
        })
    }
}

fn identifier(text: &str) -> String {
    text.chars().take(100).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// The settings that go with a chain's file.
fn config_of(csv: &Path) -> PathBuf {
    let mut name = csv.with_extension("").into_os_string();
    name.push("_config.json");
    name.into()
}

/// Makes way for the `files` of an export of `model`. Readers pool all the chains in a folder, so
/// none may stay from another export.
fn claim(folder: &Path, model: &str, files: &[PathBuf], outputs: &mut Outputs) -> Result<()> {
    for path in Outputs::others_in(folder, "csv", files)? {
        let opening = Outputs::opening(&path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let marks =
            [MAKER.into(), format!("# model = {model}_model\n"), format!("#   file = {name}\n")];
        if marks.iter().all(|mark: &String| opening.contains(mark)) {
            if Outputs::opening(&config_of(&path)).contains(&format!("\"file\": \"{name}\"")) {
                outputs.retire(config_of(&path))?;
            }
            outputs.retire(path)?;
        } else if opening.starts_with("# stan_version_major") {
            return Err(Error::OtherChains { path });
        }
    }
    files.iter().try_for_each(|file| outputs.claim(file).and(outputs.claim(&config_of(file))))
}
