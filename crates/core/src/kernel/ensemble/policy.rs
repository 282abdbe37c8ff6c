//! The ensemble's tuning numbers. None affects what it samples, only how soon.
//! `scripts/compare_ensemble.py` counts the calls that a change costs or saves.

/// Every chain holds square matrices, and a sweep of its climb evaluates half of one.
pub const MOST_DIMENSIONS: usize = 256;
/// Beyond this a climb costs more calls than the warm-up of Metropolis.
pub const SUITED_DIMENSIONS: usize = 64;

pub mod climb {
    /// The iterations set aside for sweeps. A chain that has finished makes no calls.
    pub const WINDOW: u64 = 100;
    /// Sampling finishes what a climb leaves.
    pub const MOST_SWEEPS: u32 = 30;
    /// A climb ends after so many sweeps that add less than this to the log mass.
    pub const PATIENCE: u32 = 4;
    pub const PROGRESS: f64 = 0.2;
    /// Differences span half a standard deviation, which steps over kinks and a solver's noise.
    pub const BEND: f64 = 0.25;
    /// Far from the bulk they span more, so that half of the digits survive rounding.
    pub const RELATIVE_BEND: f64 = 1e-8;
    /// An axis is measured again, up to so many times, while its length is out by this factor.
    pub const TRIES: usize = 8;
    pub const MISFIT: f64 = 3.0;
    /// The limits of one correction, since a cliff or a plateau says little of the scale.
    pub const FACTORS: [f64; 2] = [1e-3, 30.0];
    /// What a rejected point, or one that is no higher, shortens a step by.
    pub const RETREAT: f64 = 0.25;
    /// A flat direction has no length, and must not overflow.
    pub const LONGEST: f64 = 1e30;
    /// A smaller eigenvalue may be an error of the differences.
    pub const LEAST_CURVATURE: f64 = 1e-4;
    /// The axes are kept while a step gains what they promise, to within this fraction.
    pub const TRUST: f64 = 0.1;
    /// The top is near once a step promises less than this, after one that gained less than this.
    pub const NEAR: [f64; 2] = [0.3, 2.0];
}

pub mod scouts {
    /// The calls that a chain spends on further climbs, if the target may be a simulator.
    pub const CALLS: u64 = 300;
    /// And if the target says that it is cheap: so many vector operations, up to so many calls.
    pub const FREE_WORK: u64 = 20_000_000;
    pub const MOST_CALLS: u64 = 5000;
    /// No climb is begun without the calls for so many sweeps.
    pub const FEWEST_SWEEPS: u64 = 4;
    /// Without a prior, they start within a radius between these.
    pub const RADII: [f64; 2] = [2.0, 50.0];
}

pub mod peaks {
    /// Each costs a triangular solve in every iteration.
    pub const MOST: usize = 32;
    /// The squared distances, plus so much for each coordinate, within which two peaks are one, and
    /// beyond which they are separate modes.
    pub const SAME: [f64; 2] = [4.0, 1.0];
    pub const APART: [f64; 2] = [36.0, 4.0];
    /// The share of proposals that stays with the peaks, so that no refit can forget a mode.
    pub const SHARE: f64 = 0.1;
    /// A peak's mass is a guess, so the lightest is tried at least this often beside the heaviest.
    pub const LEAST_ODDS: f64 = 0.02;
}

pub mod chart {
    /// A peak beyond this probit, or within 2% of a bound, may span decades, and stays stretched.
    pub const INTERIOR: f64 = 2.05;
}

pub mod mixture {
    /// The degrees of freedom of a component's body, plus so many for each coordinate: a fixed
    /// number would waste most proposals in many dimensions.
    pub const BODY: [f64; 2] = [8.0, 2.0];
    /// The share and the degrees of freedom of its tail, which frees a chain that is far out.
    pub const TAIL_SHARE: f64 = 0.1;
    pub const TAIL: f64 = 2.0;
}

pub mod sample {
    /// Half of the range in which the log of the target's constant is sought, and how precisely.
    pub const LEVELS: f64 = 1024.0;
    pub const PRECISION: f64 = 0.01;
    /// The draws repeat the accepted proposals, so they count for this part of their worth.
    pub const NOVELTY: f64 = 0.5;
    /// A point that weighs less than this part of a draw is not worth its arithmetic.
    pub const TRIFLE: f64 = 1e-3;
    /// One chain in so many judges the fits that the others make.
    pub const JUDGES: usize = 3;
}

