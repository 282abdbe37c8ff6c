//! Which variables an expression varies with. For a gradient, that is the pattern of the Hessian.

use rustc_hash::FxHashMap;

use crate::derivative::has_derivative;
use crate::graph::{self, Attachment, Graph, NodeId};
use crate::node_map::NodeMap;
use crate::{Expr, Op};

/// A node remembers up to this many variables. Those of a wider one are sought anew for each root,
/// or the steps of a running sum would take quadratic memory.
const REMEMBERED: usize = 64;

/// For each of `roots`, the sorted places of the `variables` by which it may have a derivative.
pub(crate) fn dependence<'a>(
    roots: &'a [Expr],
    variables: &[Expr],
) -> impl Iterator<Item = Vec<u32>> + use<'a> {
    let mut search = Search::new(roots, variables);
    roots.iter().map(move |root| {
        let found = root.id().map(|id| graph::read(|graph| search.variables_of(graph, id)));
        found.unwrap_or_default()
    })
}

/// The nodes from which a node's derivative comes.
struct Sources {
    /// For the calls that say so, the inputs that each output depends on.
    of_calls: FxHashMap<NodeId, Vec<Vec<u32>>>,
}

impl Sources {
    fn new(cone: &[NodeId]) -> Self {
        let of_call = |&id: &NodeId| {
            let attachment = graph::read(|graph| {
                (graph.op(id) == Op::Call).then(|| graph.attached(graph.detail(id)).clone())
            });
            let Attachment::Routine(routine) = attachment? else { return None };
            Some((id, routine.dependence()?))
        };
        Sources { of_calls: cone.iter().filter_map(of_call).collect() }
    }

    fn append(&self, graph: &Graph, id: NodeId, sources: &mut Vec<NodeId>) {
        match (graph.op(id), graph.operands(id)) {
            (op, _) if !has_derivative(op) => {}
            (Op::Select | Op::Pick, [_, options @ ..]) => {
                sources.extend(options.iter().filter_map(|option| option.id()));
            }
            (Op::Output, [call])
                if let Some(call) = call.id()
                    && let Some(places) = self.of_calls.get(&call) =>
            {
                let places = places[graph.detail(id) as usize].iter();
                sources.extend(places.filter_map(|&at| graph.operands(call)[at as usize].id()));
            }
            _ => sources.extend(graph.children(id)),
        }
    }
}

struct Search {
    sources: Sources,
    /// The range of `lists` that holds a node's variables, unless it is too wide.
    known: NodeMap<Option<(usize, usize)>>,
    lists: Vec<u32>,
    /// The last search that met each node, and each variable.
    node_met: NodeMap<u32>,
    variable_met: Vec<u32>,
    searches: u32,
}

impl Search {
    fn new(roots: &[Expr], variables: &[Expr]) -> Self {
        let mut known = NodeMap::new(None);
        for (place, variable) in variables.iter().enumerate() {
            variable.id().into_iter().for_each(|id| known[id] = Some((place, place + 1)));
        }
        let mut cone = graph::read(|g| g.cone(roots.iter().copied(), |id| known[id].is_some()));
        cone.retain(|&id| known[id].is_none());
        let mut search = Search {
            sources: Sources::new(&cone),
            known,
            lists: (0..variables.len() as u32).collect(),
            node_met: NodeMap::new(0),
            variable_met: vec![0; variables.len()],
            searches: 0,
        };
        let mut sources = Vec::new();
        graph::read(|graph| {
            for id in cone {
                sources.clear();
                search.sources.append(graph, id, &mut sources);
                search.known[id] = search.union(&sources);
            }
        });
        search
    }

    /// Remembers the variables of all `nodes`, if they are few.
    fn union(&mut self, nodes: &[NodeId]) -> Option<(usize, usize)> {
        self.searches += 1;
        let (mut found, mut longest) = (Vec::new(), (0, 0));
        for &node in nodes {
            let list = self.known[node]?;
            longest = std::cmp::max_by_key(longest, list, |(start, end)| end - start);
            self.meet(list, &mut found);
            if found.len() > REMEMBERED {
                return None;
            }
        }
        if found.len() == longest.1 - longest.0 {
            return Some(longest);
        }
        self.lists.extend(&found);
        Some((self.lists.len() - found.len(), self.lists.len()))
    }

    fn variables_of(&mut self, graph: &Graph, root: NodeId) -> Vec<u32> {
        self.searches += 1;
        let (mut found, mut pending) = (Vec::new(), vec![root]);
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut self.node_met[id], self.searches) != self.searches {
                match self.known[id] {
                    Some(list) => self.meet(list, &mut found),
                    None => self.sources.append(graph, id, &mut pending),
                }
            }
        }
        found.sort_unstable();
        found
    }

    /// Appends the variables of a list that this search has not met yet.
    fn meet(&mut self, (start, end): (usize, usize), found: &mut Vec<u32>) {
        for &variable in &self.lists[start..end] {
            let last = std::mem::replace(&mut self.variable_met[variable as usize], self.searches);
            found.extend((last != self.searches).then_some(variable));
        }
    }
}
