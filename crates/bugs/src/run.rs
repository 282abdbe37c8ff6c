//! One pass through a planned model, on constants or on nodes of a graph.

use std::borrow::Cow;

use mcmc_compile::language::{Declaration, Journal, Manner, Run, Stage};
use mcmc_core::target::Block;
use mcmc_graph::Expr;
use mcmc_model::context::{Context, Halt, Outcome};
use mcmc_model::factor::{Addend, Origin};
use mcmc_model::span::{Located, Span, Stop};
use mcmc_model::value::Value;
use rustc_hash::FxHashMap;

use crate::evaluate::{Evaluated, Evaluator, Memory, Reading, Stall, law};
use crate::library::{Array, Law, LogDensity, Support};
use crate::network::{part, window};
use crate::plan::{Plan, Step, Term, bounds_of, narrowed};
use crate::survey::{Domain, Remainder, Unknown};
use crate::syntax::{Relation, Rule, Stochastic, Tree};
use crate::table::{Element, Table};

const OF_DATA: Origin = Origin { data: true, parameters: false };
const OF_PARAMETERS: Origin = Origin { data: false, parameters: true };

/// The variables, of which only those that change are copied. The survey has checked each read.
#[derive(Clone)]
struct Values<'a> {
    tables: &'a [Table],
    values: Vec<Cow<'a, [Expr]>>,
}

impl Memory for Values<'_> {
    fn dims(&mut self, variable: usize, _: Span) -> Evaluated<&[usize]> {
        Ok(&self.tables[variable].dims)
    }

    fn read(&mut self, element: Element) -> Reading {
        Reading::Value(self.values[element.variable][element.offset])
    }

    fn undefined(&mut self, _: Element, _: Span) -> Box<Stop> {
        unreachable!("each element reads as a value")
    }
}

pub struct Pass<'a> {
    plan: &'a Plan,
    evaluator: Evaluator<'a, Values<'a>>,
    journal: Journal,
    /// How many of the plan's computations the bounds of parameters have needed.
    computed: usize,
    deviance: Expr,
    /// The densities of observed categories by relation, category, and whether constants are dropped.
    categories: FxHashMap<(u32, Expr, bool), LogDensity>,
}

/// Which limits a law is given.
#[derive(Clone, Copy)]
enum Limited<'a> {
    AsWritten,
    /// Only by those that are not circular.
    AsDeclared,
    /// By the interval to which this unknown is censored.
    Censored(&'a Unknown),
}

impl<'a> Pass<'a> {
    pub fn new(tree: &'a Tree, plan: &'a Plan, context: Context, manner: Manner) -> Self {
        let values = plan.tables.iter().map(|table| Cow::from(&table.values)).collect();
        let evaluator = Evaluator::new(tree, Values { tables: &plan.tables, values }, context);
        let (journal, categories) = (Journal::new(manner), FxHashMap::default());
        Pass { plan, evaluator, journal, computed: 0, deviance: Expr::NAN, categories }
    }

