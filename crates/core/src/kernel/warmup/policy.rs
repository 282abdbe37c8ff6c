//! The tuning numbers of every warm-up, each with its reason.
//!
//! None of them affects what the kernels sample, only how soon and how well. To try a change, run
//! the exact cases of the command's tests on many seeds, and compare the gradients to an ESS.
//! Numbers that share a comment follow it in the order in which it names them.
#![allow(missing_docs, reason = "numbers that belong together share one comment")]

/// So much, and so much more for each coordinate.
pub struct Linear(usize, usize);

impl Linear {
    pub const fn of(&self, dim: usize) -> usize {
        self.0 + self.1 * dim
    }
}

/// The windows of NUTS and HMC.
pub mod windows {
    /// The length of warm-up for chains that cannot share evidence about when to end it.
    pub const INDEPENDENT_WARMUP: u64 = 500;
    /// A requested warm-up below this draws a warning.
    pub const SHORT_WARMUP: u64 = 50;
    /// The draws, over a pool's chains, that the shortest window gathers.
    pub const WINDOW_DRAWS: u64 = 96;
    /// The climbs in whitened coordinates. Counts far from their starts need three or four.
    pub const MOST_CLIMBS: u32 = 6;
    /// Chains in different modes never settle, so the stage needs an end.
    pub const MOST_METRIC_WINDOWS: u32 = 12;
    /// Each update removes most of the error, so more would only follow noise.
    pub const MOST_STEP_WINDOWS: u32 = 5;
    /// The limits of the shortest window: a chain needs a few draws to show its own region, and one
    /// alone must not spend long under a poor metric.
    pub const SHORTEST: [u64; 2] = [6, 24];
    /// Each window for the metric is this much longer than the last, so easy posteriors end early.
    pub const GROWTH: f64 = 1.3;
    /// The depth of the first trees, which may grow by one in each window. Without this ramp,
    /// warm-up takes a quarter more gradients.
    pub const FIRST_DEPTH: u32 = 3;
    /// Under a budget, each window for the final kernel is one of so many parts: a quarter in all,
    /// as in Stan.
    pub const CLOSING_PARTS: u64 = 20;
    /// The longest autocorrelation time that is reported: a longer one may be only a drift.
    pub const LONGEST_MEMORY: f64 = 32.0;
    /// A survey keeps every path, so it lasts at most this many of the shortest windows.
    pub const LONGEST_SURVEY: u64 = 20;
    /// The numbers, and the draws, that a window keeps at most. More would only slow the meetings.
    pub const KEPT_NUMBERS: usize = 1 << 18;
    pub const KEPT_DRAWS: usize = 2048;
}

/// The opening climb.
pub mod climb {
    /// Enough for a badly scaled regression. Sampling finishes what a climb leaves.
    pub const MOST_TRIALS: usize = 100;
    /// The trials over which progress is judged.
    pub const PATIENCE: usize = 6;
    /// Sampling soon lifts a chain that starts too low, but can take very long to leave a neck. So
    /// volume counts for more than its due.
    pub const VOLUME_WEIGHT: f64 = 1.5;
    /// How far below the best a point is good enough, for each coordinate. The typical set is at
    /// 0.5.
    pub const ALLOWANCE: f64 = 1.5;
    /// The gain in height, for each coordinate, after which the volume is measured again.
    pub const PROBE_SPACING: f64 = 0.25;
    /// The length of the step that measures curvature: above a solver's noise, below most scales.
    pub const PROBE: f64 = 1e-4;
    /// A plateau counts as this curved, or its volume would outweigh any peak.
    pub const LEAST_CURVATURE: f64 = 1e-4;
    /// A promised gain below this is a tenth of a standard deviation from the top.
    pub const CONVERGED_GAIN: f64 = 0.01;
    /// The secants that L-BFGS remembers, within the usual 3 to 20.
    pub const SECANTS: usize = 6;
    /// A log density below this is on a cliff, as of an unstable recurrence, from which a chain may
    /// never come down. If a posterior really lies so low, looking for better only costs time.
    pub const CLIFF: f64 = -1e9;
    /// The starts that a chain on a cliff tries next. Most cliffs leave a good share of starts
    /// alone.
    pub const FURTHER_STARTS: usize = 5;
}

