//! Unrolls a block, and finds an order in which each node follows those that it reads.
//!
//! Relations come in any order, and even their indices may be computed by others. So each node is
//! simply evaluated, with an input of a graph for each unknown. If it reads what is not there yet,
//! that is done first. The stack for this is explicit, since a series may be millions long.

mod layout;
mod notes;
mod observations;
mod visit;

use std::ops::Range;

use mcmc_compile::source::MAX_NESTING;
use mcmc_data::hints::shortened;
use mcmc_model::constraint::Structure;
use mcmc_model::context::{Context, Halt};
use mcmc_model::span::{Located, Span, Stop};
use notes::{Notes, Progress, Task};
use rustc_hash::FxHashMap;

use crate::evaluate::{Evaluated, Evaluator, Stall};
use crate::network::Network;
use crate::syntax::{Relation, Tree};
use crate::table::{Element, Table};

/// A node, or a value that nodes share.
pub struct Vertex {
    pub node: Option<u32>,
    /// Where [`Findings::parents`] has the vertices whose varying values it reads.
    pub parents: Range<u32>,
}

/// A stochastic node of which some element is not observed.
pub struct Unknown {
    pub node: usize,
    pub vertex: usize,
    /// Where [`Network::offsets`] has those elements.
    pub missing: Range<u32>,
    pub domain: Domain,
    pub is_partly_observed: bool,
    /// Whether it is known to lie within limits, which tells something of its parents.
    pub is_censored: bool,
    /// The observed `dinterval` or `dround` of it. That node does not count it among its parents.
    pub window: Option<Window>,
    pub remainder: Option<Remainder>,
    /// The values at which the observations that it bounds are possible.
    pub allowed: [f64; 2],
}

/// Every number.
pub const ANYWHERE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

#[derive(Clone, Copy, PartialEq)]
pub enum Domain {
    /// Numbers with these bounds. NaN is one that depends on other unknowns.
    Between([f64; 2]),
    Structure(Structure),
    /// Counts with a total, from which the element at this offset follows.
    Counts(u32),
}

#[derive(Clone, Copy)]
pub struct Window {
    pub observer: usize,
    /// Its ends, unless they vary.
    pub ends: Option<[f64; 2]>,
}

/// A term of an observed sum, which is what the others leave.
#[derive(Clone)]
pub struct Remainder {
    pub total: f64,
    /// Each with its vertex.
    pub others: Vec<(Element, usize)>,
}

#[derive(Default)]
pub struct Findings {
    pub network: Network,
    /// By variable. What varies is a node of the survey's graph.
    pub tables: Vec<Table>,
    /// Each after those that it reads.
    pub vertices: Vec<Vertex>,
    pub parents: Vec<u32>,
    /// By node.
    pub vertex_of: Vec<u32>,
    pub unknowns: Vec<Unknown>,
    /// The observed nodes that have a density.
    pub observed: Vec<usize>,
    /// The observed nodes that are functions of unknowns, and so only confine them.
    pub confining: Vec<usize>,
    /// The observed sums, each of which has made a [`Remainder`].
    pub sums: Vec<usize>,
    /// The vertices that circular limits read.
    pub limiting: Vec<u32>,
}

pub struct Survey<'a> {
    evaluator: Evaluator<'a, Notes<'a>>,
    relations: &'a [Relation],
    /// The numbers of the relations that define each variable.
    definitions: Vec<Vec<u32>>,
    /// What has been begun and waits, each for the next.
    path: Vec<Task>,
    /// The variables on the path.
    layouts: usize,
    /// For each input of the graph, its place among the unknowns and its offset.
    inputs: Vec<(usize, u32)>,
    /// The sizes of the nodes that have several elements.
    sizes: FxHashMap<usize, Vec<usize>>,
    found: Findings,
}

impl<'a> Survey<'a> {
    /// Surveys `relations` in the current graph, from the variables that are `given`. If the
    /// context has a stream, each unknown is drawn at once, as in the `data` block.
    pub fn of(
        tree: &'a Tree,
        relations: &'a [Relation],
        given: Vec<Option<Table>>,
        context: Context,
    ) -> Located<Findings> {
        let mut definitions = vec![Vec::new(); tree.names.len()];
        for (number, relation) in relations.iter().enumerate() {
            definitions[relation.target.variable].push(number as u32);
        }
        let evaluator = Evaluator::new(tree, Notes::new(tree, given, &definitions)?, context);
        let (path, inputs, sizes, found) = Default::default();
        let mut survey =
            Survey { evaluator, relations, definitions, path, layouts: 0, inputs, sizes, found };
        for Relation { target, .. } in relations {
            survey.settle(vec![Task::Variable(target.variable, target.span)])?;
        }
        for node in 0..survey.found.network.nodes.len() {
            if survey.evaluator.memory.nodes[node] != Progress::Done {
                survey.settle(vec![Task::Node(node)])?;
            }
        }
        survey.read_circular_limits()?;
        let Notes { tables, vertices, parents, vertex_of, .. } = survey.evaluator.memory;
        Ok(Findings { tables, vertices, parents, vertex_of, ..survey.found })
    }

