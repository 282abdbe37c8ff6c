//! What a loop knows about its second derivatives.

use rustc_hash::FxHashSet;

use super::layout::TiledLeaves;
use super::row::{Recorded, Row};
use crate::hessian::dependence;
use crate::{Expr, Graph, HessianError, gradient, hessian_product};

/// The operation of a row that has first derivatives only, if there is one.
pub(super) fn first_order_only(row: &Row, layout: &TiledLeaves) -> Option<&'static str> {
    Graph::new().record(|| {
        let Recorded { variables, value, .. } = row.record(layout);
        // Any direction that does not fold will do.
        let direction = vec![Expr::input(0); variables.len()];
        match hessian_product(value, &variables, &direction) {
            Err(HessianError::FirstOrderOnly(name)) => Some(name),
            _ => None,
        }
    })
}

/// For each input of the loop, those by which the derivative by it may have a derivative.
pub(super) fn hessian_pattern(row: &Row, layout: &TiledLeaves) -> Vec<Vec<u32>> {
    let coupled: Vec<Vec<u32>> = Graph::new().record(|| {
        let Recorded { variables, value, .. } = row.record(layout);
        dependence(&gradient(value, &variables), &variables).collect()
    });
    let uniform = (0..layout.uniform as u32).map(|input| Reads::everywhere(vec![input]));
    let active = layout.active().into_iter().map(|leaf| Reads::of_leaf(layout, leaf));
    let reads: Vec<Reads> = uniform.chain(active).collect();

    let mut pattern = vec![FxHashSet::<u32>::default(); layout.inputs];
    let mut couple = |these: &[u32], those: &[u32]| {
        these.iter().for_each(|&input| pattern[input as usize].extend(those));
    };
    for (a, others) in reads.iter().zip(coupled) {
        for b in others.into_iter().map(|other| &reads[other as usize]) {
            couple(&a.dense, &b.dense);
            couple(&a.dense, &b.sparse);
            couple(&a.sparse, &b.dense);
            for (&first, &second) in a.leaf.iter().zip(&b.leaf) {
                for tile in 0..layout.tiles {
                    for these in layout.block(tile, first).sparse {
                        for those in layout.block(tile, second).sparse {
                            let rows = these.inputs.iter().zip(those.inputs);
                            rows.for_each(|(&this, that)| couple(&[this], &[that]));
                        }
                    }
                }
            }
        }
    }
    pattern.into_iter().map(Vec::from_iter).collect()
}

/// The inputs that a variable of the row reads.
struct Reads {
    /// In every row, as far as the layout tells.
    dense: Vec<u32>,
    /// In some rows.
    sparse: Vec<u32>,
    leaf: Option<usize>,
}

impl Reads {
    fn everywhere(dense: Vec<u32>) -> Self {
        Reads { dense, sparse: Vec::new(), leaf: None }
    }

    fn of_leaf(layout: &TiledLeaves, leaf: usize) -> Self {
        let columns = (0..layout.tiles).flat_map(|tile| layout.block(tile, leaf).sparse);
        let sparse: FxHashSet<u32> = columns.flat_map(|column| column.inputs).collect();
        let dense = layout.leaves[leaf].dense.clone();
        Reads { dense, sparse: Vec::from_iter(sparse), leaf: Some(leaf) }
    }
}
