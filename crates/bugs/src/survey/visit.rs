//! Evaluates one node, and notes what kind it is.

use mcmc_graph::Expr;
use mcmc_model::constraint::Structure;
use mcmc_model::context::Halt;
use mcmc_model::span::Located;

use super::notes::Progress;
use super::{ANYWHERE, Domain, Survey, Unknown};
use crate::evaluate::{Evaluated, Memory, Reading, Stall, invalid, law};
use crate::library::{Law, Support};
use crate::network::part;
use crate::syntax::{Expression, Limiting, Rule, Stochastic};
use crate::table::{Element, are_alike, describe};

/// On the scale of a logit or a logarithm, effects hardly ever get this far from 0.
const LEAST_GUARD: f64 = 10.0;

/// Whether the bounds of a random effect only guard against overflow, as in `T(-16, 16)`. The
/// density still demands them, but a bounded coordinate would keep the effect from being whitened.
fn are_guards(law: &Law, [lower, upper]: [f64; 2]) -> bool {
    law.distribution.name() == "dnorm"
        && !law.arguments[1].elements[0].is_constant()
        && lower == -upper
        && upper >= LEAST_GUARD
}

impl Survey<'_> {
    pub(super) fn visit(&mut self, node: usize) -> Evaluated<()> {
        self.evaluator.set_counters(self.found.network.counters(node));
        self.evaluator.memory.begin(false);
        match &self.relation(node).rule {
            _ if self.found.network.offsets(node).is_empty() => {}
            Rule::Deterministic(value) => self.visit_deterministic(node, value)?,
            Rule::Stochastic(stochastic) => self.visit_stochastic(node, stochastic)?,
        }
        let notes = &mut self.evaluator.memory;
        notes.vertex_of[node] = notes.add_vertex(Some(node as u32), 0);
        notes.nodes[node] = Progress::Done;
        // Nothing is sampled from this graph.
        self.evaluator.context.conditions.clear();
        self.evaluator.context.conditions_before_call = 0;
        Ok(())
    }

    /// A loop may run over the padding of a ragged array, as long as nothing needs what it gives there.
    fn visit_deterministic(&mut self, node: usize, value: &Expression) -> Evaluated<()> {
        let is_in_loop = !self.relation(node).loops.is_empty();
        match self.evaluator.evaluate(value) {
            Err(Stall::Stopped(mistake)) if is_in_loop && self.evaluator.memory.has_met_gap => {
                self.evaluator.memory.reads.clear();
                self.evaluator.memory.padding.insert(node, mistake);
            }
            value => {
                let value = value?;
                self.check_sizes(node, value.dims())?;
                self.store(node, value.elements());
            }
        }
        Ok(())
    }

    fn check_sizes(&self, node: usize, right: &[usize]) -> Evaluated<()> {
        let is_one = self.found.network.offsets(node).len() == 1;
        let left = if is_one { &[][..] } else { &self.sizes[&node] };
        if are_alike(left, right) {
            return Ok(());
        }
        let (left, right) = (describe(left), describe(right));
        invalid(self.relation(node).span, format!("the left is {left}, but the right is {right}"))
    }

    /// Gives the node's elements these values, unless they have one.
    fn store(&mut self, node: usize, values: &[Expr]) {
        let variable = self.relation(node).target.variable;
        let table = &mut self.evaluator.memory.tables[variable].values;
        for (&offset, &value) in self.found.network.offsets(node).iter().zip(values) {
            if table[offset as usize] == Expr::NAN {
                table[offset as usize] = value;
            }
        }
    }

    /// An element is 0 where its `weight` is: a Dirichlet's concentration, or an area's neighbours.
    fn store_zeros(&mut self, node: usize, weights: &[Expr]) {
        let is_zero = |x: &Expr| if x.is(0.0) { Expr::ZERO } else { Expr::NAN };
        self.store(node, &Vec::from_iter(weights.iter().map(is_zero)));
    }

    fn visit_stochastic(&mut self, node: usize, stochastic: &Stochastic) -> Evaluated<()> {
        let span = self.relation(node).span;
        let outcome = self.observed_values(node)?;
        let arguments = self.evaluator.arrays(&stochastic.arguments)?;
        let limits = [self.bound(node, stochastic, 0)?, self.bound(node, stochastic, 1)?];
        let own = &mut self.found.network.nodes[node];
        let is_fixed =
            arguments.iter().flat_map(|one| &one.elements).chain(limits.iter().flatten());
        let is_fixed = is_fixed.copied().all(Expr::is_constant) && own.is_circular == [false; 2];
        let missing = outcome.iter().filter(|&&x| x == Expr::NAN).count();
        // With nothing to learn from the censoring, `I(,)` states a prior.
        own.renormalises |= is_fixed && missing > 0 && stochastic.distribution.can_be_truncated();
        let law = law(stochastic, &arguments, limits, own.renormalises);
        let dims = law.dims().map_err(|halt| halt.at(span))?;
        self.check_sizes(node, &dims)?;
        if missing == 0 {
            return Ok(self.observe(node, &law, dims, outcome, is_fixed)?);
        }
        let support = law.support().map_err(|halt| halt.at(span))?;
        let is_partly_observed = missing < outcome.len();
        if is_partly_observed && !matches!(support, Support::Between(..)) {
            let name = law.distribution.name();
            return invalid(span, format!("a `{name}` node must be observed whole, or not at all"));
        }
        match support {
            Support::Determined(value) => self.store(node, &value.elements),
            _ if self.evaluator.context.stream.is_some() => {
                let drawn = law.draw(&mut self.evaluator.context).map_err(|halt| halt.at(span))?;
                self.store(node, &drawn.elements);
            }
            _ => self.add_unknown(node, &law, &support, is_partly_observed)?,
        }
        Ok(())
    }

    /// What the data, or a deterministic relation on data, say of a node's elements.
    fn observed_values(&mut self, node: usize) -> Evaluated<Vec<Expr>> {
        let (variable, mut values) = (self.relation(node).target.variable, Vec::new());
        for &offset in self.found.network.offsets(node) {
            let (notes, offset) = (&mut self.evaluator.memory, offset as usize);
            let definer = notes.definers[variable][offset] as usize;
            if definer != node
                && let Reading::Value(x) = notes.read(Element { variable, offset })
                && !x.is_constant()
            {
                return Err(self.defined_twice("it", definer, node).into());
            }
            values.push(notes.tables[variable].values[offset]);
        }
        if self.evaluator.memory.wanted.is_empty() { Ok(values) } else { Err(Stall::Waits) }
    }

    /// A limit, unless it is circular. WinBUGS orders two nodes by censoring each at the other.
    fn bound(&mut self, node: usize, own: &Stochastic, side: usize) -> Evaluated<Option<Expr>> {
        if self.found.network.nodes[node].is_circular[side] {
            return Ok(None);
        }
        let limit = self.evaluator.limit(own, side);
        let notes = &mut self.evaluator.memory;
        if own.limiting == Limiting::Censoring && notes.wanted.iter().any(|&x| notes.is_begun(x)) {
            notes.wanted.clear();
            self.found.network.nodes[node].is_circular[side] = true;
            return Ok(None);
        }
        limit
    }

    pub(super) fn read_circular_limits(&mut self) -> Located<()> {
        for node in 0..self.found.network.nodes.len() {
            let Some(own) = self.relation(node).stochastic() else { continue };
            let is_circular = self.found.network.nodes[node].is_circular;
            for side in (0..2).filter(|&side| is_circular[side]) {
                let counters = self.found.network.counters(node).to_vec();
                self.persist(&counters, |survey| survey.evaluator.limit(own, side))?;
                self.found.limiting.append(&mut self.evaluator.memory.reads);
                self.found.limiting.push(self.evaluator.memory.vertex_of[node]);
            }
        }
        Ok(())
    }

    fn add_unknown(
        &mut self,
        node: usize,
        law: &Law,
        support: &Support,
        is_partly_observed: bool,
    ) -> Located<()> {
        let relation = self.relation(node);
        // These weights are a Dirichlet's concentrations, or a multinomial's probabilities.
        let weights = law.arguments.first().map_or(&[][..], |first| &first.elements);
        let (domain, bounds) = match *support {
            Support::Between(lower, upper) => {
                let known = [lower, upper].map(|x| x.as_constant().unwrap_or(f64::NAN));
                (
                    Domain::Between(if are_guards(law, known) { ANYWHERE } else { known }),
                    [lower, upper],
                )
            }
            Support::Counts { most, .. } => {
                let last = weights.iter().rposition(|x| !x.is(0.0)).unwrap_or(0);
                (Domain::Counts(self.found.network.offsets(node)[last]), [Expr::ZERO, most])
            }
            Support::Simplex => {
                self.store_zeros(node, weights);
                (Domain::Structure(Structure::Simplex), [Expr::NAN; 2])
            }
            Support::PositiveDefinite => (Domain::Structure(Structure::CovMatrix), [Expr::NAN; 2]),
            _ => {
                if let [_, _, neighbours, _] = law.arguments {
                    self.store_zeros(node, &neighbours.elements);
                }
                (Domain::Structure(Structure::SumToZeroVector), [Expr::NAN; 2])
            }
        };
        if let Domain::Between([lower, upper]) = domain
            && (lower > upper || lower == upper && !law.distribution.is_discrete())
        {
            let message = format!("no value lies between its bounds, {lower} and {upper}");
            return Err(Halt::Invalid(message).at(relation.span));
        }
        let (network, context) = (&mut self.found.network, &mut self.evaluator.context);
        let interval = law.distribution.is_discrete().then(|| {
            let [lower, upper] = bounds.map(|bound| context.range(bound).ok());
            (lower.map_or(f64::NEG_INFINITY, |x| x.0), upper.map_or(f64::INFINITY, |x| x.1))
        });
        let values = &mut self.evaluator.memory.tables[relation.target.variable].values;
        let mut missing = network.nodes[node].elements.clone();
        if network.offsets(node).iter().any(|&offset| values[offset as usize] != Expr::NAN) {
            let mut offsets = network.offsets(node).to_vec();
            offsets.retain(|&offset| values[offset as usize] == Expr::NAN);
            missing = network.offsets.len() as u32..(network.offsets.len() + offsets.len()) as u32;
            network.offsets.extend(offsets);
        }
        for &offset in part(&network.offsets, &missing) {
            let input = Expr::input(self.inputs.len());
            context.intervals.extend(interval.map(|interval| (input, interval)));
            values[offset as usize] = input;
            self.inputs.push((self.found.unknowns.len(), offset));
        }
        let has_limits =
            relation.stochastic().is_some_and(|own| own.limits.iter().any(Option::is_some));
        self.found.unknowns.push(Unknown {
            node,
            vertex: self.evaluator.memory.vertices.len(),
            missing,
            domain,
            is_partly_observed,
            is_censored: has_limits && !network.nodes[node].renormalises,
            window: None,
            remainder: None,
            allowed: ANYWHERE,
        });
        Ok(())
    }
}
