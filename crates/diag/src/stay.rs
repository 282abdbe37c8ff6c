//! How long an integer stays away from its usual value.

use ndarray::ArrayView2;

/// A mean stay of so many transitions is more than chance gives to a value with under half the mass.
pub const LONG_STAY: f64 = 4.0;

/// The mean length of the stay that a draw away from `usual` belongs to, or 0 if there is none.
pub(crate) fn mean_stay(draws: ArrayView2<f64>, usual: f64) -> f64 {
    let (mut away, mut squares) = (0.0_f64, 0.0);
    for chain in draws.outer_iter() {
        let mut length = 0.0;
        for &draw in chain {
            length = if draw == usual { 0.0 } else { length + 1.0 };
            away += f64::from(length > 0.0);
            squares += (2.0 * length - 1.0_f64).max(0.0);
        }
    }
    squares / away.max(1.0)
}
