//! Generated quantities for draws that were made earlier, with new data or a new model.

mod columns;
mod record;
mod sameness;

use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use mcmc_compile::{Deriving, Generator};
use mcmc_core::algorithm::{DrawLayout, Notice};
use mcmc_core::lanes::{LANES, Lanes};
use mcmc_core::target::Fault;
use mcmc_diag::Source;
use mcmc_store::{Derivation, Input, InputKind, holds_run};
use ndarray::Array3;
pub(crate) use sameness::has_density_of;

use self::columns::Columns;
use crate::derive::{Feed, Row, Supply};
use crate::request::{Given, Origin};
use crate::sources::{self, Sources};
use crate::{Abandoned, Draws, Error, Fit, Observer, Request, Result, Stage, Storage};

/// The stored numbers that a group reads at once (16 MiB).
const BLOCK_NUMBERS: usize = 1 << 21;

impl Draws {
    /// A request for the model that these draws were made with, as for [`Request::generate`].
    pub fn request(&self) -> Result<Request<'static>> {
        let inputs = self.inputs()?;
        if inputs.iter().all(|input| input.kind != InputKind::Model) {
            let refusal = Error::bad_input("these draws come without a model");
            return Err(refusal
                .with_help("give it with `model`, and its `data`")
                .naming(["model", "data"]));
        }
        Ok(Request::new(Origin::Stored(inputs)))
    }
}

impl Request<'_> {
    /// A new fit with the parameters of `draws`, and all that this request's model computes from
    /// them. Without any data of its own, the request takes that of the draws' run.
    ///
    /// Of the options, only `seed` and `keep` apply. The seed is by default the run's.
    ///
    /// ```
    /// use mcmc_fit::{Request, Values};
    ///
    /// let model = "data { real x; } parameters { real b; } model { b ~ normal(2, 1); }
    ///              generated quantities { real y = b * x; }";
    /// let fit = Request::text(model).assign("x=1").set("draws", "10")?.sample()?;
    /// let draws = fit.draws()?;
    /// let new = draws.request()?.data(Values::new().scalar("x", 3)).generate(&draws)?;
    /// assert_eq!(new.draws()?.column("y")?, draws.column("b")? * 3.0);
    /// # Ok::<(), mcmc_fit::Error>(())
    /// ```
    pub fn generate(self, draws: &Draws) -> Result<Fit> {
        self.generate_with(draws, &mut ())
    }

    /// The same, followed by an `observer`.
    pub fn generate_with(mut self, draws: &Draws, observer: &mut impl Observer) -> Result<Fit> {
        let (started, abandon) = (Instant::now(), || Ok(Abandoned::default()));
        self.options.allow_only(&["seed", "keep"], "generate")?;
        if let Storage::Directory(folder, _) = &self.storage {
            check_apart(folder, draws)?;
        }
        if draws.draws() == 0 {
            return Err(Error::bad_input("there are no draws to generate from"));
        }
        let (sources, set, is_unchanged) =
            observer.during(Stage::Reading, || self.read_beside(draws), abandon)?;
        if sources.subject.program().is_none() {
            return Err(Error::bad_input("only a model can generate, and a target cannot"));
        }
        let mut manifest = record::inherited(draws, self.options.seed);
        let compile = || {
            let mut data = sources.data(&set)?;
            data.code_as(&manifest.labels);
            Generator::new(sources.instance(&data, manifest.seed)?).map_err(Error::located)
        };
        let generator = observer.during(Stage::Compiling, compile, abandon)?;
        generator.slow_path_note().iter().for_each(sources::note);
        let columns = Columns::matched(draws, generator.variables(), generator.is_sampled())?;

        let earlier = manifest.derived.take();
        let seed = self.options.seed.or(earlier.as_ref().map(|one| one.seed));
        let seed = seed.unwrap_or(manifest.seed);
        manifest.derived = Some(Derivation {
            method: Derivation::GENERATE.into(),
            seed,
            from: draws.paths.iter().map(|path| path.display().to_string()).collect(),
            is_posterior: is_unchanged && earlier.is_none_or(|one| one.is_posterior),
        });
        manifest.settings.set = set;
        manifest.settings.keep = self.options.kept();
        manifest.labels = generator.labels().to_vec();
        let remarks = generator.remarks().into_iter();
        let notes = remarks.filter_map(|one| Some(Notice::note(one.code?, one.message)));
        manifest.input_notices = notes.chain(columns.note()).collect();

        let feed = |chains: Range<usize>| -> Feed<'_> {
            let deriving = generator.evaluator(self.execution.simd, !is_unchanged);
            let mut replay = Replay::new(draws, &columns, chains, deriving);
            Box::new(move |row| replay.next(row))
        };
        let (statistics, variables) = (columns.statistics.clone(), generator.variables().to_vec());
        let size = if generator.slow_path_note().is_some() { 1 } else { LANES };
        let supply =
            Supply { layout: DrawLayout::new(size, statistics, variables), seed, feed: &feed };
        // Most mistakes show in any draw, and are then found before anything is written.
        feed(0..1)(&mut supply.row(&(0..1))).map_err(Error::bad_input)?;
        self.derive(&supply, manifest, sources.inputs.clone(), observer, started)
    }
}