/// The metric, and when it is learnt.
pub mod metric {
    /// As in Stan.
    pub const USUAL_ACCEPT: f64 = 0.8;
    /// Beyond this, smaller steps cost more than they help.
    pub const CAUTIOUS_ACCEPT: f64 = 0.95;
    /// Chains agree on where the posterior is once their lag-one autocorrelation is below this.
    pub const AGREEMENT: f64 = 0.8;
    /// A guess at a scale below this fraction of the highest chain's comes from a cliff.
    pub const PLAUSIBLE_SCALE: f64 = 1e-3;
    /// How fast the target acceptance rises with the misfit. It saves a Gaussian process two thirds
    /// of its gradients.
    pub const ACCEPT_PER_MISFIT: f64 = 0.2;
    /// The old metric is as good as the new while its misfit is within this factor, plus this much:
    /// the new one is fitted to the very draws that judge it.
    pub const UNCHANGED: [f64; 2] = [1.5, 0.1];
    /// Warm-up lasts this many autocorrelation times, after which a start is forgotten.
    pub const MEMORIES: f64 = 6.0;
    /// It also lasts this long for each unit of misfit, since the first lag understates a slow
    /// hierarchy.
    pub const ITERATIONS_PER_MISFIT: f64 = 100.0;
    /// Windows grow with the misfit, which makes the rate of acceptance vary from place to place.
    pub const EVIDENCE_PER_MISFIT: f64 = 1.0;
    /// No chain's gradients count for more than this many times the median chain's.
    pub const LARGEST_WEIGHT: f64 = 4.0;
    /// One window changes a scale by at most this factor, in case its draws mislead.
    pub const LARGEST_CHANGE: f64 = 1e3;
    /// A dense estimate is made up to this dimension, and beyond it where its cost, this many times
    /// the cube of the dimension, is below the window's.
    pub const ALWAYS_DENSE: f64 = 32.0;
    pub const DENSE_COST: f64 = 20.0;
    /// With gradients, it needs only this many draws for each dimension.
    pub const DENSE_DRAWS: f64 = 1.5;
    /// Where a few directions leave this misfit, windows are made long enough for it at once, up to
    /// this length: deep trees under a poor metric cost far more.
    pub const UNEXPLAINED: f64 = 0.3;
    pub const LONGEST_DENSE_WINDOW: u64 = 50;
    /// A slow coordinate's scale is widened by a factor between these, and all together add at most
    /// this share to the error in energy.
    pub const HASTE: [f64; 2] = [1.5, 4.0];
    pub const HASTE_SHARE: f64 = 0.5;
    /// Directions that are worth keeping stand out after this many.
    pub const SUBSPACE_ITERATIONS: usize = 4;
    /// A direction is kept only if its variance stands out by so many standard errors.
    pub const NOISE_MARGIN: f64 = 2.0;
}

/// Whitening a latent block.
pub mod whitening {
    /// The draws that a whitening is fitted to, and judged by.
    pub const DRAWS: usize = 96;
    /// Once the metric has settled, or else after so many windows, a block is sought, and a whitening
    /// is judged.
    pub const MOST_WINDOWS: [u32; 2] = [4, 8];
    /// The time that a tree of NUTS spans in a standard normal, and how many times as many steps
    /// make it worth looking for a block that the model's form does not show.
    pub const NORMAL_DURATION: f64 = 2.5;
    pub const SLOW: f64 = 2.0;
    /// A refit that moves the chains by this variance spoils the metric, and one that moves them by
    /// less than this is the last.
    pub const LARGE_CHANGE: f64 = 0.1;
    pub const SMALL_CHANGE: f64 = 0.02;
    /// Scouts reject a point at which whitening magnifies rounding by this much, and by so many times
    /// more than where the chains are. In a neck that leaves out a hundred-thousandth of the mass.
    pub const NOISY: f64 = 1e9;
    pub const NOISIER: f64 = 1e3;
    /// More coordinates than this outside the block are taken for local scales.
    pub const MOST_SCALES: usize = 16;
    /// Whitening is kept unless it costs so many times more: a rare neck may not show in warm-up.
    pub const LEEWAY: f64 = 1.25;
    /// Coordinates that lengthen trajectories by less than this factor hold no funnel.
    pub const EASY: f64 = 2.0;
}

