//! Sorts the nodes of a surveyed model into the stages of a run.
//!
//! Only what an observation depends on is sampled. The rest is drawn forward for each kept draw. So
//! is a censored node that nothing observed reads: the density has the mass of its interval.

mod parameters;
mod stored;

use mcmc_compile::Aim;
use mcmc_graph::Expr;
use mcmc_model::constraint::Structure;
use mcmc_model::span::Located;
pub use parameters::{Group, bounds_of, narrowed};
pub use stored::Stored;

use crate::network::{Network, part};
use crate::survey::{ANYWHERE, Domain, Findings, Unknown};
use crate::syntax::{Stochastic, Tree};
use crate::table::Table;

pub struct Plan {
    pub network: Network,
    /// By variable, with NaN for what varies.
    pub tables: Vec<Table>,
    pub unknowns: Vec<Unknown>,
    /// The declarations of the parameters, by rising level.
    pub groups: Vec<Group>,
    /// What the density needs of the parameters, by rising level.
    pub computations: Vec<Computation>,
    /// In the order of the text.
    pub terms: Vec<Term>,
    pub generated: Vec<Step>,
    pub stored: Stored,
}

/// A parameter's level is 0 if its bounds are fixed, and otherwise above that of all that it reads.
pub type Level = u32;

pub struct Computation {
    pub step: Step,
    /// The highest level among the parameters that it needs.
    pub level: Level,
    /// Whether what is stored needs it too.
    pub is_output: bool,
}

/// A way to give a node its values.
#[derive(Clone, Copy)]
pub enum Step {
    /// Computes a deterministic node.
    Compute(usize),
    /// Computes the element of an unknown that a total leaves.
    Complete(usize),
    /// Draws an unknown.
    Draw(usize),
    /// Draws an unknown within its censoring interval.
    DrawCensored(usize),
}

#[derive(Clone, Copy)]
pub enum Term {
    /// The density of a node that is observed, at least in part.
    Likelihood(usize),
    /// The condition that an observed function states.
    Condition(usize),
    /// The density of a sampled node.
    Prior(usize),
    /// The mass of an unknown's censoring interval.
    Censored(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Sampled,
    /// Integrated out of the density, and drawn afterwards.
    Censored,
    Forward,
}

struct Planner<'a> {
    tree: &'a Tree,
    found: Findings,
    /// By vertex: its place among the unknowns, and whether the density reads it.
    unknown_at: Vec<Option<u32>>,
    is_needed: Vec<bool>,
    fates: Vec<Fate>,
}

impl Plan {
    /// Whether every node is drawn forward.
    pub fn observes_nothing(&self) -> bool {
        self.terms.is_empty()
    }

    /// Beside the parameters, only the variables that are `kept` are stored, if there is a list.
    pub fn new(tree: &Tree, found: Findings, aim: Aim, kept: Option<&[String]>) -> Located<Plan> {
        let mut unknown_at = vec![None; found.vertices.len()];
        for (number, unknown) in found.unknowns.iter().enumerate() {
            unknown_at[unknown.vertex] = Some(number as u32);
        }
        let is_needed = vec![false; found.vertices.len()];
        let fates = vec![Fate::Forward; found.unknowns.len()];
        let mut planner = Planner { tree, found, unknown_at, is_needed, fates };
        if aim.is_prior_only {
            planner.forget_observations();
        }
        planner.find_fates();
        let terms = planner.terms();
        let has_deviance = terms.iter().any(|term| !matches!(term, Term::Prior(_)));
        let stored = planner.stored(kept, has_deviance)?;
        let levels = planner.levels();
        let (computations, generated) = planner.steps(&levels, &planner.outputs(&stored, &terms));
        let groups = planner.groups(&levels, &stored);
        let Findings { network, mut tables, unknowns, .. } = planner.found;
        let values = tables.iter_mut().flat_map(|table| &mut table.values);
        values.filter(|x| !x.is_constant()).for_each(|x| *x = Expr::NAN);
        Ok(Plan { network, tables, unknowns, groups, computations, terms, generated, stored })
    }
}

impl<'a> Planner<'a> {
    fn parents(&self, vertex: usize) -> impl Iterator<Item = usize> {
        let own = part(&self.found.parents, &self.found.vertices[vertex].parents);
        own.iter().map(|&parent| parent as usize)
    }

    fn vertex(&self, node: usize) -> usize {
        self.found.vertex_of[node] as usize
    }

    fn variable(&self, node: usize) -> usize {
        self.found.network.relation(&self.tree.model, node).target.variable
    }

