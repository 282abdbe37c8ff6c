//! Splits each addition into factors, and gives them their roles and observations.
//!
//! 1. A distribution of data is likelihood, and each of its rows is an observation. One of
//!    parameters is prior.
//! 2. A function of distributions, such as a mixture, is one factor. It is one observation if any of
//!    them is of data.
//! 3. A tail that is subtracted goes with the density of the same family and parameters.
//! 4. The rest of a statement shares the role of its distributions, and their observation if they
//!    have just one. If they have no one role, it is likelihood if it reads data, and else prior.

use std::collections::VecDeque;
use std::sync::Arc;

use mcmc_graph::{Expr, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ledger::{Addend, Addition};
use super::marks::{Holders, Mark, Part, Subject};
use super::{Distribution, Factor, Form, Role};

/// Weights that differ by a smaller share are equal but for rounding.
const ROUNDING: f64 = 1e-9;

/// Where a factor belongs.
#[derive(Clone, Copy, PartialEq)]
struct Home {
    role: Role,
    is_guessed: bool,
    observation: Option<usize>,
}

/// A density that a tail may still truncate.
struct Untruncated {
    home: Home,
    weight: f64,
    statement: usize,
}

/// A family with its parameters.
pub(super) type Key = (Arc<str>, Vec<Expr>);

pub(super) fn key(distribution: &Distribution) -> Key {
    let parameters = distribution.arguments.iter().flat_map(|value| value.scalars());
    (distribution.family.clone(), parameters.collect())
}

struct Assignment {
    marks: Vec<Mark>,
    holders: Holders,
    factors: Vec<Factor>,
    /// The observation that each mark has led to, and how many there are.
    observation_of: Vec<Option<usize>>,
    observations: usize,
    families_with_tails: FxHashSet<Arc<str>>,
    untruncated: FxHashMap<Key, VecDeque<Untruncated>>,
    /// The number of the current statement, and what the homes of its distributions have in
    /// common: `Some(None)` if not even a role.
    statement: usize,
    shared: Option<Option<Home>>,
}

/// The factors, which still hold marks, and the number of observations.
pub(super) fn assign(mut marks: Vec<Mark>, additions: &[Addition]) -> (Vec<Factor>, usize) {
    let roots: Vec<Expr> = additions.iter().map(|addition| addition.term).collect();
    let holders = Holders::find(&roots, &marks);
    // A user's density has dropped whatever the distributions within it have.
    for at in 0..marks.len() {
        let inner = holders.open(marks[at].sampled).0;
        marks[at].dropped += inner.iter().map(|part| dropped(&marks, part)).sum::<f64>();
    }
    let tails = marks.iter().map(|mark| &mark.distribution).filter(|one| one.form != Form::Density);
    let mut assignment = Assignment {
        families_with_tails: tails.map(|tail| tail.family.clone()).collect(),
        observation_of: vec![None; marks.len()],
        marks,
        holders,
        factors: Vec::new(),
        observations: 0,
        untruncated: FxHashMap::default(),
        statement: 0,
        shared: None,
    };
    additions.iter().for_each(|addition| assignment.split(addition));
    (assignment.factors, assignment.observations)
}

fn dropped(marks: &[Mark], part: &Part) -> f64 {
    if part.is_direct { part.weight * marks[part.mark].dropped } else { 0.0 }
}

/// Whether a term is 0 wherever it is finite, and so only limits the support.
pub(super) fn is_wall(term: Expr) -> bool {
    let is_flat = |x: &Expr| x.is(0.0) || x.is(f64::NEG_INFINITY);
    term.op() == Some(Op::Select) && term.operands()[1..].iter().all(is_flat)
}

impl Assignment {
    fn split(&mut self, addition: &Addition) {
        if addition.addend == Addend::Jacobian {
            let home = Home { role: Role::Jacobian, is_guessed: false, observation: None };
            return self.push_formula(addition.term, home, addition);
        }
        if addition.addend == Addend::Term {
            (self.statement, self.shared) = (self.statement + 1, None);
        }
        let (parts, mut rest) = self.holders.open(addition.term);
        let is_truncating = |part: &Part| {
            part.weight < 0.0 && self.marks[part.mark].distribution.form != Form::Density
        };
        let (tails, parts): (Vec<Part>, Vec<Part>) = parts.into_iter().partition(is_truncating);
        // In `c * tail + (1 - c) * density`, the case that has no weight is no second observation.
        let has_one_case = parts.iter().filter(|part| part.weight != 0.0).count() == 1;
        let (leading, following): (Vec<Part>, Vec<Part>) = parts.into_iter().partition(|part| {
            self.marks[part.mark].subject > Subject::Literal
                && !(has_one_case && part.weight == 0.0)
        });
        leading.into_iter().for_each(|part| self.lead(part, addition));
        let is_led = self.shared.is_some();
        for part in following {
            match self.marks[part.mark].subject {
                Subject::Link => rest.push((part.weight.into(), part.node)),
                _ if is_led => self.push(part, self.common_home(addition), addition),
                _ => self.lead(part, addition),
            }
        }
        tails.into_iter().for_each(|tail| self.truncate(tail, addition));
        // Unlike a dot product, this keeps the NaN of an infinity that has no weight.
        let rest = Expr::sum(rest.into_iter().map(|(weight, term)| weight * term));
        self.push_formula(rest, self.common_home(addition), addition);
    }

    /// Adds a part whose own outcome decides where it belongs.
    fn lead(&mut self, part: Part, addition: &Addition) {
        let Mark { subject, ref distribution, .. } = self.marks[part.mark];
        let is_observed = subject != Subject::Parameter;
        // Under a branch on a parameter, other statements may be the same observation's cases.
        let observation = (is_observed && addition.lanes.is(1.0)).then(|| {
            *self.observation_of[part.mark].get_or_insert_with(|| {
                self.observations += 1;
                self.observations - 1
            })
        });
        let role = if is_observed { Role::Likelihood } else { Role::Prior };
        let is_guessed = matches!(subject, Subject::Literal | Subject::Residual);
        let home = Home { role, is_guessed, observation };
        self.shared = Some(match self.shared {
            None => Some(home),
            Some(shared) => shared.filter(|shared| shared.role == role).map(|shared| Home {
                role,
                is_guessed: is_guessed || shared.is_guessed,
                observation: observation.filter(|_| shared.observation == observation),
            }),
        });
        if part.is_direct
            && part.weight > 0.0
            && self.families_with_tails.contains(&distribution.family)
        {
            let density = Untruncated { home, weight: part.weight, statement: self.statement };
            self.untruncated.entry(key(distribution)).or_default().push_back(density);
        }
        self.push(part, home, addition);
    }

    /// Shares a subtracted tail among the densities that it truncates: the first ones of its own
    /// statement, or else all earlier ones if its weight is just theirs.
    fn truncate(&mut self, tail: Part, addition: &Addition) {
        let mut left = -tail.weight;
        let (noise, mut home, mut shares) =
            (ROUNDING * left, self.common_home(addition), Vec::new());
        if let Some(densities) = self.untruncated.get_mut(&key(&self.marks[tail.mark].distribution))
        {
            let mut first = densities.partition_point(|one| one.statement < self.statement);
            if first == densities.len()
                && let Some(last) = densities.back()
            {
                if self.shared.is_none() {
                    home = Home { observation: None, ..last.home };
                }
                let within = |sum: f64, one: &Untruncated| {
                    Some(sum + one.weight).filter(|&sum| sum <= left + noise)
                };
                if densities.iter().try_fold(0.0, within).is_some_and(|sum| sum >= left - noise) {
                    first = 0;
                }
            }
            while left > noise
                && let Some(density) = densities.get_mut(first)
            {
                let share = left.min(density.weight);
                shares.push((share, density.home));
                (left, density.weight) = (left - share, density.weight - share);
                if density.weight <= ROUNDING * share {
                    densities.remove(first);
                }
            }
        }
        shares.extend((left > noise).then_some((left, home)));
        for (share, home) in shares {
            self.push(Part { weight: -share, ..tail }, home, addition);
        }
    }

    fn common_home(&self, addition: &Addition) -> Home {
        let role = if addition.origin.data { Role::Likelihood } else { Role::Prior };
        self.shared.flatten().unwrap_or(Home { role, is_guessed: true, observation: None })
    }

    fn push(&mut self, part: Part, home: Home, addition: &Addition) {
        let mut factor = factor(part.weight * part.node, home, addition);
        factor.dropped = dropped(&self.marks, &part);
        if part.is_direct && addition.lanes.is(1.0) {
            let Mark { distribution, span, .. } = &self.marks[part.mark];
            (factor.distribution, factor.span) = (Some(distribution.clone()), *span);
            factor.weight = part.weight;
        }
        self.factors.push(factor);
    }

    fn push_formula(&mut self, term: Expr, home: Home, addition: &Addition) {
        if !term.is(0.0) {
            self.factors.push(factor(term, home, addition));
        }
    }
}

fn factor(term: Expr, home: Home, addition: &Addition) -> Factor {
    Factor {
        role: home.role,
        role_is_guessed: home.is_guessed,
        distribution: None,
        weight: 1.0,
        observation: home.observation,
        span: addition.span,
        sampled: addition.lanes.select(term, Expr::ZERO),
        dropped: 0.0,
    }
}
