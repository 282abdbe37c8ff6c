//! The caller's density as a target.

use std::collections::BTreeSet;
use std::ptr::null_mut;

use mcmc_fit::lanes::{LANES, Lanes, Mask, SimdLevel};
use mcmc_fit::options::values::names;
use mcmc_fit::random::Stream;
use mcmc_fit::target::{Block, Declared, Evaluator, Fault, LaneTarget, Memo, Variable};
use mcmc_fit::{Error, Result};

use crate::boundary::{Context, items, null_error, text};
use crate::{Density, DensityFn, DeriveFn, DerivingFn, ManyFn};

type Faulty<T> = std::result::Result<T, Fault>;

/// Above this, `dim` is surely a mistake, which must not exhaust the caller's memory.
const MOST_PARAMETERS: i64 = 10_000_000;

/// A [`Density`] that has been read and found in order.
pub(crate) struct Foreign {
    evaluate: DensityFn,
    evaluate_many: ManyFn,
    evaluate_deriving: DerivingFn,
    derive: DeriveFn,
    context: Context,
    dim: usize,
    variables: Vec<Variable>,
    has_gradient: bool,
}

impl Foreign {
    /// # Safety
    /// `density` is as its fields are documented, for as long as the target lives.
    pub unsafe fn new(density: &Density) -> Result<Self> {
        let &Density { evaluate, evaluate_many, evaluate_deriving, derive, .. } = density;
        if !density.parameters.is_null() && !density.names.is_null() {
            return Err(Error::bad_input("set names or parameters, not both"));
        }
        match (evaluate, evaluate_many) {
            (None, None) if evaluate_deriving.is_some() && derive.is_none() => {}
            _ if evaluate_deriving.is_some() => {
                return Err(Error::bad_input("evaluate_deriving must be the only function"));
            }
            (None, None) => return Err(null_error("evaluate")),
            (Some(_), Some(_)) => {
                return Err(Error::bad_input("set evaluate or evaluate_many, not both"));
            }
            _ => {}
        }
        if !(1..=MOST_PARAMETERS).contains(&density.dim) {
            return Err(Error::bad_input(format!("dim must be from 1 to {MOST_PARAMETERS}")));
        }
        let dim = density.dim as usize;
        // SAFETY: the caller's promise.
        let (own, derived) = unsafe {
            (text(density.names, "names")?, text(density.derived_names, "derived_names")?)
        };
        let variables = variables(dim, own, derived)?;
        if (derive.is_some() || evaluate_deriving.is_some())
            != variables.iter().any(|one| one.block != Block::Parameters)
        {
            return Err(Error::bad_input("set both derive and derived_names, or neither"));
        }
        let (context, has_gradient) = (Context(density.context), density.has_gradient != 0);
        Ok(Self {
            evaluate,
            evaluate_many,
            evaluate_deriving,
            derive,
            context,
            dim,
            variables,
            has_gradient,
        })
    }

