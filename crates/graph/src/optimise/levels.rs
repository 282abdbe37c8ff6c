//! Adds up, once for each group, the effects that all the rows of the group share.
//!
//! If every row with the atom `a` has `a + r b`, then that sum can be the atom. So an intercept
//! joins the effects of the regions, and those and the states' predictors join the states' effects.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::affine::Affines;
use crate::Expr;
use crate::graph::NodeId;
use crate::node_map::NodeMap;
use crate::tiled::{DENSE_ONE_IN, TILE};

/// A group's sum costs as much as this many sparse entries, or twice as many dense ones.
const GROUP_COST: usize = 4;
/// The search is quadratic in the entries of a row, so it is left out beyond this many.
const MAX_ENTRIES: usize = 16;

/// What becomes of a leaf's atoms: the sum that stands for one, or `None` if it has joined others.
type Images = FxHashMap<NodeId, Option<Expr>>;

/// Merges atoms in the first `rows` rows, of which each has `per_row` of the `leaves`.
pub(super) fn merge(leaves: &mut Affines, per_row: usize, rows: usize) {
    let of_leaf = |leaf| images(|row| leaves.get(row * per_row + leaf).1, rows);
    let images: Vec<Images> = (0..per_row).map(of_leaf).collect();
    if images.iter().any(|images| !images.is_empty()) {
        leaves.rename(|place, atom| {
            images[place % per_row].get(&atom).map_or(Some(atom), |x| (*x)?.id())
        });
    }
}

fn images<'a>(entries: impl Fn(usize) -> &'a [(NodeId, f64)], rows: usize) -> Images {
    let (mut images, mut counts) = (Images::default(), NodeMap::new(0));
    let lengths = (0..rows).map(|row| entries(row).len());
    if !(2..=MAX_ENTRIES).contains(&lengths.max().unwrap_or(0)) {
        return images;
    }
    (0..rows).flat_map(&entries).for_each(|entry| counts[entry.0] += 1);
    if (0..rows).flat_map(&entries).all(|entry| counts[entry.0] == rows) {
        return images;
    }
    let mut common = FxHashMap::<NodeId, Vec<(usize, f64)>>::default();
    for row in 0..rows {
        for &(atom, factor) in entries(row).iter().filter(|entry| counts[entry.0] >= TILE) {
            common.entry(atom).or_default().push((row, factor));
        }
    }
    let mut common = Vec::from_iter(common);
    common.sort_unstable_by_key(|(atom, uses)| (Reverse(uses.len()), *atom));

    for (guest, uses) in common {
        let is_host =
            |atom| atom != guest && counts[atom] <= uses.len() && images.get(&atom) != Some(&None);
        let meetings = uses.iter().enumerate().flat_map(|(place, &(row, factor))| {
            let hosts = entries(row).iter().filter(|entry| is_host(entry.0));
            hosts.map(move |&(host, own)| Meeting { host, place, ratio: factor / own })
        });
        let cost = if DENSE_ONE_IN * uses.len() < rows { GROUP_COST } else { 2 * GROUP_COST };
        if let Some(hosts) =
            cover(meetings, &counts, uses.len()).filter(|x| cost * x.len() <= uses.len())
        {
            let guest = images.insert(guest, None).flatten().unwrap_or(Expr::node(guest));
            for (host, ratio) in hosts {
                let image = images.entry(host).or_insert(Some(Expr::node(host)));
                *image = image.map(|own| Expr::offset_dot(own, [(ratio.into(), guest)]));
            }
        }
    }
    images
}

/// An atom in one of the rows of a guest, and the guest's factor over its own.
struct Meeting {
    host: NodeId,
    /// Among the guest's rows.
    place: usize,
    ratio: f64,
}

/// Hosts that have the guest in all their rows at one ratio, such that each of the guest's `rows`
/// has just one of them. The commonest are tried first.
fn cover(
    meetings: impl Iterator<Item = Meeting> + Clone,
    counts: &NodeMap<usize>,
    rows: usize,
) -> Option<Vec<(NodeId, f64)>> {
    let mut alike = FxHashMap::<NodeId, (f64, usize)>::default();
    for Meeting { host, ratio, .. } in meetings.clone().filter(|one| one.ratio.is_normal()) {
        let (first, count) = alike.entry(host).or_insert((ratio, 0));
        *count += usize::from(ratio == *first);
    }
    let is_steady = |one: &Meeting| alike.get(&one.host).is_some_and(|x| x.1 == counts[one.host]);
    let mut steady: Vec<Meeting> = meetings.filter(is_steady).collect();
    if steady.len() < rows {
        return None;
    }
    steady.sort_unstable_by_key(|one| (Reverse(counts[one.host]), one.host));
    let (mut is_covered, mut hosts) = (vec![false; rows], Vec::new());
    for group in steady.chunk_by(|a, b| a.host == b.host) {
        if !group.iter().any(|one| is_covered[one.place]) {
            group.iter().for_each(|one| is_covered[one.place] = true);
            hosts.push((group[0].host, group[0].ratio));
        }
    }
    is_covered.iter().all(|&covered| covered).then_some(hosts)
}