/// Redrawing the scales of a whitened block.
pub mod redraws {
    /// A logarithm that varies by less than this is close to normal, and is not redrawn.
    pub const WIDE_SCALE: f64 = 0.15;
    /// In standard deviations. Further out a target may be very slow, and has no mass.
    pub const FURTHEST: f64 = 25.0;
}

/// Measuring autocorrelation.
pub mod mixing {
    /// How many coordinates are watched.
    pub const WATCHED: usize = 32;
    /// A short window cannot show an autocorrelation beyond these.
    pub const CORRELATIONS: [f64; 2] = [-0.6, 0.999];
    /// Spreads count for less than their due, since one lag flatters a slow location.
    pub const SPREAD_WEIGHT: f64 = 0.7;
    /// R-hat² - 1 is about (c τ - 1) / n for half-chains of n draws with autocorrelation time τ. In
    /// the worst of many coordinates c is about 2.5 by chance, so the draws needed follow τ less this.
    pub const FREE_MEMORY: f64 = 0.4;
    /// No run ends sooner for a τ below this, as the tails then decide.
    pub const LEAST_MEMORY: f64 = 0.8;
}

/// The step size.
pub mod step_size {
    /// The step that a standard normal accepts four times in five, times the fourth root of the
    /// dimension.
    pub const NORMAL_STEP: f64 = 1.3;
    /// A step below this, in the same units, is held back by something stiffer.
    pub const STIFF_STEP: f64 = 0.8 * NORMAL_STEP;
    /// The limits of one pooled update. A rate near 0 or 1 says little of how far off the step is.
    pub const FACTORS: [f64; 2] = [0.25, 1.6];
    /// A chain's own factor for an acceptance below each limit, and above them all. The wide middle
    /// leaves the pooled step alone wherever it works.
    pub const OWN_FACTORS: [(f64, f64); 3] = [(0.01, 0.3), (0.4, 0.6), (0.98, 1.0)];
    pub const OWN_GROWTH: f64 = 1.3;
    /// A large fall is made almost in full, since too long a step is the greater harm.
    pub const UNDAMPED_FALL: f64 = 0.85;
}

/// Smaller steps where the curvature asks for them.
pub mod refinement {
    /// The strain of a tuned step is at most about 1, in any dimension. One that is unstable in
    /// some direction soon exceeds this.
    pub const STRAIN: f64 = 3.0;
    /// A trajectory of HMC is costly to repeat, so it stands while its energy ranges over no more
    /// than this. Beyond it, hardly any would be accepted.
    pub const SLACK: f64 = 6.0;
    /// A gradient that is still missing after so many halvings, and after a sound step, has not
    /// overflowed. Smaller steps would only come to the same place.
    pub const HALVINGS_FOR_OVERFLOW: u32 = 4;

    /// The steps at which a refined trajectory ends: a few times those of the deepest plain one.
    pub const fn most_steps(max_depth: u32) -> u64 {
        4 << max_depth
    }
}

