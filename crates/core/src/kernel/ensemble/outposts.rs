//! Proposals beyond the ends of what the mixture covers.
//!
//! A thin ridge that goes on past the last component is seen by nothing: a heavy tail spreads its
//! draws over all directions, and steps take longer than warm-up to get there. So each component
//! at an end gets a copy further out along its own length, which finds the ridge and lets chains
//! leave it again.

use mcmc_numerics::linear::{Matrix, add_scaled, dot};

use super::mixture::{Component, Mixture};
use super::policy::outposts as policy;

/// The `mixture`, with a `share` given to outposts beyond its ends.
pub(super) fn with_outposts(mixture: Mixture, share: f64) -> Mixture {
    let whole = envelope(&mixture);
    let (mut shares, mut scratch) = (Vec::new(), whole.centre.clone());
    let outposts = Vec::from_iter(mixture.components.iter().enumerate().filter_map(|(at, one)| {
        let mut centre = one.centre.clone();
        one.displace(&mut centre, policy::REACH, &outward(one, &whole)?);
        mixture.log_density(&centre, &mut shares, &mut scratch);
        let outpost = Component::new(centre, |i, j| policy::WIDENING * one.factor.row(i)[j]);
        (shares[at] > policy::ALONE).then_some(Component { log_weight: one.log_weight, ..outpost })
    }));
    if outposts.is_empty() {
        return mixture;
    }
    mixture.blended(&Mixture::new(outposts), share)
}

/// One component with the centre and the spread of all.
fn envelope(mixture: &Mixture) -> Component {
    let mut centre = vec![0.0; mixture.heaviest().centre.len()];
    for one in &mixture.components {
        add_scaled(&mut centre, libm::exp(one.log_weight), &one.centre);
    }
    let mut axes = Matrix::zeros(0, centre.len());
    for one in &mixture.components {
        let root = libm::exp(one.log_weight / 2.0);
        axes.push(one.centre.iter().zip(&centre).map(|(own, all)| root * (own - all)));
        one.factor.transposed().rows().for_each(|axis| axes.push(axis.iter().map(|x| root * x)));
    }
    Component::from_axes(centre, &axes)
}

/// The unit step, in the standard coordinates of `one`, that leads furthest from the centre of
/// the `whole`. There is none from that centre itself.
fn outward(one: &Component, whole: &Component) -> Option<Vec<f64>> {
    let [mut offset, mut moved] = [(); 2].map(|()| one.centre.clone());
    let square = whole.standardise(&one.centre, &mut offset);
    let slope = |axis: &[f64]| {
        let mut point = one.centre.clone();
        add_scaled(&mut point, 1.0, axis);
        whole.standardise(&point, &mut moved);
        dot(&offset, &moved) - square
    };
    let slopes = Vec::from_iter(one.factor.transposed().rows().map(slope));
    let length = dot(&slopes, &slopes).sqrt();
    (square > policy::CENTRAL && length > 0.0)
        .then(|| slopes.iter().map(|slope| slope / length).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A piece of the parabola `y = x²`, of width 0.2 and of length 0.3 in `x`.
    fn piece(x: f64) -> Component {
        Component::new(vec![x, x * x], |i, j| [[0.3, 0.0], [0.6 * x, 0.2]][i][j])
    }

    #[test]
    fn outposts_cover_a_ridge_beyond_both_ends() {
        let bare = Mixture::new((-4..=4).map(|at| piece(0.5 * f64::from(at))).collect());
        let extended = with_outposts(bare.clone(), policy::EXPLORING);
        for x in [-3.0, 3.0] {
            let height = |one: &Mixture| one.log_density(&[x, x * x], &mut vec![], &mut [0.0; 2]);
            assert!(height(&extended) - height(&bare) > libm::log(5.0));
        }
    }

    #[test]
    fn a_single_component_has_no_ends() {
        assert_eq!(with_outposts(Mixture::new(vec![piece(1.0)]), 0.5).components.len(), 1);
    }
}
