//! Finds a variable's nodes, its sizes, and which node defines each element.

use std::ops::Range;

use mcmc_compile::storage::MAX_STORED;
use mcmc_graph::Expr;
use mcmc_model::context::Halt;
use mcmc_model::span::{Located, Span, Stop};
use rustc_hash::FxHashMap;

use super::Survey;
use super::notes::{NO_NODE, Progress};
use crate::evaluate::{Evaluated, Selector, invalid, law, whole_number};
use crate::network::Node;
use crate::syntax::{Limiting, Reference, Relation, Rule};
use crate::table::{Table, are_alike, describe};

/// Each takes some hundred bytes, here and in the graph.
const MAX_NODES: usize = 20_000_000;

impl Survey<'_> {
    /// `span` is a place where the variable is named.
    pub(super) fn lay_out(&mut self, variable: usize, span: Span) -> Located<()> {
        if let Some(declared) = self.evaluator.memory.declarations[variable] {
            self.declare(declared)?;
        }
        // Other variables may be laid out meanwhile, so the nodes need not be consecutive.
        let mut nodes = Vec::new();
        for relation in self.definitions[variable].clone() {
            self.unroll(relation, &mut Vec::new(), &mut nodes)?;
        }
        if !self.evaluator.memory.is_sized[variable] {
            let Some(&first) = self.definitions[variable].first() else {
                return Err(self.evaluator.memory.absent(variable, span));
            };
            let target = &self.relations[first as usize].target;
            let dims = self.extent(target, &nodes)?;
            self.allot(target, dims)?;
        }
        for &node in &nodes {
            self.locate(node)?;
        }
        self.assign_elements(variable, &mut nodes)
    }

    fn declare(&mut self, declared: &Reference) -> Located<()> {
        const ROLE: &str = "a size";
        let mut dims = Vec::new();
        for size in declared.indices.iter().flatten() {
            let value = self.persist(&[], |survey| survey.evaluator.scalar(size, ROLE))?;
            let Ok(value) = usize::try_from(whole_number(value, ROLE, size.span)?) else {
                return invalid(size.span, format!("a size must not be negative, but is {value}"));
            };
            dims.push(value);
        }
        let (notes, variable) = (&mut self.evaluator.memory, declared.variable);
        if !notes.is_given[variable] {
            return self.allot(declared, dims);
        }
        let table = &mut notes.tables[variable];
        if !are_alike(&table.dims, &dims) {
            let (name, found) = (&self.evaluator.tree.names[variable], describe(&table.dims));
            let message =
                format!("`{name}` is declared as {}, but the data have {found}", describe(&dims));
            return invalid(declared.span, message);
        }
        (table.dims, notes.is_sized[variable]) = (dims, true);
        Ok(())
    }

    fn allot(&mut self, named: &Reference, dims: Vec<usize>) -> Located<()> {
        let count = dims.iter().copied().fold(1, usize::saturating_mul);
        if count > MAX_STORED {
            let message = format!("a variable may hold at most {MAX_STORED} numbers");
            return Err(Halt::Limit(message).at(named.span));
        }
        // Its room counts as work, which bounds the memory of all variables together.
        self.evaluator.spend(2 * count, named.span)?;
        let notes = &mut self.evaluator.memory;
        notes.tables[named.variable] = Table { dims, values: vec![Expr::NAN; count] };
        notes.is_sized[named.variable] = true;
        Ok(())
    }

    /// Adds a node for each turn of the loops within those that have these `counters`.
    fn unroll(
        &mut self,
        number: u32,
        counters: &mut Vec<i32>,
        nodes: &mut Vec<usize>,
    ) -> Located<()> {
        let relation = &self.relations[number as usize];
        let Some(inner) = relation.loops.get(counters.len()) else {
            nodes.push(self.add_node(number, counters));
            return Ok(());
        };
        let span = inner.values.span;
        let values = self.persist(counters, |survey| survey.evaluator.selector(&inner.values))?;
        let before = self.found.network.nodes.len();
        let check = |count: usize| match count {
            ..=MAX_NODES => Ok(()),
            _ => Err(Halt::Limit(format!("a model may have at most {MAX_NODES} nodes")).at(span)),
        };
        check(before + values.len())?;
        // Loops whose ends follow no counter tell their turns beforehand.
        let is_regular =
            relation.loops[counters.len()..].iter().all(|one| one.values.counters == 0);
        self.evaluator.spend(values.len() * (1 + counters.len()), span)?;
        for turn in 0..values.len() {
            counters.push(whole_number(values.get(turn), "a counter", span)?);
            self.unroll(number, counters, nodes)?;
            counters.pop();
            if turn == 0 && is_regular {
                check(before + (self.found.network.nodes.len() - before) * values.len())?;
            }
        }
        Ok(())
    }

    fn add_node(&mut self, relation: u32, counters: &[i32]) -> usize {
        let (network, notes) = (&mut self.found.network, &mut self.evaluator.memory);
        let stochastic = self.relations[relation as usize].stochastic();
        let first = network.counters.len() as u32;
        network.counters.extend_from_slice(counters);
        network.nodes.push(Node {
            relation,
            counters: first..network.counters.len() as u32,
            elements: 0..0,
            renormalises: stochastic.is_some_and(|one| one.limiting == Limiting::Truncation),
            is_circular: [false; 2],
        });
        notes.nodes.push(Progress::Fresh);
        notes.vertex_of.push(0);
        network.nodes.len() - 1
    }

    /// The least sizes that hold these nodes. An index that is always left out takes its size from
    /// the right-hand side.
    fn extent(&mut self, first: &Reference, nodes: &[usize]) -> Located<Vec<usize>> {
        let indexed = nodes.iter().map(|&node| &self.relation(node).target);
        let rank = indexed.chain([first]).map(|target| target.indices.len()).max().unwrap_or(0);
        let (mut dims, mut counters) = (vec![None; rank], Vec::new());
        for &node in nodes {
            self.found.network.counters(node).clone_into(&mut counters);
            let target = &self.relation(node).target;
            for (index, size) in target.indices.iter().zip(&mut dims) {
                let Some(index) = index else { continue };
                let selector =
                    self.persist(&counters, |survey| survey.evaluator.selector(index))?;
                let candidates = match selector {
                    Selector::Range(_, count) => count.saturating_sub(1)..count,
                    _ => 0..selector.len(),
                };
                for at in candidates {
                    let index = whole_number(selector.get(at), "an index on the left", index.span)?;
                    *size = (*size).max(Some(index.max(1) as usize));
                }
            }
        }
        let Some(&node) = nodes.first() else { return Ok(vec![0; rank.max(1)]) };
        if rank > 0 && dims.iter().all(Option::is_some) {
            return Ok(dims.into_iter().flatten().collect());
        }
        self.found.network.counters(node).clone_into(&mut counters);
        let relation = self.relation(node);
        self.persist(&counters, |survey| survey.extent_from_right(relation, &dims))
    }

    fn extent_from_right(
        &mut self,
        relation: &Relation,
        known: &[Option<usize>],
    ) -> Evaluated<Vec<usize>> {
        let right = match &relation.rule {
            Rule::Deterministic(value) => self.evaluator.evaluate(value)?.dims().to_vec(),
            Rule::Stochastic(own) => {
                let arguments = self.evaluator.arrays(&own.arguments)?;
                let dims = law(own, &arguments, [None; 2], false).dims();
                dims.map_err(|halt| halt.at(relation.span))?
            }
        };
        if known.is_empty() {
            return Ok(right);
        }
        let (mut right, mut dims) = (right.into_iter().filter(|&size| size != 1), Vec::new());
        for (at, &size) in known.iter().enumerate() {
            let is_long = match relation.target.indices.get(at) {
                Some(Some(index)) => self.evaluator.selector(index)?.len() != 1,
                _ => size != Some(1),
            };
            let own = if is_long { right.next() } else { None };
            dims.push(size.or(own).unwrap_or(1));
        }
        Ok(dims)
    }

    fn locate(&mut self, node: usize) -> Located<()> {
        let (target, counters) =
            (&self.relation(node).target, self.found.network.counters(node).to_vec());
        let (elements, dims): (Range<u32>, _) = self.persist(&counters, |survey| {
            let offsets = &mut survey.found.network.offsets;
            let first = offsets.len() as u32;
            let dims = survey.evaluator.locate(target, offsets)?;
            Ok((first..offsets.len() as u32, dims))
        })?;
        if elements.len() != 1 {
            self.sizes.insert(node, dims);
        }
        self.found.network.nodes[node].elements = elements;
        Ok(())
    }

    /// WinBUGS lets a deterministic relation give a stochastic node its observed value. Otherwise
    /// an element has one node.
    fn assign_elements(&mut self, variable: usize, nodes: &mut [usize]) -> Located<()> {
        if nodes.is_empty() {
            return Ok(());
        }
        nodes.sort_by_key(|&node| self.relation(node).stochastic().is_some());
        let table = &self.evaluator.memory.tables[variable];
        let name =
            |offset: u32| table.element_name(&self.evaluator.tree.names[variable], offset as usize);
        let (mut definers, mut observers) =
            (vec![NO_NODE; table.values.len()], FxHashMap::default());
        for &node in &*nodes {
            let relation = self.relation(node);
            let is_stochastic = relation.stochastic().is_some();
            for &offset in self.found.network.offsets(node) {
                if !is_stochastic && table.values[offset as usize] != Expr::NAN {
                    let message = format!(
                        "{} has a value in the data, so no `<-` may define it",
                        name(offset)
                    );
                    return invalid(relation.span, message);
                }
                let earlier = match definers[offset as usize] {
                    NO_NODE => {
                        definers[offset as usize] = node as u32;
                        continue;
                    }
                    earlier => earlier as usize,
                };
                let observes = is_stochastic && self.relation(earlier).stochastic().is_none();
                let earlier = if observes { observers.insert(offset, node) } else { Some(earlier) };
                if let Some(earlier) = earlier {
                    return Err(self.defined_twice(&name(offset), earlier, node));
                }
            }
        }
        self.evaluator.memory.definers[variable] = definers;
        Ok(())
    }

    pub(super) fn defined_twice(&self, element: &str, earlier: usize, node: usize) -> Box<Stop> {
        let (earlier, span) = (self.relation(earlier).span, self.relation(node).span);
        let message = match earlier == span {
            true => format!("{element} is defined twice by this relation; is an index lacking?"),
            false => {
                let line = self.evaluator.tree.sources.line(earlier);
                format!("{element} is defined twice: here, and on line {line}")
            }
        };
        Halt::Invalid(message).at(span)
    }
}