/// The final kernel.
pub mod trajectory {
    /// Each step size of HMC is drawn within this fraction of the tuned one.
    pub const JITTER: f64 = 0.15;
    /// The fraction by which the number of strides varies, where it does.
    pub const VARIATION: f64 = 0.5;
    /// Fewer strides could not show where the autocorrelation is least.
    pub const FEWEST_STRIDES: f64 = 4.0;
    /// Nearly half a period of a standard normal.
    pub const SHORTEST_HORIZON: f64 = 2.8;
    /// The durations that are compared, far finer than their noise.
    pub const LENGTHS: u32 = 32;
    /// The autocorrelation above which a kernel is said to diffuse.
    pub const DIFFUSING: f64 = 0.5;
    /// The points that are noted along a trajectory: enough to interpolate a cosine.
    pub const MOST_STOPS: u32 = 12;
    /// A survey covers this much of NUTS's span, times up to this factor where NUTS diffuses.
    pub const REACH: f64 = 0.8;
    pub const MOST_DIFFUSION: f64 = 4.0;
    /// Where a survey accepts this often, the two-stage integrator takes steps at least this much
    /// longer than NUTS's.
    pub const EASY_ACCEPT: f64 = 0.95;
    pub const WIDENING: f64 = 1.2;
    /// HMC's first step size aims at this rate.
    pub const SURVEY_ACCEPT: f64 = 0.9;
    /// The range of HMC's target acceptance. It rises with the share of the cost that a rejection
    /// wastes on storing a draw, and with the misfit.
    pub const ACCEPT: [f64; 2] = [0.85, 0.97];
    pub const ACCEPT_PER_OVERHEAD: f64 = 0.12;
    pub const ACCEPT_PER_MISFIT: f64 = 0.1;
    /// Trajectories of one length are chosen up to this many strides, and kept up to this many,
    /// before they might resonate.
    pub const MOST_EQUAL_STRIDES: f64 = 4.0;
    pub const MOST_KEPT_STRIDES: f64 = 6.0;
    /// A step may be this much too long if that saves a stride, which is within a window's noise.
    pub const OVERSTEP: f64 = 1.05;
    /// HMC is taken from this share of NUTS's efficiency: each is measured on a hundred draws or
    /// so.
    pub const PARITY: f64 = 0.8;
    /// HMC's step stays above NUTS's divided by these, with and without a target acceptance from
    /// the user.
    pub const FLOORS: [f64; 2] = [8.0, 3.0];
    /// The integrator's relative error in phase, for each unit of the squared step size.
    pub const PHASE_ERROR: f64 = 0.04;
    /// An update by a factor in this range is within the noise of a window.
    pub const SETTLED: std::ops::Range<f64> = 0.9..1.1;
}

/// Restarts, under every kernel.
pub mod restarts {
    /// The deficit in log mass, beyond the errors of the estimates, that makes a region negligible.
    pub const NEGLIGIBLE: f64 = 10.0;
    /// A chain whose deficit shrinks to this fraction in a window is finding its own way.
    pub const CLOSING: f64 = 0.7;
    /// A slope with no curvature would otherwise have any width.
    pub const WIDEST: f64 = 1e3;
    /// A short window's log mass is out by up to this multiple of the root of the dimension, and by
    /// a unit for each so many coordinates.
    pub const NOISE: f64 = 1.5;
    pub const COORDINATES_PER_BIAS: f64 = 10.0;
}

/// Which other modes are reported.
pub mod modes {
    /// A share of the mass that shows in a probability: about a fair coin's MCSE at an ESS of
    /// 1,000.
    pub const VISIBLE_SHARE: f64 = 0.02;
    /// A mode with a smaller share is not worth a word. Above it, one that trapped chains gets a
    /// warning.
    pub const HARMLESS_SHARE: f64 = 1e-9;
    /// The modes that are remembered, which are the heaviest.
    pub const MOST_MODES: usize = 8;
    /// Any less is within the chains' own range.
    pub const APART: f64 = 3.0;
}