    /// # Safety
    /// `density` is the one that the target was made from.
    pub unsafe fn starts<'a>(&self, density: &'a Density) -> Result<std::slice::Chunks<'a, f64>> {
        let count = density.start_count.saturating_mul(density.dim);
        // SAFETY: the caller's promise.
        Ok(unsafe { items(density.starts, count, "start_count") }?.chunks(self.dim))
    }

    /// The posterior of which this is the likelihood.
    ///
    /// # Safety
    /// `density` is the one that the target was made from.
    pub unsafe fn declared(self, density: &Density) -> Result<Declared<Self>> {
        // SAFETY: the caller's promise.
        let parameters: Result<Vec<_>> = unsafe {
            items(density.parameters, density.dim, "dim")?.iter().map(|one| one.read()).collect()
        };
        Declared::new(parameters?, self).map_err(Error::bad_input)
    }

    /// The log density at one point. `gradient` is empty unless it is wanted, and then starts as zeros.
    fn evaluate_one(
        &self,
        memo: &mut Memo,
        lane: usize,
        point: &[f64],
        gradient: &mut [f64],
    ) -> Faulty<f64> {
        assert!(point.len() == self.dim && [0, self.dim].contains(&gradient.len()));
        let slopes = if gradient.is_empty() { null_mut() } else { gradient.as_mut_ptr() };
        let (context, mut value) = (self.context.0, f64::NAN);
        // SAFETY: the arrays have `dim` values, and the memo's entry one for each derived name.
        let status = unsafe {
            match (self.evaluate, self.evaluate_deriving) {
                (Some(plain), _) => plain(context, point.as_ptr(), &raw mut value, slopes),
                (_, Some(deriving)) => {
                    let count =
                        self.variables.iter().filter(|one| one.block != Block::Parameters).count();
                    let outputs = memo.entry(point, count).as_mut_ptr();
                    deriving(context, point.as_ptr(), &raw mut value, slopes, outputs)
                }
                _ => unreachable!("`evaluate_many` gets its points together"),
            }
        };
        check(status, lane, "the density").map(|()| value)
    }

    /// `out` has room for the derived values.
    fn write_derived(
        &self,
        memo: &mut Memo,
        lane: usize,
        point: &[f64],
        stream: &mut Stream,
        out: &mut [f64],
    ) -> Faulty<()> {
        if self.evaluate_deriving.is_some() {
            if memo.recall(point).is_none() {
                self.evaluate_one(memo, lane, point, &mut [])?;
            }
            out.copy_from_slice(memo.recall(point).expect("it was just evaluated"));
        }
        let Some(derive) = self.derive else { return Ok(()) };
        out.fill(f64::NAN);
        // It fits a signed integer, for Fortran's sake.
        let seed = stream.below(isize::MAX as usize) as u64;
        // SAFETY: `point` has `dim` values, and `out` one for each derived name.
        let status = unsafe { derive(self.context.0, point.as_ptr(), seed, out.as_mut_ptr()) };
        check(status, lane, "derive")
    }
}

fn variables(dim: usize, own: Option<&str>, derived: Option<&str>) -> Result<Vec<Variable>> {
    let scalars = |list: &str| names(&[list.into()]).into_iter().map(Variable::scalar);
    let mut all =
        own.map_or_else(|| vec![Variable::array("x", [dim])], |own| scalars(own).collect());
    let distinct =
        |all: &[Variable]| all.iter().map(|one| &one.name).collect::<BTreeSet<_>>().len();
    if own.is_some() && (all.len() != dim || distinct(&all) != dim) {
        let message = format!("names must hold {dim} different names, separated by commas");
        return Err(Error::bad_input(message));
    }
    let is_of_x = |one: &Variable| own.is_none() && one.name.starts_with("x[");
    let derived = scalars(derived.unwrap_or_default());
    all.extend(derived.map(|one| Variable { block: Block::GeneratedQuantities, ..one }));
    if distinct(&all) != all.len() || all.iter().any(is_of_x) {
        return Err(Error::bad_input(
            "derived_names must differ from each other and the parameters",
        ));
    }
    Ok(all)
}

impl LaneTarget for Foreign {
    fn dim(&self) -> usize {
        self.dim
    }

    fn variables(&self) -> Vec<Variable> {
        self.variables.clone()
    }

    fn evaluator(&self, _simd: SimdLevel) -> Box<dyn Evaluator + '_> {
        Box::new(Calls {
            target: self,
            points: Vec::new(),
            written: Vec::new(),
            memo: Memo::default(),
        })
    }

    fn lanes_per_group(&self) -> usize {
        if self.evaluate_many.is_some() { LANES } else { 1 }
    }

    fn has_gradient(&self) -> bool {
        self.has_gradient
    }
}

/// Calls the caller with the active lanes' points, one after another in memory.
struct Calls<'a> {
    target: &'a Foreign,
    points: Vec<f64>,
    /// What the caller writes: gradients or derived values.
    written: Vec<f64>,
    memo: Memo,
}