    fn relation(&self, node: usize) -> &'a Relation {
        self.plan.network.relation(&self.evaluator.tree.model, node)
    }

    fn stochastic(&self, node: usize) -> &'a Stochastic {
        self.relation(node).stochastic().expect("the plan asks only stochastic nodes for a law")
    }

    /// Does `work` at a node's counters. A message gains the node's name.
    fn at<T>(&mut self, node: usize, work: impl FnOnce(&mut Self) -> Evaluated<T>) -> Located<T> {
        self.evaluator.set_counters(self.plan.network.counters(node));
        work(self).map_err(|stall| {
            let Stall::Stopped(stop) = stall else { unreachable!("a run never waits") };
            let (Plan { network, tables, .. }, variable) =
                (self.plan, self.relation(node).target.variable);
            let name = network.name(node, self.evaluator.tree, variable, &tables[variable]);
            stop.halt.concerning(&name).at(stop.span)
        })
    }

    fn values(&self, node: usize) -> impl Iterator<Item = Expr> {
        let values = &self.evaluator.memory.values[self.relation(node).target.variable];
        self.plan.network.offsets(node).iter().map(|&offset| values[offset as usize])
    }

    fn variable_mut(&mut self, node: usize) -> &mut [Expr] {
        let variable = self.relation(node).target.variable;
        self.evaluator.memory.values[variable].to_mut()
    }

    /// Gives a node's elements these values, but for those that are known.
    fn store(&mut self, node: usize, values: &[Expr]) {
        let known = &self.plan.tables[self.relation(node).target.variable].values;
        let (offsets, own) = (self.plan.network.offsets(node), self.variable_mut(node));
        for (&offset, &value) in offsets.iter().zip(values) {
            if known[offset as usize] == Expr::NAN {
                own[offset as usize] = value;
            }
        }
    }

    /// Applies a method of the node's law.
    fn with_law<T>(
        &mut self,
        node: usize,
        limited: Limited,
        apply: impl FnOnce(&Law, &mut Context) -> Outcome<T>,
    ) -> Located<T> {
        let interval = match limited {
            Limited::Censored(unknown) => self.observed_interval(unknown)?,
            _ => None,
        };
        let (own, stochastic) = (&self.plan.network.nodes[node], self.stochastic(node));
        self.at(node, |pass| {
            let arguments = pass.evaluator.arrays(&stochastic.arguments)?;
            let mut limit = |side: usize| match (limited, interval) {
                (Limited::AsDeclared, _) if own.is_circular[side] => Ok(None),
                (_, Some(ends)) => Ok(Some(ends[side]).filter(|x| !x.abs().is(f64::INFINITY))),
                _ => pass.evaluator.limit(stochastic, side),
            };
            let law = law(stochastic, &arguments, [limit(0)?, limit(1)?], own.renormalises);
            let span = pass.relation(node).span;
            let context = &mut pass.evaluator.context;
            context.conditions_before_call = context.conditions.len();
            Ok(apply(&law, context).map_err(|halt| halt.at(span))?)
        })
    }

    fn observed_interval(&mut self, unknown: &Unknown) -> Located<Option<[Expr; 2]>> {
        let Some(observer) = unknown.window.map(|window| window.observer) else { return Ok(None) };
        let own = self.stochastic(observer);
        let second = self.at(observer, |pass| pass.evaluator.evaluate(&own.arguments[1]))?;
        let outcome = self.values(observer).find_map(Expr::as_constant).unwrap_or(f64::NAN);
        let is_discrete = self.stochastic(unknown.node).distribution.is_discrete();
        Ok(Some(window(own.distribution, outcome, second.into_array(), is_discrete)))
    }

    fn support(&mut self, node: usize) -> Located<Support> {
        self.with_law(node, Limited::AsDeclared, |law, _| law.support())
    }

    fn take(&mut self, step: Step) -> Located<()> {
        let (unknown, limited) = match step {
            Step::Compute(node) => return self.compute(node),
            Step::Complete(at) => return self.complete(&self.plan.unknowns[at]),
            Step::Draw(at) => (&self.plan.unknowns[at], Limited::AsWritten),
            Step::DrawCensored(at) => {
                (&self.plan.unknowns[at], Limited::Censored(&self.plan.unknowns[at]))
            }
        };
        let drawn = self.with_law(unknown.node, limited, |law, context| law.draw(context))?;
        self.store(unknown.node, &drawn.elements);
        Ok(())
    }

    fn compute(&mut self, node: usize) -> Located<()> {
        if let Rule::Deterministic(value) = &self.relation(node).rule {
            let value = self.at(node, |pass| pass.evaluator.evaluate(value))?;
            self.store(node, value.elements());
        } else if let Support::Determined(value) = self.support(node)? {
            self.store(node, &value.elements);
        }
        Ok(())
    }

    fn complete(&mut self, unknown: &Unknown) -> Located<()> {
        let node = unknown.node;
        if let Some(Remainder { total, others }) = &unknown.remainder {
            let values = &self.evaluator.memory.values;
            let others = others.iter().map(|(other, _)| values[other.variable][other.offset]);
            self.store(node, &[*total - Expr::sum(others)]);
        } else if let Domain::Counts(last) = unknown.domain
            && let Support::Counts { total, .. } = self.support(node)?
        {
            let offsets = part(&self.plan.network.offsets, &unknown.missing);
            let values = self.variable_mut(node);
            let others = offsets.iter().filter(|&&at| at != last).map(|&at| values[at as usize]);
            values[last as usize] = total - Expr::sum(others);
        }
        Ok(())
    }

    fn log_density(&mut self, node: usize, origin: Origin) -> Located<LogDensity> {
        let (outcome, span) = (Vec::from_iter(self.values(node)), self.relation(node).span);
        let key = self.category_key(node, &outcome);
        if let Some(&known) = key.and_then(|key| self.categories.get(&key)) {
            return Ok(known);
        }
        let density = self.with_law(node, Limited::AsWritten, |law, context| {
            let dims = if outcome.len() == 1 { Vec::new() } else { law.dims()? };
            law.log_density(context, &Array::new(dims, outcome), origin, span)
        })?;
        self.categories.extend(key.map(|key| (key, density)));
        Ok(density)
    }

    /// Rows with the same weights and category share a density, which takes work for each weight.
    /// A ledger, though, marks each row.
    fn category_key(&self, node: usize, outcome: &[Expr]) -> Option<(u32, Expr, bool)> {
        let (own, context) = (self.stochastic(node), &self.evaluator.context);
        let mut parts = own.arguments.iter().chain(own.limits.iter().flatten());
        let is_shared = own.distribution.name() == "dcat"
            && context.ledger.is_none()
            && outcome[0].is_constant()
            && parts.all(|part| part.counters == 0);
        is_shared
            .then(|| (self.plan.network.nodes[node].relation, outcome[0], context.unnormalised))
    }

    fn add(&mut self, term: Term) -> Located<()> {
        self.evaluator.context.unnormalised = self.journal.manner.drops_constants;
        let (node, origin) = match term {
            Term::Likelihood(node) | Term::Condition(node) => (node, OF_DATA),
            Term::Prior(node) => (node, OF_PARAMETERS),
            Term::Censored(at) => (self.plan.unknowns[at].node, OF_DATA),
        };
        let span = self.relation(node).span;
        let LogDensity { density, truncation } = if let Term::Censored(at) = term {
            let limited = Limited::Censored(&self.plan.unknowns[at]);
            let mass =
                self.with_law(node, limited, |law, context| law.log_mass(context, origin, span));
            LogDensity { density: mass?, truncation: None }
        } else {
            self.log_density(node, origin)?
        };
        self.at(node, |Pass { journal, evaluator, .. }| {
            if density.is(f64::NEG_INFINITY) {
                let message = "its value is impossible under this distribution".into();
                return Err(Halt::Reject(message).at(span).into());
            }
            journal.add_term(&mut evaluator.context, density, Addend::Term, origin, span)?;
            let Some(term) = truncation else { return Ok(()) };
            Ok(journal.add_term(&mut evaluator.context, term, Addend::Truncation, origin, span)?)
        })
    }

    fn generate(&mut self) -> Located<()> {
        let conditions = self.evaluator.context.conditions.len();
        self.evaluator.context.unnormalised = false;
        self.plan.generated.iter().try_for_each(|&step| self.take(step))?;
        let mut terms = Vec::new();
        for term in self.plan.terms.iter().filter(|_| self.plan.stored.has_deviance) {
            if let &Term::Likelihood(node) = term {
                let LogDensity { density, truncation } = self.log_density(node, OF_DATA)?;
                terms.extend([density].into_iter().chain(truncation));
            }
        }
        self.deviance = -2.0 * Expr::sum(terms);
        // A draw that fails is NaN, and so is what follows from it. The other nodes stay.
        let context = &mut self.evaluator.context;
        context.settle_numbers(&[]);
        context.conditions.truncate(conditions);
        context.conditions_before_call = conditions;
        Ok(())
    }

    /// Does the remaining computations that are outputs, or those that are not.
    fn compute_rest(&mut self, outputs: bool) -> Located<()> {
        let rest = self.plan.computations[self.computed..].iter();
        rest.filter(|one| one.is_output == outputs).try_for_each(|one| self.take(one.step))
    }
}