/// Scouts that climb.
pub mod scouts {
    /// The share of warm-up's work so far that scouts may add.
    pub const SHARE_OF_WORK: f64 = 0.15;
    /// Vector operations that nobody notices, under a millisecond. Small models get hundreds of
    /// scouts from them.
    pub const FREE_WORK: f64 = 1.5e6;
    /// Enough evaluations for a chain's own peak and for one scout from elsewhere.
    pub const FEWEST_EVALUATIONS: f64 = 30.0;
    /// A scout that is neither home nor on a peak after so many trials is taken where it is.
    pub const MOST_TRIALS: usize = 40;
    /// An evaluation far out, as of a stiff ODE, may take this many times the steps of one at home.
    pub const SLOWEST: f64 = 10.0;
    /// Fewer steps than this count as this many, since they are not worth capping.
    pub const TRIFLING_WORK: f64 = 200.0;
    /// Each scout's scale is drawn, evenly in its logarithm, between these numbers: of units from
    /// the origin, or of the chains' standard deviations from their centre.
    pub const SCALES: [f64; 2] = [2.0, 300.0];
    /// No draw of the chains lies this many of the metric's standard deviations from their centre.
    pub const OUT_OF_SIGHT: f64 = 30.0;
    /// The points between the chains' centre and a find at which a valley is looked for, and its
    /// depth.
    pub const STATIONS: u32 = 8;
    pub const VALLEY: f64 = 0.5;
    /// The first window. Each later one is half as long again.
    pub const FIRST_WINDOW: u64 = 8;
    /// The depth of the first window's trees, which then may grow by one in each.
    pub const FIRST_DEPTH: u32 = 4;
    /// The iterations after which a chain's estimate of its region's mass is taken seriously.
    pub const TUNING: u64 = 60;
    /// A region whose log mass is known within this range has a normal shape, and so is a peak.
    pub const NORMAL_SHAPE: f64 = 0.2;
    /// Before that, a whitened chain's estimate may be out by so many times its own range.
    pub const DOUBT: f64 = 5.0;
    /// A chain that stays away for so many iterations was held there.
    pub const LINGERING: u64 = 20;
    /// The standard deviations beyond which a distance or a log density is not the chains'.
    pub const ENVELOPE: f64 = 4.0;
    /// The draws that are kept to say where the chains are, in the user's own parameters.
    pub const EXAMPLES: usize = 24;
    /// The chains move to a mode whose log mass surely exceeds that of theirs by this much.
    pub const HEAVIER: f64 = 3.0;
    /// Each move starts warm-up afresh, and a posterior may have ever heavier modes.
    pub const MOST_MOVES: u32 = 3;
    /// A find gets so many times the iterations of warm-up so far to come home, within these
    /// limits. That is several autocorrelation times, and only a real mode uses them up.
    pub const PATIENCE: u64 = 8;
    pub const WEIGHING_LIMITS: [u64; 2] = [300, 1500];
    /// Each chain tries so many points of home for a spike, within this work, and up to this
    /// dimension. In two, 16 chains then meet one that is a fiftieth as wide as home.
    pub const TEETH: usize = 384;
    pub const COMBING_WORK: f64 = 2e5;
    pub const COMBED_DIMENSIONS: usize = 3;
    /// A longer step, in the chains' standard deviations, would pass over such a spike.
    pub const FIRST_STEP_ON_A_SPIKE: f64 = 0.03;
    /// A connected region with this share of the mass should be visited by a default run.
    pub const WORTH_A_VISIT: f64 = 0.003;
}

/// Charting several modes, and jumping between them.
pub mod atlas {
    use super::Linear;