impl Calls<'_> {
    fn pack(&mut self, position: &[Lanes], active: Mask) {
        self.points.clear();
        for lane in active.iter() {
            self.points.extend(position.iter().map(|coordinate| coordinate[lane]));
        }
    }

    fn evaluate(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: Option<&mut [Lanes]>,
    ) -> Faulty<Lanes> {
        let &Foreign { evaluate_many, context, dim, .. } = self.target;
        assert_eq!(position.len(), dim);
        self.pack(position, active);
        self.written.clear();
        self.written.resize(if gradient.is_some() { self.points.len() } else { 0 }, 0.0);
        let (mut values, mut density) = ([f64::NAN; LANES], Lanes::splat(f64::NEG_INFINITY));
        if let (Some(many), Some(first)) = (evaluate_many, active.iter().next()) {
            let slopes = if gradient.is_some() { self.written.as_mut_ptr() } else { null_mut() };
            let (count, points) = ((self.points.len() / dim) as i64, self.points.as_ptr());
            // SAFETY: the arrays have room for `count` points.
            let status = unsafe { many(context.0, count, points, values.as_mut_ptr(), slopes) };
            check(status, first, "the density")?;
        }
        let mut gradients = self.written.chunks_mut(dim);
        for ((lane, point), value) in active.iter().zip(self.points.chunks(dim)).zip(values) {
            let slopes = gradients.next().unwrap_or_default();
            density[lane] = match evaluate_many {
                Some(_) => value,
                None => self.target.evaluate_one(&mut self.memo, lane, point, slopes)?,
            };
        }
        if let Some(gradient) = gradient {
            active
                .iter()
                .zip(self.written.chunks(dim))
                .for_each(|(lane, of)| unpack(of, lane, gradient));
        }
        Ok(density)
    }
}

fn unpack(values: &[f64], lane: usize, vector: &mut [Lanes]) {
    vector.iter_mut().zip(values).for_each(|(lanes, value)| lanes[lane] = *value);
}

fn check(status: i32, lane: usize, function: &str) -> Faulty<()> {
    match status {
        0 => Ok(()),
        _ => Err(Fault { lane, message: format!("{function} returned {status}") }),
    }
}

impl Evaluator for Calls<'_> {
    fn log_density(&mut self, position: &[Lanes], active: Mask) -> Faulty<Lanes> {
        self.evaluate(position, active, None)
    }

    fn gradient(
        &mut self,
        position: &[Lanes],
        active: Mask,
        gradient: &mut [Lanes],
    ) -> Faulty<Lanes> {
        self.evaluate(position, active, Some(gradient))
    }

    fn outputs(
        &mut self,
        position: &[Lanes],
        active: Mask,
        streams: &mut [Stream; LANES],
        out: &mut [Lanes],
    ) -> Faulty<()> {
        let dim = self.target.dim;
        let (parameters, derived) = out.split_at_mut(dim);
        parameters.copy_from_slice(position);
        if derived.is_empty() {
            return Ok(());
        }
        self.pack(position, active);
        self.written.resize(derived.len(), 0.0);
        for (lane, point) in active.iter().zip(self.points.chunks(dim)) {
            self.target.write_derived(
                &mut self.memo,
                lane,
                point,
                &mut streams[lane],
                &mut self.written,
            )?;
            unpack(&self.written, lane, derived);
        }
        Ok(())
    }

    fn gradient_of_one(&mut self, point: &[f64], gradient: &mut [f64]) -> Faulty<f64> {
        gradient.fill(0.0);
        self.target.evaluate_one(&mut self.memo, 0, point, gradient)
    }

    fn outputs_of_one(
        &mut self,
        point: &[f64],
        streams: &mut [Stream; LANES],
        out: &mut [f64],
    ) -> Faulty<()> {
        let (parameters, derived) = out.split_at_mut(self.target.dim);
        parameters.copy_from_slice(point);
        self.target.write_derived(&mut self.memo, 0, point, &mut streams[0], derived)
    }
}