pub mod fit {
    /// Enough for a thin, curved ridge in a few dimensions.
    pub const MOST_COMPONENTS: usize = 32;
    /// The effective points that a new component needs, plus so many for each coordinate.
    pub const DRAWS: [f64; 2] = [8.0, 3.3];
    /// The parts of that below which a component is dropped, and that its old shape counts as.
    pub const FEWEST: f64 = 0.12;
    pub const INERTIA: f64 = 0.3;
    /// More steps of EM would fit noise.
    pub const STEPS: usize = 4;
    /// Too narrow a component costs more than too wide a one, so its variance grows by this part
    /// of its coordinates over its points.
    pub const WIDENING: f64 = 0.35;
    /// The power of the target's density over the mixture's that stresses a point. At 1, EM swings.
    pub const STRESS: f64 = 0.5;
    /// The logarithm of that ratio is capped, so that one point cannot decide a fit.
    pub const MOST_EXCESS: f64 = 4.0;
    /// Beyond this one, a chain would wait some tens of calls for the mixture to free it.
    pub const UNCOVERED: f64 = 3.0;
    /// The judges cannot reward growth towards places where no chain has been.
    pub const HEAD_START: f64 = 0.1;
    /// The power of the weights in proposals. Light components lie at the ends of what is known,
    /// and their proposals are what extends it.
    pub const LEVELLING: f64 = 0.5;
    /// A smaller share of a point is not worth its arithmetic.
    pub const TRIFLE: f64 = 1e-3;
}

pub mod outposts {
    /// Their share of the mixture in warm-up, and after it. Where no ridge goes on, it is wasted.
    pub const EXPLORING: f64 = 0.2;
    pub const KEPT: f64 = 0.05;
    /// How far out they stand, in their component's standard deviations, and how much wider they
    /// are, since the ridge may bend.
    pub const REACH: f64 = 2.5;
    pub const WIDENING: f64 = 1.3;
    /// A component is at an end if it has more than this part of the density at its outpost.
    pub const ALONE: f64 = 0.5;
    /// Within this squared distance of the centre of all, no direction leads outwards.
    pub const CENTRAL: f64 = 0.25;
}

pub mod windows {
    /// The calls in the first window, as a polynomial in the dimension.
    pub const FIRST_CALLS: [f64; 3] = [400.0, 20.0, 0.5];
    /// A chain needs a few moves of each kind to steer its steps.
    pub const SHORTEST: u64 = 24;
    /// Each window is this much longer than the last, so easy posteriors end early.
    pub const GROWTH: f64 = 1.4;
    /// The first window starts from peaks, and chains in separate modes may never settle.
    pub const COUNT: [u32; 2] = [2, 14];
    /// The windows of a chain that cannot share evidence about when to end.
    pub const INDEPENDENT: u32 = 5;
    /// Warm-up ends with a window of so many effective draws, plus so many for each coordinate,
    /// from which a refit gains less than this in divergence.
    pub const EFFECTIVE: [f64; 2] = [200.0, 10.0];
    pub const SETTLED: f64 = 0.3;
    /// That window and the one before must find less than this share of the mass uncovered, which
    /// is all that shows of a ridge that goes on.
    pub const EXPOSED: f64 = 0.01;
    /// The spread of a few chains' means may understate the effective draws by this factor.
    pub const LEEWAY: f64 = 1.5;
    /// The draws that a window keeps, and those that differences are taken from.
    pub const KEPT: usize = 2048;
    pub const ARCHIVE: usize = 256;
}

pub mod moves {
    /// The limits of the share of independent proposals. Each kind rescues the other.
    pub const INDEPENDENT: [f64; 2] = [0.15, 0.9];
    /// And of differences among the steps.
    pub const DIFFERENCES: [f64; 2] = [0.1, 0.9];
    /// The most where the chains mix more slowly than their rates of acceptance say.
    pub const WARY: f64 = 0.7;
    /// What is left of the share where the mixture is far too thin.
    pub const STRANDED: f64 = 0.2;
    /// How fast a chain steers its steps in warm-up.
    pub const GAIN: f64 = 0.5;
    /// The spread of a step's logarithm, for places that are narrower or wider than most.
    pub const JITTER: f64 = 0.4;
}

/// `numbers[0] + numbers[1] * dim`.
pub fn linear(numbers: [f64; 2], dim: usize) -> f64 {
    numbers[0] + numbers[1] * dim as f64
}