impl Run for Pass<'_> {
    fn state(&mut self) -> (&mut Context, &mut Journal) {
        (&mut self.evaluator.context, &mut self.journal)
    }

    fn declare(&mut self, number: usize) -> Located<Option<Declaration>> {
        let Plan { groups, computations, unknowns, .. } = self.plan;
        let Some(group) = groups.get(number) else { return Ok(None) };
        if group.level == 0 {
            return Ok(Some(group.declaration.clone()));
        }
        while let Some(next) = computations.get(self.computed).filter(|one| one.level < group.level)
        {
            self.take(next.step)?;
            self.computed += 1;
        }
        let mut bounds = Vec::new();
        for members in group.members.chunk_by(|a, b| a.0 == b.0) {
            let unknown = &unknowns[members[0].0];
            let own = match self.support(unknown.node)? {
                Support::Between(lower, upper) => narrowed(unknown, [lower, upper]),
                Support::Counts { most, .. } => [Expr::ZERO, most],
                _ => unreachable!("a structure has level 0"),
            };
            bounds.resize(bounds.len() + members.len(), own);
        }
        Ok(Some(Declaration { transform: bounds_of(&bounds), ..group.declaration.clone() }))
    }

    fn assign(&mut self, number: usize, value: Value) {
        let group = &self.plan.groups[number];
        let values = self.evaluator.memory.values[group.variable].to_mut();
        for (&(_, offset), x) in group.members.iter().zip(value.scalars()) {
            values[offset as usize] = x;
        }
    }

    fn run(&mut self, stage: Stage) -> Located<()> {
        match stage {
            Stage::Transformed => self.compute_rest(true),
            Stage::Density => {
                self.compute_rest(false)?;
                self.plan.terms.iter().try_for_each(|&term| self.add(term))
            }
            // Where a record is rejected, every draw would be.
            Stage::Generated => self.generate().map_err(|stop| match stop.halt {
                Halt::Reject(message) if self.evaluator.context.stream.is_none() => {
                    Halt::Invalid(message).at(stop.span)
                }
                _ => stop,
            }),
        }
    }

    fn continued(&self) -> Box<dyn Run + '_> {
        let mut context = Context::default();
        context.intervals.clone_from(&self.evaluator.context.intervals);
        let evaluator = Evaluator::new(self.evaluator.tree, self.evaluator.memory.clone(), context);
        let (journal, categories) = (Journal::new(self.journal.manner), FxHashMap::default());
        Box::new(Pass { evaluator, journal, categories, ..*self })
    }

    fn scalars(&mut self, block: Block) -> Located<Vec<Expr>> {
        let mut scalars = Vec::new();
        for (_, at) in self.plan.stored.variables.iter().filter(|one| one.0.block == block) {
            match *at {
                Some(at) => scalars.extend_from_slice(&self.evaluator.memory.values[at]),
                None => scalars.push(self.deviance),
            }
        }
        Ok(scalars)
    }
}
