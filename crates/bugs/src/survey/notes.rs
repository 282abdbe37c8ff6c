//! The variables during a survey, which note what each evaluation reads and what it lacks.

use mcmc_data::hints::near_names;
use mcmc_graph::Expr;
use mcmc_model::context::Halt;
use mcmc_model::span::{Located, Span, Stop};
use rustc_hash::FxHashMap;

use super::Vertex;
use crate::evaluate::{Evaluated, Memory, Reading, Stall, invalid};
use crate::syntax::{Reference, Tree};
use crate::table::{Element, Table};

/// In [`Notes::definers`], an element that no relation defines.
pub const NO_NODE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Fresh,
    Begun,
    Done,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// To find the sizes and the nodes of a variable that is named at this place.
    Variable(usize, Span),
    /// To evaluate a node.
    Node(usize),
}

impl Task {
    pub fn is_same(self, other: Task) -> bool {
        self == other
            || matches!((self, other), (Task::Variable(a, _), Task::Variable(b, _)) if a == b)
    }
}

pub struct Notes<'a> {
    tree: &'a Tree,
    pub tables: Vec<Table>,
    pub variables: Vec<Progress>,
    pub declarations: Vec<Option<&'a Reference>>,
    pub is_given: Vec<bool>,
    pub is_sized: Vec<bool>,
    /// By variable and element, the node that gives its value. Empty if no relation does.
    pub definers: Vec<Vec<u32>>,
    pub nodes: Vec<Progress>,
    pub vertex_of: Vec<u32>,
    pub vertices: Vec<Vertex>,
    pub parents: Vec<u32>,
    /// The vertices that the current evaluation has read, and what it waits for.
    pub reads: Vec<u32>,
    pub wanted: Vec<Task>,
    /// Whether the current evaluation has stopped at a gap in the data.
    pub has_met_gap: bool,
    /// The deterministic nodes that did, and so are padding themselves. Reading one is that mistake.
    pub padding: FxHashMap<usize, Box<Stop>>,
    /// Whether a datum may be read before its node is done. No cycle is then seen through it.
    takes_data: bool,
    /// By variable, whether that is always so. WinBUGS lets a multinomial's size be the sum of its
    /// own observed counts.
    are_counts: Vec<bool>,
}

impl<'a> Notes<'a> {
    pub fn new(
        tree: &'a Tree,
        given: Vec<Option<Table>>,
        definitions: &[Vec<u32>],
    ) -> Located<Self> {
        let mut declarations = vec![None; given.len()];
        for declared in &tree.declarations {
            if declarations[declared.variable].replace(declared).is_some() {
                let name = &tree.names[declared.variable];
                return invalid(declared.span, format!("`{name}` is declared twice"));
            }
        }
        let is_given: Vec<bool> = given.iter().map(Option::is_some).collect();
        let is_sized: Vec<bool> =
            is_given.iter().zip(&declarations).map(|(&is, own)| is && own.is_none()).collect();
        let progress = |(&is_sized, own): (&bool, &Vec<u32>)| {
            if is_sized && own.is_empty() { Progress::Done } else { Progress::Fresh }
        };
        let mut are_counts = vec![false; given.len()];
        for relation in &tree.model {
            let variable = relation.target.variable;
            are_counts[variable] |= is_given[variable]
                && relation.stochastic().is_some_and(|own| own.distribution.name() == "dmulti");
        }
        Ok(Notes {
            tree,
            are_counts,
            variables: is_sized.iter().zip(definitions).map(progress).collect(),
            definers: vec![Vec::new(); given.len()],
            tables: given.into_iter().map(Option::unwrap_or_default).collect(),
            declarations,
            is_given,
            is_sized,
            nodes: Vec::new(),
            vertex_of: Vec::new(),
            vertices: Vec::new(),
            parents: Vec::new(),
            reads: Vec::new(),
            wanted: Vec::new(),
            has_met_gap: false,
            padding: FxHashMap::default(),
            takes_data: false,
        })
    }

