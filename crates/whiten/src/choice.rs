//! Which parameters are latent, and which are the scales and coefficients that they depend on.

use std::cmp::Reverse;
use std::ops::{BitOr, Range};

use mcmc_graph::{Expr, Op, ancestors};
use rustc_hash::FxHashMap;

use crate::degrees::place;
use crate::policy;

/// One declared parameter of a model.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name, for descriptions.
    pub name: String,
    /// Its inputs of the graph.
    pub coordinates: Range<usize>,
    /// Whether its values are affine in them, so that it may be latent.
    pub is_affine: bool,
}

/// The parameters that make up the latent block.
#[derive(Clone, Debug)]
pub struct Choice {
    pub(crate) latent: Vec<Parameter>,
    pub(crate) dim: usize,
    is_hierarchical: bool,
    scales: Vec<Parameter>,
}

/// A set of parameters, by their rank in size. The smallest share the last bit.
type Set = u64;
const SHARED_BIT: usize = Set::BITS as usize - 1;

/// The parameters in which an expression has at least the first, second and third degree.
#[derive(Clone, Copy, Default)]
struct Degrees([Set; 3]);

impl BitOr for Degrees {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self([0, 1, 2].map(|degree| self.0[degree] | other.0[degree]))
    }
}

impl Degrees {
    fn times(self, other: Self) -> Self {
        let ([a1, a2, _], [b1, b2, _]) = (self.0, other.0);
        self | other | Self([0, a1 & b1, a1 & b2 | a2 & b1])
    }

    fn curved(self) -> Self {
        Self([self.0[0]; 3])
    }
}

/// How often sets of parameters meet in ways that keep them from being jointly affine.
#[derive(Default)]
struct Meetings {
    /// A polynomial in the first is multiplied by a function of the second.
    scalings: FxHashMap<(Set, Set), usize>,
    /// The same, without a polynomial that was just multiplied likewise, as in a dense solve.
    scaled: FxHashMap<(Set, Set), usize>,
    /// For each node, the set that it was last multiplied by a function of.
    last_scale: Vec<Set>,
    /// An argument is affine in the first, and not in the second.
    arguments: FxHashMap<(Set, Set), usize>,
}

impl Meetings {
    fn among(log_density: Expr, bits: &[Set]) -> Self {
        let (mut meetings, mut operands) = (Self::default(), Vec::new());
        let mut all = vec![Degrees::default(); log_density.index().map_or(0, |last| last + 1)];
        meetings.last_scale = vec![0; all.len()];
        for node in ancestors(&[log_density]) {
            let of = |x: Expr| x.index().map_or(Degrees::default(), |index| all[index]);
            let union = |operands: &[Expr]| {
                operands.iter().map(|&x| of(x)).fold(Degrees::default(), Degrees::bitor)
            };
            let degrees = match (node.open(&mut operands), &operands[..]) {
                (Some(Op::Input), _) => {
                    Degrees([node.as_input().and_then(|i| bits.get(i)).copied().unwrap_or(0), 0, 0])
                }
                (Some(Op::Neg | Op::Add | Op::Sub | Op::Sum | Op::Linear), terms) => union(terms),
                (Some(Op::Mul), &[a, b]) => meetings.product([a, b], [of(a), of(b)]),
                (Some(Op::Div), &[a, b]) => meetings.product([a, b], [of(a), of(b).curved()]),
                (Some(Op::Square | Op::Abs), &[x]) => meetings.product([x, x], [of(x), of(x)]),
                (Some(Op::Dot), [offset, pairs @ ..]) => {
                    pairs.chunks_exact(2).fold(of(*offset), |sum, pair| {
                        sum | meetings.product([pair[0], pair[1]], [of(pair[0]), of(pair[1])])
                    })
                }
                (_, arguments) => {
                    arguments.iter().for_each(|&x| meetings.argument(of(x)));
                    union(arguments).curved()
                }
            };
            all[node.index().expect("ancestors are nodes")] = degrees;
        }
        meetings
    }

    fn product(&mut self, nodes: [Expr; 2], [a, b]: [Degrees; 2]) -> Degrees {
        if a.0 == b.0 {
            self.argument(a);
        }
        for (node, Degrees([own, _, wild]), Degrees([other, ..])) in
            [(nodes[0], a, b), (nodes[1], b, a)]
        {
            let scaled = own & !wild & !other;
            if scaled != 0 && other != 0 {
                *self.scalings.entry((scaled, other)).or_default() += 1;
                if std::mem::replace(&mut self.last_scale[place(node)], other) != other {
                    *self.scaled.entry((scaled, other)).or_default() += 1;
                }
            }
        }
        a.times(b)
    }