    fn stochastic(&self, unknown: &Unknown) -> &'a Stochastic {
        let relation = self.found.network.relation(&self.tree.model, unknown.node);
        relation.stochastic().expect("an unknown has a distribution")
    }

    fn varies(&self, node: usize) -> bool {
        let values = &self.found.tables[self.variable(node)].values;
        self.found.network.offsets(node).iter().any(|&at| !values[at as usize].is_constant())
    }

    fn forget_observations(&mut self) {
        let Findings { observed, confining, sums, unknowns, .. } = &mut self.found;
        [observed, confining, sums].into_iter().for_each(Vec::clear);
        for one in unknowns {
            (one.window, one.remainder, one.allowed) = (None, None, ANYWHERE);
            (one.is_censored, one.is_partly_observed) = (false, false);
        }
    }

    fn find_fates(&mut self) {
        let Findings { observed, confining, sums, limiting, .. } = &self.found;
        let mut is_needed = std::mem::take(&mut self.is_needed);
        for &node in observed.iter().chain(confining).chain(sums) {
            is_needed[self.vertex(node)] = true;
        }
        limiting.iter().for_each(|&vertex| is_needed[vertex as usize] = true);
        for vertex in (0..is_needed.len()).rev() {
            let mut reads_parents = is_needed[vertex];
            if let Some(unknown) = self.unknown_at[vertex] {
                let fate = self.fate(&self.found.unknowns[unknown as usize], is_needed[vertex]);
                (is_needed[vertex], reads_parents) = (fate == Fate::Sampled, fate != Fate::Forward);
                self.fates[unknown as usize] = fate;
            }
            if reads_parents {
                self.parents(vertex).for_each(|parent| is_needed[parent] = true);
            }
        }
        self.is_needed = is_needed;
    }

    fn fate(&self, unknown: &Unknown, is_read: bool) -> Fate {
        let own = self.stochastic(unknown);
        let has_one_interval = match unknown.window {
            _ if is_read || unknown.is_partly_observed => return Fate::Sampled,
            Some(_) => own.limits.iter().all(Option::is_none),
            None if unknown.is_censored => true,
            None => return Fate::Forward,
        };
        let has_mass = own.distribution.can_be_truncated() && own.distribution.is_proper();
        if has_one_interval && has_mass { Fate::Censored } else { Fate::Sampled }
    }

    fn terms(&self) -> Vec<Term> {
        let Findings { observed, confining, unknowns, network, .. } = &self.found;
        let mut terms = Vec::from_iter(observed.iter().map(|&node| (node, Term::Likelihood(node))));
        let mut is_absorbed = vec![false; network.nodes.len()];
        for (number, (unknown, fate)) in unknowns.iter().zip(&self.fates).enumerate() {
            let term = match fate {
                Fate::Forward => continue,
                Fate::Censored => Term::Censored(number),
                Fate::Sampled if unknown.is_partly_observed => Term::Likelihood(unknown.node),
                Fate::Sampled => Term::Prior(unknown.node),
            };
            terms.push((unknown.node, term));
            if let Some(window) = unknown.window {
                is_absorbed[window.observer] = *fate == Fate::Censored || window.ends.is_some();
            }
        }
        let conditions = confining.iter().filter(|&&node| !is_absorbed[node]);
        terms.extend(conditions.map(|&node| (node, Term::Condition(node))));
        // The density of a simplex spares later ones the sum of its shares.
        let is_simplex = |node: usize| {
            let unknown = self.unknown_at[self.vertex(node)];
            unknown.is_some_and(|at| {
                unknowns[at as usize].domain == Domain::Structure(Structure::Simplex)
            })
        };
        terms.sort_by_cached_key(|&(node, _)| {
            (!is_simplex(node), network.nodes[node].relation, node)
        });
        terms.into_iter().map(|(_, term)| term).collect()
    }

    /// By vertex.
    fn levels(&self) -> Vec<Level> {
        let mut levels = Vec::with_capacity(self.is_needed.len());
        for vertex in 0..self.is_needed.len() {
            let above = self.parents(vertex).map(|parent| levels[parent]).max().unwrap_or(0);
            let level = match self.unknown_at[vertex].map(|at| &self.found.unknowns[at as usize]) {
                None => above,
                Some(Unknown { remainder: Some(remainder), .. }) => {
                    remainder.others.iter().map(|&(_, other)| levels[other]).max().unwrap_or(0)
                }
                Some(unknown) => match unknown.domain {
                    Domain::Between(bounds) if !bounds.iter().any(|x| x.is_nan()) => 0,
                    Domain::Structure(_) => 0,
                    _ => above + 1,
                },
            };
            levels.push(level);
        }
        levels
    }

    /// By vertex, whether what is stored needs it.
    fn outputs(&self, stored: &Stored, terms: &[Term]) -> Vec<bool> {
        let Findings { vertices, unknowns, .. } = &self.found;
        let is_kept = |node: u32| stored.is_kept[self.variable(node as usize)];
        let mut is_output =
            Vec::from_iter(vertices.iter().map(|one| one.node.is_some_and(is_kept)));
        for term in terms.iter().filter(|_| stored.has_deviance) {
            if let &Term::Likelihood(node) = term {
                is_output[self.vertex(node)] = true;
            }
        }
        for unknown in unknowns {
            is_output[unknown.vertex] |= is_completed(unknown);
            unknown.window.inspect(|window| is_output[self.vertex(window.observer)] = true);
        }
        self.found.limiting.iter().for_each(|&vertex| is_output[vertex as usize] = true);
        for vertex in (0..vertices.len()).rev() {
            if is_output[vertex] {
                self.parents(vertex).for_each(|parent| is_output[parent] = true);
            }
        }
        is_output
    }

    fn steps(&self, levels: &[Level], is_output: &[bool]) -> (Vec<Computation>, Vec<Step>) {
        let (mut computations, mut generated) = (Vec::new(), Vec::new());
        for (vertex, node) in self.found.vertices.iter().map(|one| one.node).enumerate() {
            let Some(node) = node.filter(|&node| self.varies(node as usize)) else { continue };
            let step =
                match self.unknown_at[vertex].map(|at| (at as usize, self.fates[at as usize])) {
                    None => Step::Compute(node as usize),
                    Some((at, Fate::Forward)) => Step::Draw(at),
                    Some((at, Fate::Censored)) => Step::DrawCensored(at),
                    Some((at, _)) if is_completed(&self.found.unknowns[at]) => Step::Complete(at),
                    Some(_) => continue,
                };
            let (level, is_output) = (levels[vertex], is_output[vertex]);
            if self.is_needed[vertex] {
                computations.push(Computation { step, level, is_output });
            } else if is_output {
                generated.push(step);
            }
        }
        computations.sort_by_key(|one| one.level);
        (computations, generated)
    }
}

fn is_completed(unknown: &Unknown) -> bool {
    unknown.remainder.is_some() || matches!(unknown.domain, Domain::Counts(_))
}
