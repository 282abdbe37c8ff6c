//! Affine nodes spelled out in *states*, the variables in which the block's precision is sparse.
//!
//! At first the states are the latent coordinates. A recurrence, such as a cumulative sum, would
//! depend on ever more of them, so each of its links takes the place of its innovation.

use std::ops::Range;

use mcmc_graph::{Expr, Op};
use rustc_hash::FxHashMap;

use crate::choice::Choice;
use crate::degrees::{Degree, Degrees, Part, Sum, place, split};
use crate::policy;

/// The state of an entry that has none.
pub const OFFSET: u32 = u32::MAX;

/// `number * factor * state`, where the factor is free of the block.
#[derive(Clone, Copy)]
pub struct Entry {
    pub state: u32,
    pub factor: Expr,
    pub number: f64,
}

#[derive(Clone)]
pub struct State {
    /// As a function of the model's coordinates.
    pub value: Expr,
    /// The place among the latent coordinates that it has taken.
    pub position: u32,
    /// The number of the latent parameter that this place belongs to.
    pub parameter: u32,
    /// How many exchanges lie between it and a coordinate.
    generation: u8,
    /// The later states that it has fed.
    uses: u8,
    /// What it is in later states, once one has taken its place.
    definition: Option<Range<usize>>,
}

/// Products of factors, which repeat from row to row.
#[derive(Default)]
pub struct Products(FxHashMap<(Expr, Expr), Expr>);

impl Products {
    #[inline]
    pub fn of(&mut self, a: Expr, b: Expr) -> Expr {
        match (a, b) {
            (Expr::ONE, other) | (other, Expr::ONE) => other,
            _ => *self.0.entry((a, b)).or_insert_with(|| a * b),
        }
    }
}

pub struct Forms<'a> {
    degrees: &'a Degrees,
    pub states: Vec<State>,
    /// The coefficient of each innovation in the state that took its place: a number and a factor.
    pub pivots: Vec<(f64, Expr)>,
    /// Where the entries of a shared node are stored.
    known: Vec<Option<(u32, u32)>>,
    stored: Vec<Entry>,
    sizes: Vec<usize>,
    /// How many more entries may be written.
    allowance: usize,
    products: Products,
    pending: Vec<Part>,
    retired: Vec<Entry>,
    sum: Sum,
}

impl<'a> Forms<'a> {
    /// Gives up if the forms grow far larger than the graph.
    pub fn new(degrees: &'a Degrees, choice: &Choice) -> Option<Self> {
        let mut forms = Self {
            degrees,
            states: Vec::new(),
            pivots: Vec::new(),
            known: degrees.table(None),
            stored: Vec::new(),
            sizes: choice.latent.iter().map(|one| one.coordinates.len()).collect(),
            allowance: policy::ENTRIES[0] + policy::ENTRIES[1] * degrees.operands,
            products: Products::default(),
            pending: Vec::new(),
            retired: Vec::new(),
            sum: Sum::default(),
        };
        for (parameter, latent) in (0..).zip(&choice.latent) {
            for value in latent.coordinates.clone().map(Expr::input) {
                let position = forms.states.len() as u32;
                let (generation, uses, definition) = (0, 0, None);
                forms
                    .add(value, State { value, position, parameter, generation, uses, definition });
            }
        }
        let (past, future) = chain_lengths(degrees);
        let mut form = Vec::new();
        for &node in &degrees.nodes {
            let at = place(node);
            if degrees.of(node) != Degree::Affine || forms.known[at].is_some() {
                continue;
            }
            let is_link = past[at].saturating_add(future[at]) > policy::RECURRENCE
                && future[at] >= policy::LEAST_FUTURE;
            if degrees.is_shared(node) {
                forms.expand(node, &mut form)?;
                if is_link {
                    gather(&mut form);
                }
                if !(is_link && forms.exchange(node, &form)) {
                    forms.remember(node, &form);
                }
            }
        }
        Some(forms)
    }

    fn add(&mut self, node: Expr, state: State) {
        let entry = Entry { state: self.states.len() as u32, factor: Expr::ONE, number: 1.0 };
        self.remember(node, &[entry]);
        self.states.push(state);
    }

    fn remember(&mut self, node: Expr, form: &[Entry]) {
        let start = self.stored.len() as u32;
        self.stored.extend_from_slice(form);
        if let Some(known) = self.known.get_mut(place(node)) {
            *known = Some((start, self.stored.len() as u32));
        }
    }

