//! What an observed node says: a density, an interval for an unknown, or the sum of several.

use mcmc_graph::{Expr, Op};
use mcmc_model::context::Halt;
use mcmc_model::factor::Origin;
use mcmc_model::span::Located;

use super::{Domain, Remainder, Survey, Unknown, Window};
use crate::evaluate::invalid;
use crate::library::{Array, Law, Support};
use crate::network::{is_window, window};
use crate::table::Element;

impl Survey<'_> {
    /// `is_fixed` says whether the law is known.
    pub(super) fn observe(
        &mut self,
        node: usize,
        law: &Law,
        dims: Vec<usize>,
        outcome: Vec<Expr>,
        is_fixed: bool,
    ) -> Located<()> {
        let (span, name) = (self.relation(node).span, law.distribution.name());
        let is_function = is_window(law.distribution) || matches!(name, "dsum" | "sum");
        let outcome = Array::new(dims, outcome);
        // A run that samples would drop a constant term unseen, and has none for a function.
        if is_fixed || is_window(law.distribution) {
            let context = &mut self.evaluator.context;
            let log_density = law.log_density(context, &outcome, Origin::default(), span);
            if log_density.map_err(|halt| halt.at(span))?.density.is(f64::NEG_INFINITY) {
                return invalid(span, "its value is impossible under this distribution");
            }
        }
        if !is_function {
            self.found.observed.push(node);
            if let (Some(y), Ok(Support::Between(lower, upper))) =
                (outcome.as_scalar().and_then(Expr::as_constant), law.support())
            {
                self.allow(node, lower, [f64::NEG_INFINITY, y])?;
                self.allow(node, upper, [y, f64::INFINITY])?;
            }
        } else if !is_fixed && is_window(law.distribution) {
            self.found.confining.push(node);
            self.confine(node, law, &outcome)?;
        } else if !is_fixed {
            self.found.sums.push(node);
            for (at, &total) in outcome.elements.iter().enumerate() {
                let terms = law.arguments.iter().map(|one| &one.elements);
                let terms: Vec<Expr> = match name {
                    "sum" => terms.flatten().copied().collect(),
                    _ => terms.map(|elements| elements[at % elements.len()]).collect(),
                };
                self.eliminate(total, &terms).map_err(|why| Halt::Invalid(why.into()).at(span))?;
            }
        }
        Ok(())
    }

    /// Notes the values at which a `bound` admits an observation. If it is a real unknown, its
    /// coordinate then has no wall for a gradient to run into.
    fn allow(&mut self, observer: usize, bound: Expr, [from, to]: [f64; 2]) -> Located<()> {
        let tightest = if from.is_finite() { Op::Min } else { Op::Max };
        let parts = if bound.op() == Some(tightest) { bound.operands() } else { vec![bound] };
        for input in parts.into_iter().filter_map(Expr::as_input) {
            let unknown = self.inputs[input].0;
            let Unknown { node, domain, allowed, .. } = self.found.unknowns[unknown];
            let Domain::Between([least, most]) = domain else { continue };
            if self.is_discrete(unknown) || self.found.network.offsets(node).len() != 1 {
                continue;
            }
            let allowed = [from.max(allowed[0]), to.min(allowed[1])];
            if allowed[0].max(least) >= allowed[1].min(most) {
                let message = format!("its value is impossible for any {}", self.name(node));
                return invalid(self.relation(observer).span, message);
            }
            self.found.unknowns[unknown].allowed = allowed;
        }
        Ok(())
    }

    fn is_discrete(&self, unknown: usize) -> bool {
        let stochastic = self.relation(self.found.unknowns[unknown].node).stochastic();
        stochastic.is_some_and(|one| one.distribution.is_discrete())
    }

    /// Whether an unknown is one number that no other observation has claimed.
    fn is_free_scalar(&self, unknown: usize) -> bool {
        let own = &self.found.unknowns[unknown];
        matches!(own.domain, Domain::Between(_))
            && self.found.network.offsets(own.node).len() == 1
            && own.window.is_none()
            && own.remainder.is_none()
    }

    /// Hands an observed interval over to its first argument, if that is itself an unknown.
    fn confine(&mut self, observer: usize, law: &Law, outcome: &Array) -> Located<()> {
        let (Some(outcome), Some(input)) = (
            outcome.as_scalar().and_then(Expr::as_constant),
            law.arguments[0].as_scalar().and_then(Expr::as_input),
        ) else {
            return Ok(());
        };
        let unknown = self.inputs[input].0;
        let vertex = self.found.unknowns[unknown].vertex as u32;
        if !self.is_free_scalar(unknown) || self.evaluator.memory.reads.first() != Some(&vertex) {
            return Ok(());
        }
        let is_discrete = self.is_discrete(unknown);
        let [lower, upper] =
            window(law.distribution, outcome, law.arguments[1].clone(), is_discrete);
        let ends = lower.as_constant().zip(upper.as_constant()).map(<[f64; 2]>::from);
        if let (Some([lower, upper]), Domain::Between([least, most])) =
            (ends, self.found.unknowns[unknown].domain)
            && let (from, to) = (lower.max(least), upper.min(most))
            && (from > to || from == to && !is_discrete)
        {
            let name = self.name(self.found.unknowns[unknown].node);
            let message = format!("{name} cannot lie between {lower} and {upper}, as this says");
            return invalid(self.relation(observer).span, message);
        }
        self.evaluator.memory.reads.remove(0);
        self.found.unknowns[unknown].window = Some(Window { observer, ends });
        Ok(())
    }

    /// Lets the latest unknown among the `terms` be what the others leave of `total`. No move of
    /// one term alone could keep the sum.
    fn eliminate(&mut self, total: Expr, terms: &[Expr]) -> Result<(), &'static str> {
        let (known, varying): (Vec<Expr>, Vec<Expr>) = terms.iter().partition(|x| x.is_constant());
        let total = (total - Expr::sum(known)).as_constant().unwrap_or(f64::NAN);
        let inputs: Option<Vec<usize>> = varying.iter().map(|x| x.as_input()).collect();
        let mut inputs =
            inputs.ok_or("each term of an observed sum must be a stochastic node or be known")?;
        inputs.sort_unstable();
        if inputs.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err("the terms of an observed sum must be different nodes");
        }
        let Some(last) = inputs.pop() else {
            return if total == 0.0 { Ok(()) } else { Err("its known terms have another sum") };
        };
        let last = self.inputs[last].0;
        if !self.is_free_scalar(last) {
            return Err("observed sums of multivariate or censored nodes, or that share their \
                        terms, are not supported");
        }
        let is_discrete = self.is_discrete(last);
        if inputs.iter().any(|&input| self.is_discrete(self.inputs[input].0) != is_discrete) {
            return Err("the terms of an observed sum must be all discrete, or all continuous");
        } else if is_discrete && total.fract() != 0.0 {
            return Err("a sum of whole numbers must be whole");
        }
        let other = |&input: &usize| {
            let (unknown, offset) =
                (&self.found.unknowns[self.inputs[input].0], self.inputs[input].1);
            let variable = self.relation(unknown.node).target.variable;
            (Element { variable, offset: offset as usize }, unknown.vertex)
        };
        let others = inputs.iter().map(other).collect();
        self.found.unknowns[last].remainder = Some(Remainder { total, others });
        Ok(())
    }
}