    /// Starts an evaluation.
    pub fn begin(&mut self, takes_data: bool) {
        self.reads.clear();
        self.wanted.clear();
        (self.takes_data, self.has_met_gap) = (takes_data, false);
    }

    pub fn is_begun(&self, task: Task) -> bool {
        Progress::Begun
            == match task {
                Task::Variable(variable, _) => self.variables[variable],
                Task::Node(node) => self.nodes[node],
            }
    }

    /// Makes a vertex whose parents are what was read since a bookmark.
    pub fn add_vertex(&mut self, node: Option<u32>, bookmark: usize) -> u32 {
        let first = self.parents.len() as u32;
        self.parents.extend(self.reads.drain(bookmark..));
        self.vertices.push(Vertex { node, parents: first..self.parents.len() as u32 });
        self.vertices.len() as u32 - 1
    }

    fn want(&mut self, task: Task) {
        self.wanted.extend((self.wanted.last() != Some(&task)).then_some(task));
    }

    /// The mistake of naming a variable that is nowhere.
    pub fn absent(&self, variable: usize, span: Span) -> Box<Stop> {
        let name = &self.tree.names[variable];
        let others = self.tree.names.iter().filter(|&other| other != name).map(|other| &**other);
        let hint = near_names(name, others).first().map(|near| format!("; did you mean `{near}`?"));
        let hint = hint.unwrap_or_default();
        Halt::Invalid(format!("`{name}` is not in the data, and no relation defines it{hint}"))
            .at(span)
    }
}

impl Memory for Notes<'_> {
    fn dims(&mut self, variable: usize, span: Span) -> Evaluated<&[usize]> {
        if !self.is_sized[variable] {
            self.want(Task::Variable(variable, span));
            return Err(Stall::Waits);
        }
        Ok(&self.tables[variable].dims)
    }

    fn read(&mut self, Element { variable, offset }: Element) -> Reading {
        let value = self.tables[variable].values[offset];
        if (self.takes_data || self.are_counts[variable])
            && value.is_constant()
            && value != Expr::NAN
        {
            return Reading::Value(value);
        } else if self.variables[variable] != Progress::Done {
            self.want(Task::Variable(variable, Span::default()));
            return Reading::Later;
        }
        let node = match self.definers[variable].get(offset) {
            None | Some(&NO_NODE) if value == Expr::NAN => return Reading::Undefined,
            None | Some(&NO_NODE) => return Reading::Value(value),
            Some(&node) => node as usize,
        };
        if self.nodes[node] != Progress::Done {
            self.want(Task::Node(node));
            return Reading::Later;
        } else if value == Expr::NAN && self.padding.contains_key(&node) {
            return Reading::Undefined;
        }
        let vertex = self.vertex_of[node];
        self.reads.extend((!value.is_constant()).then_some(vertex));
        Reading::Value(value)
    }

    fn undefined(&mut self, Element { variable, offset }: Element, span: Span) -> Box<Stop> {
        let definer = self.definers[variable].get(offset);
        let earlier = definer.and_then(|&node| self.padding.get(&(node as usize)));
        self.has_met_gap = earlier.is_some() || self.is_given[variable];
        if let Some(mistake) = earlier {
            return mistake.clone();
        }
        let name = self.tables[variable].element_name(&self.tree.names[variable], offset);
        let lack = if self.is_given[variable] { "is missing from" } else { "is not in" };
        Halt::Invalid(format!("{name} {lack} the data, and no relation defines it")).at(span)
    }

    fn bookmark(&self) -> usize {
        self.reads.len()
    }

    fn bundle(&mut self, bookmark: usize) -> u32 {
        let vertex = self.add_vertex(None, bookmark);
        self.reads.push(vertex);
        vertex
    }

    fn read_again(&mut self, bundle: u32) {
        self.reads.push(bundle);
    }
}
