//! Sparse QR factorisation by Householder reflections on dense fronts.
//!
//! Unlike the normal equations it does not square the condition number, so data far from zero lose
//! no more digits than they do row by row. See Davis (2011), "Algorithm 915, SuiteSparseQR".

use mcmc_numerics::lanes::SimdLevel;
use mcmc_numerics::linear::{Dense, triangularise};
use rustc_hash::FxHashMap;

use super::Affines;
use crate::graph::NodeId;

/// The arithmetic that may be spent for each entry of the rows, beyond a fixed allowance.
const WORK_PER_ENTRY: usize = 400;
const FREE_WORK: usize = 20_000_000;

/// Sparse rows over numbered columns, filed under the first column that each has.
struct Waiting {
    entries: Vec<(u32, f64)>,
    by_first_column: Vec<Vec<(u32, u32)>>,
}

impl Waiting {
    fn add(&mut self, row: impl Iterator<Item = (u32, f64)>) {
        let start = self.entries.len();
        self.entries.extend(row.filter(|entry| entry.1 != 0.0));
        if let Some(first) = self.entries[start..].iter().map(|entry| entry.0).min() {
            self.by_first_column[first as usize].push((start as u32, self.entries.len() as u32));
        }
    }

    fn row(&self, (start, end): (u32, u32)) -> &[(u32, f64)] {
        &self.entries[start as usize..end as usize]
    }
}

/// Rows with the same sum of squares as `rows`, unless they would need over `max_entries`.
pub(super) fn triangular_factor(rows: &Affines, max_entries: usize) -> Option<Affines> {
    let (atoms, columns) = rare_atoms_first(rows);
    let constant_column = atoms.len() as u32;
    let mut waiting = Waiting {
        entries: Vec::with_capacity(rows.entries().len() + rows.len()),
        by_first_column: vec![Vec::new(); atoms.len() + 1],
    };
    for (constant, entries) in (0..rows.len()).map(|row| rows.get(row)) {
        let entries = entries.iter().map(|&(atom, factor)| (columns[&atom], factor));
        waiting.add(entries.chain([(constant_column, constant)]));
    }

    let mut work_left = FREE_WORK + WORK_PER_ENTRY * waiting.entries.len();
    let (mut factor, mut places) = (Affines::default(), vec![None; atoms.len() + 1]);
    let (mut pattern, simd) = (Vec::new(), SimdLevel::detect());
    for column in 0..=atoms.len() {
        let members = std::mem::take(&mut waiting.by_first_column[column]);
        if members.is_empty() {
            continue;
        }
        pattern.clear();
        let mentioned = members.iter().flat_map(|&row| waiting.row(row)).map(|entry| entry.0);
        pattern.extend(mentioned.filter(|&column| places[column as usize].replace(0).is_none()));
        pattern.sort_unstable();
        let (height, width) = (members.len(), pattern.len());
        work_left = work_left.checked_sub(height * width * height.min(width))?;

        pattern
            .iter()
            .enumerate()
            .for_each(|(place, &column)| places[column as usize] = Some(place));
        let mut front = Dense::filled(height, width, 0.0);
        for (i, &row) in members.iter().enumerate() {
            for &(column, value) in waiting.row(row) {
                front[(i, places[column as usize]?)] += value;
            }
        }
        pattern.iter().for_each(|&column| places[column as usize] = None);
        triangularise(simd, &mut front);
        if !front.elements.iter().all(|x| x.is_finite()) {
            return None;
        }

        let row = |i: usize| (i..width).map(move |j| (j, i));
        let entry = |(j, i): (usize, usize)| (pattern[j], front[(i, j)]);
        (1..height.min(width)).for_each(|i| waiting.add(row(i).map(entry)));
        let constant = row(0).map(entry).find(|entry| entry.0 == constant_column);
        let atom = |(column, value): (u32, f64)| Some((*atoms.get(column as usize)?, value));
        factor.push(constant.map_or(0.0, |entry| entry.1), row(0).map(entry).filter_map(atom));
        if factor.entries().len() > max_entries {
            return None;
        }
    }
    Some(factor)
}

/// An order that keeps the factor sparse when rows fall into groups, and each atom's place in it.
fn rare_atoms_first(rows: &Affines) -> (Vec<NodeId>, FxHashMap<NodeId, u32>) {
    let mut counts = FxHashMap::<NodeId, u32>::default();
    rows.entries().iter().for_each(|entry| *counts.entry(entry.0).or_default() += 1);
    let mut atoms: Vec<NodeId> = counts.keys().copied().collect();
    atoms.sort_unstable_by_key(|atom| (counts[atom], *atom));
    counts.extend(atoms.iter().copied().zip(0..));
    (atoms, counts)
}
