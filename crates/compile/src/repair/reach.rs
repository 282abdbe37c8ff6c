//! Which coordinates stand in which rows. That is worked out only for rows that fail, since in a
//! recurrence every row has them all.

use mcmc_core::lanes::Lanes;
use mcmc_core::random::Stream;
use mcmc_graph::{Expr, ancestors};

/// A row counts at most so many of its coordinates, the nearest first.
const MOST_COORDINATES: usize = 2000;

/// The operands of each node behind the rows, by index.
pub struct Wiring {
    rows: Vec<Option<usize>>,
    operands: Vec<Box<[u32]>>,
    coordinates: Vec<Option<u32>>,
    dim: usize,
}

impl Wiring {
    pub fn new(rows: &[Expr], dim: usize) -> Self {
        let count = rows.iter().filter_map(|row| row.index()).max().map_or(0, |last| last + 1);
        let (mut operands, mut coordinates) = (vec![Box::default(); count], vec![None; count]);
        for (node, at) in ancestors(rows).into_iter().filter_map(|x| Some((x, x.index()?))) {
            operands[at] = node.operands().iter().filter_map(|x| Some(x.index()? as u32)).collect();
            coordinates[at] = node.as_input().map(|place| place as u32);
        }
        Self { rows: rows.iter().map(|row| row.index()).collect(), operands, coordinates, dim }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }
}

pub struct Reach<'a> {
    wiring: &'a Wiring,
    known: Vec<Option<Vec<u32>>>,
    /// The row whose search last came to each node.
    visited: Vec<usize>,
}

impl<'a> Reach<'a> {
    pub fn new(wiring: &'a Wiring) -> Self {
        let visited = vec![usize::MAX; wiring.operands.len()];
        Self { wiring, known: vec![None; wiring.rows()], visited }
    }

    fn of(&mut self, row: usize) -> impl Iterator<Item = usize> {
        let Self { wiring, known, visited } = self;
        let search = || {
            let (mut queue, mut found) = (Vec::from_iter(wiring.rows[row]), Vec::new());
            let mut next = 0;
            while let Some(&node) = queue.get(next).filter(|_| found.len() < MOST_COORDINATES) {
                found.extend(wiring.coordinates[node]);
                let operands = wiring.operands[node].iter().map(|&operand| operand as usize);
                queue
                    .extend(operands.filter(|&at| std::mem::replace(&mut visited[at], row) != row));
                next += 1;
            }
            found
        };
        known[row].get_or_insert_with(search).iter().map(|&place| place as usize)
    }

    /// Free coordinates that share no failing row, each with the worst shortfall of its rows.
    pub fn choose(
        &mut self,
        shortfalls: &[Lanes],
        lane: usize,
        is_free: impl Fn(usize) -> bool,
        stream: &mut Stream,
    ) -> Vec<(usize, f64)> {
        let mut pairs = Vec::new();
        for row in (0..shortfalls.len()).filter(|&row| shortfalls[row][lane] > 0.0) {
            pairs.extend(self.of(row).filter(|&place| is_free(place)).map(|place| (place, row)));
        }
        pairs.sort_unstable();
        // One that all rows share would otherwise seldom come before the many that they do not.
        let favours_shared = stream.below(2) == 0;
        let ranked = pairs.chunk_by(|a, b| a.0 == b.0).map(|own| {
            (stream.uniform() * if favours_shared { own.len() as f64 } else { 1.0 }, own)
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut is_taken, mut chosen) = (vec![false; shortfalls.len()], Vec::new());
        for (_, own) in ranked {
            if own.iter().all(|&(_, row)| !is_taken[row]) {
                own.iter().for_each(|&(_, row)| is_taken[row] = true);
                let lacks = own.iter().map(|&(_, row)| shortfalls[row][lane]);
                chosen.push((own[0].0, lacks.fold(0.0, f64::max)));
            }
        }
        chosen
    }

    /// By how much the rows of each coordinate have got worse.
    pub fn changes(&mut self, [before, after]: [&[Lanes]; 2], lane: usize) -> Vec<f64> {
        let mut changes = vec![0.0; self.wiring.dim];
        for (row, (before, after)) in before.iter().zip(after).enumerate() {
            if before[lane] != after[lane] {
                self.of(row).for_each(|place| changes[place] += after[lane] - before[lane]);
            }
        }
        changes
    }
}
