//! Linear nodes spelled out as a constant plus multiples of *atoms*, the nodes that are kept.

use super::delicate::Delicate;
use super::ownership::Ownership;
use crate::Expr;
use crate::graph::{Graph, NodeId};
use crate::node_map::NodeMap;

/// A node that several rows share is spelled out in each only up to this many times.
pub(crate) const MAX_COPIES: u8 = 4;
const PINNED: u8 = u8::MAX;

/// A list of affine functions of atoms.
#[derive(Default)]
pub(crate) struct Affines {
    constants: Vec<f64>,
    ends: Vec<u32>,
    entries: Vec<(NodeId, f64)>,
}

impl Affines {
    pub fn len(&self) -> usize {
        self.constants.len()
    }

    pub fn entries(&self) -> &[(NodeId, f64)] {
        &self.entries
    }

    /// The constant, and each atom with its coefficient.
    #[inline]
    pub fn get(&self, place: usize) -> (f64, &[(NodeId, f64)]) {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        (self.constants[place], &self.entries[start as usize..self.ends[place] as usize])
    }

    #[inline]
    pub fn push(&mut self, constant: f64, entries: impl IntoIterator<Item = (NodeId, f64)>) {
        self.constants.push(constant);
        self.entries.extend(entries);
        self.ends.push(self.entries.len() as u32);
    }

    /// Puts `image` of its place and itself for each atom, or drops the entry if that is `None`.
    pub fn rename(&mut self, mut image: impl FnMut(usize, NodeId) -> Option<NodeId>) {
        let (mut next, mut kept) = (0, 0);
        for (place, end) in self.ends.iter_mut().enumerate() {
            for at in std::mem::replace(&mut next, *end as usize)..*end as usize {
                if let Some(atom) = image(place, self.entries[at].0) {
                    self.entries[kept] = (atom, self.entries[at].1);
                    kept += 1;
                }
            }
            *end = kept as u32;
        }
        self.entries.truncate(kept);
    }

    pub fn append(&mut self, other: &mut Affines) {
        let offset = self.entries.len() as u32;
        self.constants.append(&mut other.constants);
        self.ends.extend(other.ends.drain(..).map(|end| end + offset));
        self.entries.append(&mut other.entries);
    }

    pub fn expr(&self, place: usize) -> Expr {
        let (constant, entries) = self.get(place);
        let pairs = entries.iter().map(|&(atom, factor)| (factor.into(), Expr::node(atom)));
        let zeros = entries.iter().filter(|entry| entry.1 == 0.0).map(|entry| Expr::node(entry.0));
        let zeros = Expr::sum(zeros.filter(|atom| atom.may_fail()).map(|atom| 0.0 * atom));
        Expr::offset_dot(constant.into(), pairs) + zeros
    }
}

/// Decides which linear nodes to spell out, so that the work grows by a small factor at most.
pub(super) struct Expander {
    /// How often each node would be spelled out. Once settled, 0 for those that are kept.
    copies: NodeMap<u8>,
    places: NodeMap<u32>,
    pending: Vec<(f64, Expr)>,
}

impl Expander {
    pub fn new() -> Self {
        Expander { copies: NodeMap::new(0), places: NodeMap::new(0), pending: Vec::new() }
    }

    /// Announces that `id` will be expanded once more.
    pub fn add_use(&mut self, id: NodeId) {
        self.add_copies(id, 1);
    }

    /// Announces that `id` is computed anyway.
    fn pin(&mut self, id: NodeId) {
        self.copies[id] = PINNED;
    }

    fn add_copies(&mut self, id: NodeId, more: u8) {
        let copies = &mut self.copies[id];
        *copies = (*copies).max(copies.saturating_add(more).min(PINNED - 1));
    }

    /// Settles the nodes of `cone`. One of at most `narrow` atoms is spelled out however often it is
    /// used, unless it is private to one of the `rows`, which can keep it. The nodes of rows that
    /// are not linear announce their own operands.
    pub fn settle(&mut self, graph: &Graph, cone: &[NodeId], narrow: u8, rows: Option<&Ownership>) {
        let is_private = |id| rows.is_some_and(|rows| rows.is_private(id));
        let widths = graph.linear_widths(cone.iter().copied().filter(|&id| !is_private(id)));
        let delicate = rows.map_or_else(Delicate::none, |_| Delicate::among(graph, cone));
        for &id in cone.iter().rev() {
            let copies = std::mem::take(&mut self.copies[id]);
            if !graph.is_linear(id) {
                if rows.is_some() {
                    let announce = if is_private(id) { Self::add_use } else { Self::pin };
                    graph.children(id).for_each(|child| announce(self, child));
                }
                continue;
            }
            let expands = match copies {
                _ if delicate.contains(graph, id) => false,
                1 => true,
                _ if is_private(id) => false,
                PINNED => widths[id] <= 1,
                _ => copies <= MAX_COPIES || widths[id] <= narrow,
            };
            for child in graph.children(id) {
                if copies == PINNED || !(expands || is_private(id)) {
                    self.pin(child);
                } else {
                    self.add_copies(child, if expands { copies } else { 1 });
                }
            }
            self.copies[id] = u8::from(expands);
        }
    }

    /// Appends the atoms of `root` to `entries`, once each, and returns its constant. A `root` that
    /// is kept is its own atom unless `open` is set.
    pub fn expand(
        &mut self,
        graph: &Graph,
        (factor, root): (f64, Expr),
        open: bool,
        entries: &mut Vec<(NodeId, f64)>,
    ) -> f64 {
        let (start, mut constant) = (entries.len(), 0.0);
        let (copies, places) = (&self.copies, &mut self.places);
        let mut add = |factor: f64, part: Expr, open: bool, pending: &mut Vec<_>| match part.id() {
            None => constant += factor * f64::from_bits(part.bits()),
            Some(_) if factor == 0.0 && !graph.may_fail(part) => {}
            Some(id) if open || copies[id] != 0 => pending.push((factor, part)),
            Some(id) => {
                let place = places[id] as usize;
                match entries.get_mut(place).filter(|entry| place >= start && entry.0 == id) {
                    Some(entry) => entry.1 += factor,
                    None => {
                        places[id] = entries.len() as u32;
                        entries.push((id, factor));
                    }
                }
            }
        };
        add(factor, root, open, &mut self.pending);
        while let Some((factor, node)) = self.pending.pop() {
            let id = node.id().expect("constants are not put off");
            graph.linear_parts(id, |inner, part| {
                add(factor * inner, part, false, &mut self.pending)
            });
        }
        constant
    }
}