    /// Climbs that end this far apart, squared and under the chains' metric, hint at two peaks. One
    /// that has converged is within about 0.02 of its top.
    pub const OTHER_TOP: f64 = 0.5;
    /// Two tops are one peak within this squared distance under its own metric, and this height.
    pub const SAME_PLACE: f64 = 4.0;
    pub const SAME_HEIGHT: f64 = 1.0;
    /// The chains' metric may not suit another mode, so these climbs last longer than a scout's.
    pub const MOST_TRIALS: usize = 100;
    /// The search ends after so many climbs in vain, and so many more for each mode. It goes on so
    /// many times as long while a mode has been reached only once.
    pub const PATIENCE: Linear = Linear(256, 32);
    pub const PERSISTENCE: usize = 4;
    /// The climbs between two looks at the peaks: enough to keep the lanes busy.
    pub const ROUND: usize = 64;
    /// Enough rounds to be patient with the most modes that an atlas holds.
    pub const MOST_ROUNDS: usize = 96;
    /// Chains whose lag-one autocorrelation is below this pass between their peaks unaided. They
    /// get charts only if there are few.
    pub const STUCK: f64 = 0.95;
    pub const MOST_BUMPS: usize = 4;
    /// Some climbs start about this far from the origin, which covers a bounded parameter's range.
    pub const START_SPREAD: f64 = 2.0;
    /// The distances, in standard deviations, at which a top's curvature is measured in turn. The
    /// first is in those of the chains, which may be far wider.
    pub const PROBES: [f64; 3] = [1e-3, 1e-2, 1e-2];
    /// So close to a peak a dense metric leaves no misfit, unless a direction curves upwards.
    pub const SADDLE: f64 = 0.05;
    /// Each transition measures its distance from every chart, and 24 are the labellings of four
    /// components. Light peaks count too, towards the second limit.
    pub const MOST_CHARTS: usize = 64;
    pub const MOST_PEAKS: usize = 512;
    /// A default run would visit a lighter mode too seldom to know its own error. A peak is sampled
    /// from a far smaller share, since Laplace's approximation can be well out.
    pub const LEAST_SHARE: f64 = 0.002;
    pub const WORTH_SAMPLING: f64 = 1e-6;
    /// The windows of eight chains in each mode, and the depth of their trees. They start from the
    /// curvature at the top, so there is little left to learn.
    pub const WINDOWS: [u64; 4] = [8, 16, 32, 32];
    pub const DEPTH: u32 = 6;
    /// Above the usual 0.8, since a chart's step size is tuned briefly.
    pub const TARGET_ACCEPT: f64 = 0.85;
    /// A draw teaches a chart if it belongs to it with this probability.
    pub const OWN: f64 = 0.9;
    /// The degrees of freedom of a chart's t. Its tails must outlast a skewed mode's, yet not claim
    /// the bulk of a wider mode around it.
    pub const FREEDOM: Linear = Linear(8, 1);
    /// The squared distance within which a point may be a chart's draw: far beyond a normal's.
    pub const REACH: Linear = Linear(30, 3);
    /// The share of the chains that may lie beyond that, as in a heavy tail.
    pub const STRAYS: f64 = 0.25;
    /// With fewer jumps accepted, a short run could miss a light mode and look converged.
    pub const LEAST_ACCEPTANCE: f64 = 0.1;
    /// Tops whose heights differ by less are equal, to the precision of a climb.
    pub const TWINS: f64 = 0.05;
}

/// Scouts of kernels without a climb.
pub mod walking_scouts {
    /// The share of warm-up's work that scouts may add, and the vector operations that nobody
    /// notices.
    pub const SHARE_OF_WORK: f64 = 0.2;
    pub const FREE_WORK: f64 = 3e6;
    /// The sweeps that a scout has to leave its start behind, and the most scouts of one chain.
    pub const TRIP: u64 = 16;
    pub const MOST_TRIPS: u64 = 16;
    /// The sweeps of a scout that stays away, leg by leg. The first only weeds out, and is part of
    /// the budget. Only a region that may hold mass gets the others.
    pub const LEGS: [u64; 3] = [32, 256, 1024];
    /// Points are drawn until one has a finite density, up to this many.
    pub const ATTEMPTS: usize = 8;
    /// Each scout's scale is drawn, evenly in its logarithm, between these numbers: of units from
    /// the origin, or of the width of the chains' range.
    pub const SCALES: [f64; 2] = [2.0, 300.0];
    /// A sweep far out may take this many times the steps of one at home, or of a trifling one.
    pub const SLOWEST: f64 = 10.0;
    pub const TRIFLING_WORK: f64 = 2000.0;
    /// How much log density a number can make up for by being spread more widely.
    pub const ROOM: f64 = 10.0;
    /// The fewest and the most draws that are kept, and the numbers that they should fit in.
    pub const KEPT: [usize; 2] = [16, 128];
    pub const MEMORY: usize = 1 << 19;
    /// The draws that say where a chain is, in a message.
    pub const EXAMPLES: usize = 16;
    /// Independent draws cross their median every second time. These many steps may pass on
    /// average.
    pub const STEPS_PER_CROSSING: usize = 4;
}