impl<'a> Request<'a> {
    /// The sources, the values that are set, and whether all are those of the draws' run.
    fn read_beside(&mut self, draws: &Draws) -> Result<(Sources<'a>, Vec<String>, bool)> {
        if self.starts.is_some() {
            return Err(Error::bad_input("starting values do not apply to `generate`"));
        }
        let stored = draws.inputs()?;
        let own_set = draws.manifests().first().map_or(Vec::new(), |run| run.settings.set.clone());
        let mut set = Vec::new();
        if self.data.is_empty() {
            let data = stored.iter().filter(|input| input.kind == InputKind::Data).cloned();
            self.data.extend(data.map(|Input { name, text, values, .. }| {
                values.map_or(Given::Text { name, text }, Given::Values)
            }));
            set.clone_from(&own_set);
        }
        set.extend_from_slice(&self.assignments);
        let sources = self.read()?;
        let is_unchanged = set == own_set && are_same(&stored, &sources.inputs);
        Ok((sources, set, is_unchanged))
    }
}

/// Whether both have the same model and data.
fn are_same(one: &[Input], other: &[Input]) -> bool {
    let is_defining = |input: &&Input| input.kind != InputKind::Init;
    let [one, other] = [one, other].map(|all| Vec::from_iter(all.iter().filter(is_defining)));
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| one.is_same_as(other))
}

/// Replacing the run that is being read would destroy its draws.
fn check_apart(folder: &Path, draws: &Draws) -> Result {
    let Some(output) = folder.canonicalize().ok().filter(|_| holds_run(folder)) else {
        return Ok(());
    };
    let mut read = draws.paths.iter().filter_map(|path| path.canonicalize().ok());
    if read.any(|path| path == output || !holds_run(&path) && path.parent() == Some(&output)) {
        let message = format!("{} holds the draws that are to be read", folder.display());
        return Err(Error::bad_input(message).with_help("choose another directory"));
    }
    Ok(())
}

/// One group's way through the stored draws.
struct Replay<'a> {
    draws: &'a Draws,
    columns: &'a Columns,
    chains: Range<usize>,
    deriving: Deriving<'a>,
    /// The draws that are in `block`, of which the first `done` of the run have been used.
    held: Range<usize>,
    done: usize,
    block: Array3<f64>,
    /// The statistics, and then the parameters.
    stored: Vec<Lanes>,
}

impl<'a> Replay<'a> {
    fn new(
        draws: &'a Draws,
        columns: &'a Columns,
        chains: Range<usize>,
        deriving: Deriving<'a>,
    ) -> Self {
        let (block, stored) = (Array3::zeros([0; 3]), vec![Lanes::ZERO; columns.places.len()]);
        Self { draws, columns, chains, deriving, held: 0..0, done: 0, block, stored }
    }

    fn next(&mut self, row: &mut Row) -> std::result::Result<(), Fault> {
        let (places, lanes) = (&self.columns.places, self.chains.len());
        if self.done == self.held.end {
            let length = (BLOCK_NUMBERS / (LANES * places.len().max(1))).max(1);
            self.held = self.done..self.draws.draws().min(self.done + length);
            self.block = Array3::zeros([0; 3]);
            let block = self.draws.read_chains(places, self.chains.clone(), self.held.clone());
            self.block = block.map_err(|error| Fault { lane: 0, message: error.to_string() })?;
        }
        let (at, length) = (self.done - self.held.start, self.held.len());
        let values = self.block.as_slice().expect("it was read in the standard layout");
        for (stored, series) in self.stored.iter_mut().zip(values.chunks_exact(lanes * length)) {
            *stored = Lanes::from_fn(|lane| series[lane.min(lanes - 1) * length + at]);
        }
        self.done += 1;
        let (statistics, parameters) = self.stored.split_at(row.statistics.len());
        row.statistics.copy_from_slice(statistics);
        let in_draw = |Fault { lane, message }| Fault {
            lane,
            message: format!("draw {}: {message}", self.done),
        };
        self.columns.check(parameters, row.active).map_err(in_draw)?;
        let Row { active, streams, outputs, .. } = row;
        self.deriving.evaluate(parameters, *active, streams, outputs).map_err(in_draw)
    }
}
