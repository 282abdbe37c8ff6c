//! A model's latent block, compiled: what warm-up fits and the chains then run.

use mcmc_core::algorithm::{AlgorithmError, decode, encode};
use mcmc_core::internal::{Transport, Whitener, Whitening};
use mcmc_graph::{Expr, Graph};
use mcmc_numerics::lanes::SimdLevel;
use mcmc_numerics::linear::Matrix;
use serde::{Deserialize, Serialize};

use crate::choice::Choice;
use crate::fixed::{Factors, Fixed};
use crate::learning::{Lesson, Questions, Teacher};
use crate::plan::Plan;
use crate::rows::Rows;
use crate::system::System;
use crate::ties;
use crate::transport::Workspace;

/// The parameters that a description names.
const NAMED: usize = 8;

/// The latent block of a log density, ready to be whitened. It does not need its graph.
pub struct LatentBlock {
    choice: Choice,
    /// The coordinate of each state.
    coordinates: Vec<usize>,
    gradient_cost: usize,
    rows: Rows,
    /// What is factorised at each gradient, and what may be at typical θ.
    cut: System,
    whole: Option<System>,
    questions: Questions,
    teacher: Teacher,
    plan: Plan,
}

#[derive(Serialize, Deserialize)]
struct Learnt {
    numbers: Vec<f64>,
    fixed: Option<Factors>,
}

impl LatentBlock {
    /// Analyses `log_density` in the current graph, unless it has no such block. The vector
    /// operations of its gradient decide how rich a factorisation is affordable.
    pub fn new(log_density: Expr, choice: &Choice, gradient_cost: usize) -> Option<Self> {
        if choice.is_empty() || log_density.is_constant() {
            return None;
        }
        let rows = Rows::new(log_density, choice)?;
        let (cut, whole) = ties::choose(&rows, choice.latent.len(), gradient_cost);
        let mut questions = Questions::new(&rows, &cut.ties);
        let cut = System::new(&rows, cut, &questions);
        let whole = whole.map(|whole| System::new(&rows, whole, &questions));
        for slot in whole.iter().flat_map(|whole| whole.slots.iter().chain(&cut.slots)) {
            questions.ask_for(slot.factor);
        }
        let coordinates: Vec<usize> =
            choice.latent.iter().flat_map(|one| one.coordinates.clone()).collect();
        let plan = Plan::new(&rows, &cut, &coordinates, choice.dim);
        let (teacher, choice) = (Teacher::new(&rows, &questions, choice.dim), choice.clone());
        let block =
            Self { choice, coordinates, gradient_cost, rows, cut, whole, questions, teacher, plan };
        (!Graph::is_full()).then_some(block)
    }

    /// The vector operations that its transport adds to a gradient, without a fixed factor.
    pub fn cost(&self) -> usize {
        self.plan.cost
    }

    /// The block and the form of its whitening, before warm-up has had its say.
    pub fn describe(&self) -> String {
        self.description(false)
    }

    fn description(&self, is_fixed: bool) -> String {
        let latent = &self.choice.latent;
        let mut names: Vec<&str> = latent.iter().take(NAMED).map(|one| &*one.name).collect();
        names.extend((latent.len() > NAMED).then_some("..."));
        let form = match (self.cut.ties.is_whole(), self.cut.pattern.entries()) {
            _ if is_fixed => "in blocks, with a sparse factor fixed at typical values",
            (_, 0) => "element by element",
            (true, _) => "by a sparse factorisation",
            (false, _) => "in blocks",
        };
        format!("{} ({} coordinates), {form}", names.join(", "), self.coordinates.len())
    }

    fn fixed(&self, factors: Factors, simd: SimdLevel) -> Option<Fixed<'_>> {
        let patterns = [&self.cut.pattern, &self.whole.as_ref()?.pattern];
        Some(Fixed::new(factors, patterns, &self.coordinates, simd))
    }

    /// The fixed factor, if it saves more steps than it costs.
    fn fit_fixed(&self, lesson: &Lesson, cut: &[f64], simd: SimdLevel) -> Option<Fixed<'_>> {
        let factor = |system: &System, numbers: &[f64]| {
            let factors =
                system.slots.iter().map(|slot| lesson.factor(&self.questions, slot.factor));
            system.factorise(numbers.iter().zip(factors).map(|(number, factor)| number * factor))
        };
        let whole = self.whole.as_ref()?;
        let whole = factor(whole, &whole.numbers(&self.rows, &self.questions, lesson));
        let mut fixed = self.fixed(Factors { cut: factor(&self.cut, cut), whole }, simd)?;
        let plain = (self.gradient_cost + self.plan.cost) as f64;
        (fixed.gain(self.choice.dim) * plain > plain + fixed.cost() as f64).then_some(fixed)
    }
}

impl Whitener for LatentBlock {
    fn is_hierarchical(&self) -> bool {
        self.choice.is_hierarchical()
    }

    fn fit(&self, points: &Matrix, simd: SimdLevel) -> Option<Whitening> {
        let lesson = self.teacher.teach(&self.questions, points, simd);
        let numbers = self.cut.numbers(&self.rows, &self.questions, &lesson);
        let fixed = self.fit_fixed(&lesson, &numbers, simd);
        Some(Whitening {
            latent: self.coordinates.clone(),
            cost: self.plan.cost + fixed.as_ref().map_or(0, Fixed::cost),
            is_final: self.whole.is_none() && !self.cut.is_learnt,
            description: self.description(fixed.is_some()),
            learnt: encode(&Learnt { numbers, fixed: fixed.map(|fixed| fixed.factors) }).ok()?,
        })
    }

    fn transport(
        &self,
        whitening: &Whitening,
        simd: SimdLevel,
    ) -> Result<Box<dyn Transport + '_>, AlgorithmError> {
        let Learnt { numbers, fixed } = decode(&whitening.learnt)?;
        if whitening.latent != self.coordinates
            || numbers.len() != self.cut.slots.len()
            || (fixed.is_some() && self.whole.is_none())
        {
            return Err(AlgorithmError::State("their whitening belongs to another model".into()));
        }
        let fixed = fixed.and_then(|factors| self.fixed(factors, simd));
        Ok(Box::new(Workspace::new(&self.plan, &numbers, fixed, simd)))
    }
}