    fn argument(&mut self, Degrees([all, curved, _]): Degrees) {
        if all != curved && curved != 0 {
            *self.arguments.entry((all & !curved, curved)).or_default() += 1;
        }
    }
}

/// The counts for each pair of single parameters.
fn by_pair(counts: &FxHashMap<(Set, Set), usize>, size: usize) -> Vec<Vec<usize>> {
    let members = |set: Set| (0..size).filter(move |bit| set >> bit & 1 == 1);
    let mut table = vec![vec![0; size]; size];
    for (&(first, second), &count) in counts {
        members(first).for_each(|a| members(second).for_each(|b| table[a][b] += count));
    }
    table
}

impl Choice {
    /// Chooses among `parameters`, which cover the inputs of `log_density` in the current graph.
    /// Where two cannot both be latent the larger is, so fixed effects join a block and its scales
    /// do not.
    pub fn new(log_density: Expr, parameters: &[Parameter]) -> Self {
        let dim = parameters.iter().map(|one| one.coordinates.end).max().unwrap_or(0);
        let mut ranked: Vec<&Parameter> = parameters.iter().collect();
        ranked.sort_by_key(|one| Reverse(one.coordinates.len()));
        let size = |rank: usize| ranked[rank].coordinates.len();
        let count = ranked.len().min(SHARED_BIT + 1);
        let mut is_latent: Vec<bool> =
            (0..count).map(|rank| rank < SHARED_BIT && ranked[rank].is_affine).collect();
        let affine = (0..count).filter(|&rank| is_latent[rank]).map(size).sum::<usize>();
        if affine < policy::LEAST_BLOCK {
            return Self { latent: Vec::new(), dim, is_hierarchical: false, scales: Vec::new() };
        }

        let mut bits = vec![0; dim];
        for (rank, one) in ranked.iter().enumerate() {
            bits[one.coordinates.clone()].fill(1 << rank.min(SHARED_BIT));
        }
        let meetings = Meetings::among(log_density, &bits);
        let (scalings, arguments) =
            (by_pair(&meetings.scalings, count), by_pair(&meetings.arguments, count));
        let scaled = by_pair(&meetings.scaled, count);
        let is_few =
            |a: usize, times: usize| (1..=policy::SCALINGS_PER_ELEMENT * size(a)).contains(&times);
        let is_prior_scale = |a: usize, b: usize| is_few(a, scalings[a][b]);
        let is_hierarchy = |a: usize| {
            size(a) >= policy::LEAST_BLOCK && scaled[a].iter().any(|&times| is_few(a, times))
        };
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_key(|&rank| Reverse((is_hierarchy(rank), size(rank))));
        for (place, &a) in order.iter().enumerate() {
            for &b in &order[place + 1..] {
                // Products of two hierarchies, as of abilities and discriminations, are linearised.
                let is_peer = is_hierarchy(b)
                    && (!is_prior_scale(a, b) || policy::PEER_RATIO * size(b) >= size(a));
                is_latent[b] &= !is_latent[a] || is_peer || scalings[a][b] + arguments[a][b] == 0;
            }
        }
        let chosen = || (0..count).filter(|&rank| is_latent[rank] && size(rank) > 0);
        let mut latent: Vec<Parameter> = chosen().map(|rank| ranked[rank].clone()).collect();
        latent.sort_by_key(|one| one.coordinates.start);
        let hierarchies: Vec<usize> = chosen().filter(|&a| is_hierarchy(a)).collect();
        let is_scale = |&b: &usize| hierarchies.iter().any(|&a| is_prior_scale(a, b));
        let scales = (0..count).filter(is_scale).map(|rank| ranked[rank].clone()).collect();
        Self { latent, dim, is_hierarchical: !hierarchies.is_empty(), scales }
    }

    /// The parameters of the block.
    pub fn latent(&self) -> &[Parameter] {
        &self.latent
    }

    /// The parameters that its widths depend on.
    pub fn scales(&self) -> &[Parameter] {
        &self.scales
    }

    /// Whether a latent parameter has a scale that depends on other parameters.
    pub fn is_hierarchical(&self) -> bool {
        self.is_hierarchical
    }

    /// Whether there is too little to whiten.
    pub fn is_empty(&self) -> bool {
        self.latent.iter().map(|one| one.coordinates.len()).sum::<usize>() < policy::LEAST_BLOCK
    }
}
