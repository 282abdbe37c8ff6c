//! Local moves on a state that is no vector of reals: the Ising model on a square torus.
//!
//! A flip looks at four neighbours only, so a sweep costs time in proportion to the lattice.

use mcmc_engine::moves::{MarkovChain, Move, Proposed};
use mcmc_engine::random::Stream;
use mcmc_engine::{Error, Run, Sampler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Lattice {
    side: usize,
    spins: Vec<i8>,
}

impl Lattice {
    fn random(side: usize, stream: &mut Stream) -> Self {
        Self { side, spins: (0..side * side).map(|_| [-1, 1][stream.below(2)]).collect() }
    }

    /// A spin times the sum of its neighbours.
    fn alignment(&self, site: usize) -> f64 {
        let (side, back) = (self.side, self.side - 1);
        let at =
            |down, right| self.spins[(site / side + down) % side * side + (site + right) % side];
        f64::from(self.spins[site] * (at(1, 0) + at(back, 0) + at(0, 1) + at(0, back)))
    }

    fn energy_per_spin(&self) -> f64 {
        let sites = self.spins.len();
        -0.5 * (0..sites).map(|site| self.alignment(site)).sum::<f64>() / sites as f64
    }

    fn absolute_magnetisation(&self) -> f64 {
        self.spins.iter().map(|&spin| f64::from(spin)).sum::<f64>().abs() / self.spins.len() as f64
    }
}

fn sample(side: usize, temperature: f64) -> Result<Run, Error> {
    let flip = Move::local(
        "flip",
        move |lattice: &Lattice, stream| {
            let site = stream.below(lattice.spins.len());
            Proposed::new(site, -2.0 * lattice.alignment(site) / temperature)
        },
        |lattice, site| lattice.spins[site] *= -1,
    );
    let chain = MarkovChain::new(|stream| Lattice::random(side, stream), flip.repeat(side * side))
        .record("energy", Lattice::energy_per_spin)
        .record("magnetisation", Lattice::absolute_magnetisation);
    Sampler::new(1).chains(8).draws(4000).run(&chain)
}

#[allow(clippy::print_stdout)]
fn main() -> Result<(), Error> {
    for temperature in [2.0, 2.3, 2.6, 3.0] {
        for found in sample(16, temperature)?.summary() {
            println!(
                "T = {temperature}: {} {:.3} ± {:.3}",
                found.name, found.mean, found.mcse_mean
            );
        }
    }
    Ok(())
}

#[test]
fn a_small_lattice_agrees_with_the_sum_over_its_states() {
    let temperature = 2.5;
    let mut sums = [0.0; 3];
    for bits in 0..1 << 16 {
        let spins = (0..16).map(|site| if bits >> site & 1 == 1 { 1 } else { -1 }).collect();
        let lattice = Lattice { side: 4, spins };
        let values = [lattice.energy_per_spin(), lattice.absolute_magnetisation(), 1.0];
        let weight = libm::exp(-16.0 * values[0] / temperature);
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    }
    for (found, sum) in sample(4, temperature).unwrap().summary().iter().zip(sums) {
        assert!(found.ess_bulk > 2000.0);
        assert!((found.mean - sum / sums[2]).abs() < 4.0 * found.mcse_mean, "{found:?}");
    }
}
