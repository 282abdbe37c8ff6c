//! Stationary distributions and detailed balance.

use super::{FiniteChain, normalise};

/// The relative difference up to which two probability flows count as equal.
const BALANCE_TOLERANCE: f64 = 1e-9;

impl FiniteChain {
    /// One stationary distribution for each recurrent class, in the order of [`Self::classes`].
    /// Every stationary distribution is a mixture of these.
    pub fn stationary(&self) -> Vec<Vec<f64>> {
        let spread = |states: &[usize]| {
            let mut distribution = vec![0.0; self.states()];
            for (&state, mass) in states.iter().zip(solve_irreducible(self.restricted(states))) {
                distribution[state] = mass;
            }
            distribution
        };
        self.recurrent_classes().map(|class| spread(&class.states)).collect()
    }

    /// Whether `weights[i] * P[i][j]` equals `weights[j] * P[j][i]` for all states, to a relative
    /// 1e-9. The weights need not be normalised.
    ///
    /// # Panics
    /// If `weights` does not have one entry for each state.
    pub fn has_detailed_balance(&self, weights: &[f64]) -> bool {
        assert_eq!(weights.len(), self.states(), "one weight for each state");
        let flow = |i: usize, j: usize| weights[i] * self.rows[i][j];
        (0..self.states()).all(|i| (0..i).all(|j| balanced(flow(i, j), flow(j, i))))
    }

    /// Whether the stationary distributions satisfy detailed balance. They give transient states
    /// no mass, so only the recurrent classes count.
    pub fn is_reversible(&self) -> bool {
        self.recurrent_classes().all(|class| is_symmetrisable(&self.restricted(&class.states)))
    }
}

fn balanced(forward: f64, backward: f64) -> bool {
    (forward - backward).abs() <= BALANCE_TOLERANCE * forward.max(backward)
}

/// Whether some positive weights put an irreducible block in detailed balance.
///
/// A spanning tree fixes the weights, and the other edges must agree. They are kept as logarithms
/// because a long chain with drift spans more than the range of `f64`.
pub(super) fn is_symmetrisable(block: &[Vec<f64>]) -> bool {
    let mut log_weights = vec![None; block.len()];
    log_weights[0] = Some(0.0);
    let mut pending = vec![(0, 0.0)];
    while let Some((i, log_weight)) = pending.pop() {
        for j in (0..block.len()).filter(|&j| block[i][j] > 0.0) {
            let implied = log_weight + libm::log(block[i][j]) - libm::log(block[j][i]);
            let known = *log_weights[j].get_or_insert_with(|| {
                pending.push((j, implied));
                implied
            });
            if !implied.is_finite() || (implied - known).abs() > BALANCE_TOLERANCE {
                return false;
            }
        }
    }
    true
}

/// State reduction (Grassmann, Taksar and Heyman 1985). It never subtracts, so small probabilities
/// keep their relative accuracy, also when the chain nearly falls apart.
fn solve_irreducible(mut matrix: Vec<Vec<f64>>) -> Vec<f64> {
    let mut exit_rates = vec![0.0; matrix.len()];
    for last in (1..matrix.len()).rev() {
        let (earlier, later) = matrix.split_at_mut(last);
        let exits = &mut later[0][..last];
        exit_rates[last] = exits.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        exits.iter_mut().for_each(|exit| *exit /= exit_rates[last]);
        for row in earlier.iter_mut().filter(|row| row[last] > 0.0) {
            let entry = row[last];
            row.iter_mut().zip(&*exits).for_each(|(p, exit)| *p += entry * exit);
        }
    }
    let mut masses = vec![1.0];
    for (state, exit_rate) in exit_rates.into_iter().enumerate().skip(1) {
        let inflow: f64 = masses.iter().zip(&matrix).map(|(mass, row)| mass * row[state]).sum();
        masses.push(inflow / exit_rate);
        normalise(&mut masses);
    }
    masses
}