    /// Does the `tasks`, the last one first, each after whatever it needs.
    fn settle(&mut self, mut tasks: Vec<Task>) -> Located<()> {
        while let Some(&task) = tasks.last() {
            let node = match task {
                Task::Node(node) => node,
                Task::Variable(variable, span) => {
                    self.settle_variable(variable, span)?;
                    tasks.pop();
                    continue;
                }
            };
            match std::mem::replace(&mut self.evaluator.memory.nodes[node], Progress::Begun) {
                Progress::Fresh => self.path.push(task),
                Progress::Begun => {}
                Progress::Done => {
                    self.evaluator.memory.nodes[node] = Progress::Done;
                    tasks.pop();
                    continue;
                }
            }
            match self.visit(node) {
                Ok(()) => _ = (tasks.pop(), self.path.pop()),
                Err(Stall::Waits) => tasks.extend(self.take_wanted()?),
                Err(Stall::Stopped(stop)) => return Err(self.concerning(node, *stop)),
            }
        }
        Ok(())
    }

    fn settle_variable(&mut self, variable: usize, span: Span) -> Located<()> {
        let task = Task::Variable(variable, span);
        match self.evaluator.memory.variables[variable] {
            Progress::Done => return Ok(()),
            Progress::Begun => return Err(self.cycle(task)),
            Progress::Fresh if self.layouts == MAX_NESTING => {
                let message = format!(
                    "the sizes here depend on a chain of over {MAX_NESTING} variables that come \
                     later; define them in order"
                );
                return Err(Halt::Limit(message).at(span));
            }
            Progress::Fresh => {}
        }
        self.evaluator.memory.variables[variable] = Progress::Begun;
        self.path.push(task);
        self.layouts += 1;
        self.lay_out(variable, span)?;
        self.layouts -= 1;
        self.path.pop();
        self.evaluator.memory.variables[variable] = Progress::Done;
        Ok(())
    }

    /// What the last evaluation waits for, the first at the end.
    fn take_wanted(&mut self) -> Located<Vec<Task>> {
        let mut wanted = std::mem::take(&mut self.evaluator.memory.wanted);
        if let Some(&begun) = wanted.iter().find(|&&task| self.evaluator.memory.is_begun(task)) {
            return Err(self.cycle(begun));
        }
        wanted.reverse();
        Ok(wanted)
    }

    /// Evaluates something that is no node, at these `counters`, after whatever it needs.
    fn persist<T>(
        &mut self,
        counters: &[i32],
        mut attempt: impl FnMut(&mut Self) -> Evaluated<T>,
    ) -> Located<T> {
        loop {
            self.evaluator.set_counters(counters);
            self.evaluator.memory.begin(true);
            match attempt(self) {
                Ok(value) => return Ok(value),
                Err(Stall::Stopped(stop)) => return Err(stop),
                Err(Stall::Waits) => self.take_wanted().and_then(|wanted| self.settle(wanted))?,
            }
        }
    }

    fn relation(&self, node: usize) -> &'a Relation {
        self.found.network.relation(self.relations, node)
    }

    fn name(&self, node: usize) -> String {
        let (variable, tree) = (self.relation(node).target.variable, self.evaluator.tree);
        self.found.network.name(node, tree, variable, &self.evaluator.memory.tables[variable])
    }

    fn concerning(&self, node: usize, Stop { halt, span }: Stop) -> Box<Stop> {
        halt.concerning(&self.name(node)).at(span)
    }

    /// The mistake of a task that waits for itself.
    fn cycle(&self, task: Task) -> Box<Stop> {
        let name = |&task: &Task| match task {
            Task::Node(node) => self.name(node),
            Task::Variable(variable, _) => format!("`{}`", self.evaluator.tree.names[variable]),
        };
        let first = self.path.iter().position(|one| one.is_same(task)).unwrap_or(0);
        let through = match &self.path[first + 1..] {
            [] => String::new(),
            others => format!(", through {}", shortened(others.iter().map(name))),
        };
        let relation = match task {
            Task::Node(node) => self.relation(node),
            Task::Variable(variable, span) => match self.definitions[variable].first() {
                Some(&first) => &self.relations[first as usize],
                None => return cyclic_sizes(&name(&task), &through, span),
            },
        };
        if matches!(task, Task::Variable(..)) && !relation.target.indices.is_empty() {
            return cyclic_sizes(&name(&task), &through, relation.target.span);
        }
        let message = format!("{} depends on itself{through}", name(&task));
        Halt::Invalid(message).at(relation.span)
    }
}

fn cyclic_sizes(name: &str, through: &str, span: Span) -> Box<Stop> {
    let advice = "state each range on the left, or declare the sizes with `var`";
    Halt::Invalid(format!("the sizes of {name} depend on itself{through}; {advice}")).at(span)
}