/// Metropolis and slice sampling.
pub mod walk {
    use super::Linear;

    /// Beyond this dimension the proposal is diagonal.
    pub const LARGEST_DENSE: usize = 200;
    /// How many windows may be left at a restart. Earlier, a chain that lags is probably still on
    /// its way; later, it would have no time to part from its donor.
    pub const RESTART_WINDOWS: std::ops::RangeInclusive<usize> = 2..=8;
    /// The most slice sweeps with which Metropolis finds the scales.
    pub const SCALE_SWEEPS: u64 = 60;
    /// About what a slice step takes, and the vector operations around each.
    pub const SLICE_EVALUATIONS: f64 = 6.0;
    pub const OVERHEAD: f64 = 200.0;
    /// The sweeps of the slice sampler, and the iterations of Metropolis, whose autocorrelation
    /// time grows with the dimension. Beyond this dimension a random walk is hopeless anyway.
    pub const SLICE_LENGTH: u64 = 300;
    pub const LENGTH: Linear = Linear(1000, 200);
    pub const LONGEST_DIMENSION: usize = 100;
    /// The proportions of the windows in each stage. They grow, since later draws are better ones.
    pub const SCALE_WINDOWS: [u64; 6] = [1, 1, 1, 2, 2, 3];
    pub const COVARIANCE_WINDOWS: [u64; 10] = [1, 1, 1, 1, 2, 2, 3, 4, 6, 9];
    pub const STEP_WINDOWS: [u64; 3] = [1, 1, 2];
    /// While the covariance is learnt, a step need only follow its chain, so the gain does not fall.
    pub const GAIN: f64 = 0.2;
    /// A random walk makes about this many effective draws in each iteration, divided by the
    /// dimension.
    pub const EFFICIENCY: f64 = 0.3;
}

/// Gibbs sweeps.
pub mod gibbs {
    /// Steps that are tuned need at least this many iterations.
    pub const SHORT_WARMUP: u64 = 100;
    /// A shorter warm-up tells too little of a region's mass.
    pub const LEAST_FOR_RESTARTS: u64 = 200;
    /// The first window is for settling in, and the others end in a comparison. Together they take
    /// half of warm-up, which leaves a restarted chain time to part from its twin.
    pub const WINDOWS: u64 = 5;
    /// The longest warm-up, without and with a NUTS block or Metropolis steps.
    pub const LENGTHS: [u64; 2] = [500, 1000];
    /// Where evidence ends warm-up: the first window, without and with steps that are tuned, and the
    /// factor by which each is longer than the last.
    pub const FIRST_WINDOWS: [u64; 2] = [10, 16];
    pub const GROWTH: f64 = 1.3;
    /// The means of fewer chains say too little.
    pub const FEWEST_CHAINS: usize = 8;
    /// A start is forgotten after so many of the longest autocorrelation time that a window shows. The
    /// worst of many estimates is about twice the truth.
    pub const MEMORIES: f64 = 4.0;
    /// A mean has stayed if its squared change is within this share of the variance, plus this multiple
    /// of its own noise, which the worst of a thousand numbers seldom exceeds.
    pub const HARMLESS_DRIFT: f64 = 0.1;
    pub const DRIFT_NOISE: f64 = 12.0;
    /// A step evaluates its tapes about so many times, and a sweep has this much other work.
    pub const EVALUATIONS: f64 = 6.0;
    pub const OVERHEAD: f64 = 1000.0;
    /// The error of a log mass: so much, and so many standard deviations of the log density. The
    /// estimate is rough, so the allowance is generous.
    pub const LEAST_ERROR: f64 = 7.5;
    pub const DEVIATIONS: f64 = 4.0;
}

