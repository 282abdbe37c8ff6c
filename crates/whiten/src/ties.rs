//! Which states the precision ties together: all that share a row, if its factor is then cheap.
//!
//! Otherwise rows are cut into groups, each of which takes the rest of its row as known. That keeps
//! the precision positive, and the width of each state right.

use rustc_hash::FxHashSet;

use crate::forms::Entry;
use crate::policy;
use crate::rows::{Row, Rows};
use crate::sparse::Pattern;

/// The rows in which a parameter is cut off from the others.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Apart {
    #[default]
    Nowhere,
    InData,
    Everywhere,
}

#[derive(Clone, Default)]
pub struct Ties {
    apart: Vec<Apart>,
    /// The parameters whose elements are cut off from each other.
    single: Vec<bool>,
    /// Whether the wide rows are few enough to update the factor.
    updates: bool,
}

/// Ties with the structure of their factor.
pub struct Structure {
    pub ties: Ties,
    pub pattern: Pattern,
}

fn states(entries: &[Entry]) -> usize {
    entries.chunk_by(|a, b| a.state == b.state).count()
}

impl Ties {
    pub fn is_wide(&self, row: &Row<'_>) -> bool {
        self.updates
            && row.entries.len() > policy::WIDE_ROW
            && states(row.entries) > policy::WIDE_ROW
    }

    pub fn is_whole(&self) -> bool {
        !self.single.contains(&true) && self.apart.iter().all(|&apart| apart == Apart::Nowhere)
    }

    pub fn is_single(&self, parameter: usize) -> bool {
        self.single[parameter]
    }

    /// Writes the row's entries, each with its group, over `grouped` and in the order of those.
    pub fn group(&self, rows: &Rows, row: &Row<'_>, grouped: &mut Vec<(usize, Entry)>) {
        grouped.clear();
        grouped.extend(row.entries.iter().map(|&entry| (0, entry)));
        if self.is_whole() || self.is_wide(row) {
            return;
        }
        let has_data = row.has_data();
        for (group, entry) in grouped.iter_mut() {
            let parameter = rows.parameter(entry);
            let is_sibling = |x: &Entry| x.state != entry.state && rows.parameter(x) == parameter;
            *group = match self.apart[parameter] {
                _ if self.single[parameter] && row.entries.iter().rev().any(is_sibling) => {
                    1 + self.apart.len() + entry.state as usize
                }
                Apart::InData if has_data => 1 + parameter,
                Apart::Everywhere => 1 + parameter,
                _ => 0,
            };
        }
        grouped.sort_by_key(|member| member.0);
    }

    fn for_each_group(&self, rows: &Rows, mut visit: impl FnMut(&[(usize, Entry)])) {
        let mut grouped = Vec::new();
        for row in rows.iter().filter(|row| !self.is_wide(row)) {
            self.group(rows, &row, &mut grouped);
            grouped.chunk_by(|a, b| a.0 == b.0).for_each(&mut visit);
        }
    }

    /// Cuts the parameters that make rows widest, until all products within rows can be summed.
    fn narrow(&mut self, rows: &Rows) {
        loop {
            let mut pairs = vec![0; self.single.len()];
            self.for_each_group(rows, |group| {
                group.iter().for_each(|(_, entry)| pairs[rows.parameter(entry)] += group.len() / 2);
            });
            let widest = (0..pairs.len()).filter(|&x| !self.single[x]).max_by_key(|&x| pairs[x]);
            let limit = policy::PAIRS[0] + policy::PAIRS[1] * rows.size();
            match widest {
                Some(widest) if pairs.iter().sum::<usize>() > limit => self.single[widest] = true,
                _ => return,
            }
        }
    }

    /// Each pair of tied states once.
    fn pairs(&self, rows: &Rows) -> Vec<[u32; 2]> {
        let mut pairs = FxHashSet::default();
        self.for_each_group(rows, |group| {
            for (count, (_, a)) in group.iter().enumerate() {
                let others = group[..count].iter().filter(|(_, b)| b.state != a.state);
                pairs.extend(others.map(|(_, b)| [a.state.max(b.state), a.state.min(b.state)]));
            }
        });
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_unstable();
        pairs
    }

    /// Cuts the most numerous kind of tie, and returns whether there was any.
    fn cut(&mut self, rows: &Rows, pairs: &[[u32; 2]]) -> bool {
        let count = self.single.len();
        let (mut sizes, mut ties) = (vec![0; count], vec![vec![0.0; count]; count]);
        rows.states.iter().for_each(|state| sizes[state.parameter as usize] += 1);
        for pair in pairs {
            let [a, b] = pair.map(|state| rows.states[state as usize].parameter as usize);
            let is_small = sizes[a].min(sizes[b]) <= policy::SMALL_PARAMETER;
            ties[a][b] += if is_small { policy::SMALL_SHARE } else { 1.0 };
            ties[b][a] = ties[a][b];
        }
        // Of two parameters, the one with more ties to all others goes.
        let outward = |a: usize| ties[a].iter().sum::<f64>() - ties[a][a];
        let kinds = (0..count).flat_map(|a| (0..count).map(move |b| (a, b)));
        let most = kinds.filter(|&(a, b)| ties[a][b] > 0.0).max_by(|&(a, b), &(c, d)| {
            ties[a][b].total_cmp(&ties[c][d]).then(outward(a).total_cmp(&outward(c)))
        });
        match most {
            None => return false,
            Some((a, b)) if a == b => self.single[a] = true,
            Some((a, _)) if self.apart[a] == Apart::Nowhere => self.apart[a] = Apart::InData,
            Some((a, _)) => self.apart[a] = Apart::Everywhere,
        }
        true
    }
}

/// The structure that is factorised at each gradient. If that has cuts, also the whole one, unless
/// it is too large even to be factorised once.
pub fn choose(
    rows: &Rows,
    parameters: usize,
    gradient_cost: usize,
) -> (Structure, Option<Structure>) {
    let size = rows.states.len();
    let wide = rows.iter().filter(|row| states(row.entries) > policy::WIDE_ROW).count();
    let mut ties = Ties {
        apart: vec![Apart::Nowhere; parameters],
        single: vec![false; parameters],
        updates: wide <= policy::MOST_WIDE_ROWS,
    };
    ties.narrow(rows);
    let sides = 1 + if ties.updates { wide } else { 0 };
    let least = (1 + sides) * policy::ELIMINATION_COST[2] * size;
    let plain = gradient_cost + least;
    let budget = (policy::FREE_COST + policy::AFFORDABLE * plain as f64) as usize + least;
    let most_entries = policy::FIXED_LIMITS[1] * plain / policy::FIXED_COST;
    let mut whole = None;
    loop {
        let pairs = ties.pairs(rows);
        let pattern = Pattern::new(size, &pairs, most_entries.max(budget));
        let found = pattern.map(|pattern| Structure { ties: ties.clone(), pattern });
        match found {
            Some(found) if found.pattern.cost(sides) <= budget || pairs.is_empty() => {
                return (found, whole);
            }
            Some(found) if ties.is_whole() && found.pattern.entries() <= most_entries => {
                whole =
                    (found.pattern.products() <= policy::FIXED_LIMITS[0] * plain).then_some(found);
            }
            _ => {}
        }
        let has_cut = ties.cut(rows, &pairs);
        assert!(has_cut, "a precision without ties is within every budget");
    }
}