    /// Makes `node` a state in place of its innovation, and returns whether it has one.
    fn exchange(&mut self, node: Expr, form: &[Entry]) -> bool {
        let members = &form[..form.partition_point(|entry| entry.state != OFFSET)];
        let state = |entry: &Entry| &self.states[entry.state as usize];
        let is_innovation = |entry: &&Entry| {
            state(entry).uses <= policy::MOST_EARLIER_USES
                && self.sizes[state(entry).parameter as usize] >= policy::LEAST_INNOVATIONS
        };
        let age = |entry: &&Entry| {
            let state = state(entry);
            (state.generation, state.uses, self.degrees.users(state.value), !entry.state)
        };
        let pivot = members.iter().filter(is_innovation).min_by_key(age);
        let Some(&pivot) = pivot.filter(|_| members.len() > 1) else { return false };

        // The model may let an innovation vanish, which must leave the exchange one to one.
        let is_visible = pivot.factor.abs().gt(policy::LEAST_INNOVATION);
        let divisor = is_visible.select(pivot.factor, policy::LEAST_INNOVATION);
        let term = |entry: &Entry| {
            let factor = if entry.state == pivot.state { divisor } else { entry.factor };
            let known = self.states.get(entry.state as usize);
            (entry.number * factor, known.map_or(Expr::ONE, |state| state.value))
        };
        let (value, old) = (Expr::dot(form.iter().map(term)), state(&pivot).clone());
        let new = Entry { state: self.states.len() as u32, factor: Expr::ONE, number: -1.0 };
        let start = self.stored.len();
        for entry in form.iter().filter(|entry| entry.state != pivot.state).chain([&new]) {
            let factor = entry.factor / divisor;
            self.stored.push(Entry { factor, number: -entry.number / pivot.number, ..*entry });
        }
        for entry in members {
            let uses = &mut self.states[entry.state as usize].uses;
            *uses = uses.saturating_add(1);
        }
        self.states[pivot.state as usize].definition = Some(start..self.stored.len());
        self.pivots.push((pivot.number, divisor));
        self.add(
            node,
            State { value, generation: old.generation.saturating_add(1), uses: 0, ..old },
        );
        true
    }

    /// Writes the entries of an affine node over `form`, by state, with the offsets last.
    pub fn expand(&mut self, node: Expr, form: &mut Vec<Entry>) -> Option<()> {
        form.clear();
        self.pending.push(Part { number: 1.0, factor: Expr::ONE, operand: node });
        while let Some(part) = self.pending.pop() {
            let known = part.operand.index().and_then(|at| *self.known.get(at)?);
            if let Some((start, end)) = known {
                self.copy(start as usize..end as usize, part.number, part.factor, form);
            } else if self.is_spelled_out(part.operand)
                && self.degrees.open(part.operand, &mut self.sum)
            {
                for inner in &self.sum.parts {
                    let factor = self.products.of(part.factor, inner.factor);
                    self.pending.push(Part {
                        number: part.number * inner.number,
                        factor,
                        ..*inner
                    });
                }
            } else {
                let (number, offset) = split(part.operand);
                let factor = self.products.of(part.factor, offset);
                form.push(Entry { state: OFFSET, factor, number: part.number * number });
            }
            while let Some(Entry { state, factor, number }) = self.retired.pop() {
                let definition = self.states[state as usize].definition.clone();
                self.copy(definition.unwrap_or_default(), number, factor, form);
                if form.len() > self.allowance {
                    return None;
                }
            }
        }
        self.allowance = self.allowance.checked_sub(form.len())?;
        form.sort_by_key(|entry| (entry.state, entry.factor.index()));
        form.dedup_by(|later, earlier| {
            let is_twin = (later.state, later.factor) == (earlier.state, earlier.factor);
            earlier.number += if is_twin { later.number } else { 0.0 };
            is_twin
        });
        form.retain(|entry| entry.number != 0.0);
        Some(())
    }

    fn is_spelled_out(&self, x: Expr) -> bool {
        let is_sum = || matches!(x.op(), Some(Op::Add | Op::Sub | Op::Linear));
        self.degrees.of(x) == Degree::Affine
            || (self.degrees.users(x) == 1
                && is_sum()
                && x.operands().len() <= policy::NARROW_OFFSET)
    }

    /// Adds a multiple of stored entries to `form`, or to those that have yet to be replaced.
    fn copy(&mut self, entries: Range<usize>, number: f64, factor: Expr, form: &mut Vec<Entry>) {
        for entry in &self.stored[entries] {
            let state = self.states.get(entry.state as usize);
            let is_retired = state.is_some_and(|state| state.definition.is_some());
            let factor = self.products.of(factor, entry.factor);
            let entry = Entry { factor, number: number * entry.number, ..*entry };
            if is_retired { self.retired.push(entry) } else { form.push(entry) }
        }
    }

    /// The states that stand in the end, by position.
    pub fn final_states(&self) -> Vec<State> {
        let mut states: Vec<State> =
            self.states.iter().filter(|state| state.definition.is_none()).cloned().collect();
        states.sort_by_key(|state| state.position);
        states
    }
}

/// Leaves one entry for each state, so that the factors along a recurrence do not multiply.
fn gather(form: &mut Vec<Entry>) {
    let sum = |twins: &[Entry]| match twins {
        [only] => *only,
        _ => {
            let total = Expr::dot(twins.iter().map(|entry| (entry.number.into(), entry.factor)));
            Entry { state: twins[0].state, factor: total, number: 1.0 }
        }
    };
    *form = form.chunk_by(|a, b| a.state == b.state).map(sum).collect();
}

/// For each affine node, the most shared ones on a path that ends there, and on one that begins.
fn chain_lengths(degrees: &Degrees) -> (Vec<u8>, Vec<u8>) {
    let (mut past, mut future, mut operands) =
        (degrees.table(0_u8), degrees.table(0_u8), Vec::new());
    let affine = || degrees.nodes.iter().filter(|&&node| degrees.of(node) == Degree::Affine);
    for &node in affine() {
        node.open(&mut operands);
        let before = operands.iter().filter_map(|x| x.index()).map(|at| past[at]).max();
        past[place(node)] = before.unwrap_or(0).saturating_add(degrees.is_shared(node).into());
    }
    for &node in affine().rev() {
        node.open(&mut operands);
        let length = future[place(node)].saturating_add(degrees.is_shared(node).into());
        future[place(node)] = length;
        for at in operands.iter().filter_map(|x| x.index()) {
            future[at] = future[at].max(length);
        }
    }
    (past, future)
}