/// The choice between an exact sweep and NUTS.
pub mod contest {
    use super::Linear;

    /// The logarithm of a gamma with a smaller shape has a tail that reaches past the least number.
    pub const TINY_SHAPE: f64 = 0.05;
    /// The sweeps of the trial that are dropped, and those that are watched.
    pub const TRIAL: [u64; 2] = [12, 24];
    /// So short a trial cannot tell a longer autocorrelation time from several modes.
    pub const LONGEST_MEMORY: f64 = 8.0;
    /// About the iterations of warm-up under either kernel, and the draws that R-hat needs. Those are
    /// enough up to this autocorrelation time, and thinning stores at most so many times as many.
    pub const WARMUP: f64 = 70.0;
    pub const DRAWS: f64 = 130.0;
    pub const FREE_MEMORY: f64 = 1.5;
    pub const MOST_STORED: f64 = 4.0;
    /// In vector operations: the random numbers of a sweep, and the climbs and meetings of NUTS.
    pub const RANDOM_NUMBERS: Linear = Linear(0, 150);
    pub const TUNING: f64 = 4e6;
    /// The steps of a usual trajectory, and the cost of a gradient.
    pub const STEPS: usize = 10;
    pub const DENSITIES_IN_A_GRADIENT: usize = 3;
}

/// NUTS inside a sweep.
pub mod nuts_block {
    /// Other updates keep changing the block's curvature. A step size that is accepted 80% of the
    /// time, as usual, then diverges now and then on a harmless posterior.
    pub const TARGET_ACCEPT: f64 = 0.9;
    /// Trees stay shallow until the first windows have found the scales.
    pub const EARLY_DEPTH: u32 = 6;
    pub const FIRST_WINDOW: u64 = 10;
    /// Acceptance exceeds its target by 0.1 at most, so a step that is too short needs a high gain.
    pub const FIRST_GAIN: f64 = 3.0;
    /// The first transitions soon correct it.
    pub const FIRST_STEP: f64 = 0.25;
    /// A shorter warm-up has windows too short to pool.
    pub const LEAST_FOR_POOLING: u64 = 100;
    /// The last meetings at which whitening may begin, and be refitted. The rest learn its metric.
    pub const LAST_MEETINGS: [u64; 2] = [3, 4];
    /// The same where evidence ends warm-up, whose first windows are shorter.
    pub const LAST_SHORT_MEETINGS: [u64; 2] = [7, 8];
    /// The windows in the same coordinates that a metric needs, before the two that close warm-up.
    pub const WINDOWS_TO_SETTLE: u64 = 3;
    /// The gradients of a whitened transition, with those of the lanes that it waits for.
    pub const WHITENED_STEPS: usize = 12;
    /// The autocorrelation time, in sweeps, that is left after whitening. The first lag understates
    /// that of a funnel, so this is on the low side.
    pub const WHITENED_MEMORY: f64 = 1.5;
}

/// The cost of things in vector operations, which unlike time is the same on every machine.
pub mod cost {
    use super::Linear;

    /// A gradient whose target does not tell its cost.
    pub const UNKNOWN_GRADIENT: Linear = Linear(1000, 100);
    /// The rest of a leapfrog step under a diagonal metric.
    pub const LEAPFROG: Linear = Linear(100, 10);
    /// Storing a draw.
    pub const DRAW: Linear = Linear(8000, 600);
    /// Adding a point to a tree of NUTS.
    pub const TREE: Linear = Linear(600, 25);
    /// The lanes of NUTS wait for each other at times.
    pub const WAITING: f64 = 1.2;
    /// Weighing the region of one chain's window.
    pub const REGION: Linear = Linear(5000, 200);
    /// One step of L-BFGS in each lane.
    pub const CLIMB: Linear = Linear(4000, 500);
}
