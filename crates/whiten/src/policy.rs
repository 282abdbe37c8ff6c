//! The tuning numbers of whitening, each with its reason. None of them affects what is sampled.

/// Fewer coordinates than this make no funnel worth the name.
pub const LEAST_BLOCK: usize = 3;
/// A scale belongs to a parameter's prior if it multiplies at most so many expressions for each
/// element, as on a lattice. A scale of the noise multiplies far more.
pub const SCALINGS_PER_ELEMENT: usize = 6;
/// A hierarchy that scales another stays latent if it is at most so many times smaller.
pub const PEER_RATIO: usize = 4;

/// A run of shared expressions this long is a recurrence. Nested effects make shorter ones.
pub const RECURRENCE: u8 = 12;
/// A state of a recurrence has at least so many of them after it, and a linear predictor fewer.
pub const LEAST_FUTURE: u8 = 4;
/// An innovation is an element of a parameter of at least this size, and has fed at most so many
/// earlier states.
pub const LEAST_INNOVATIONS: usize = 8;
pub const MOST_EARLIER_USES: u8 = 2;
/// An innovation counts as at least this large. Smaller ones would be lost among their states, and
/// leave the prior in charge anyway.
pub const LEAST_INNOVATION: f64 = 1e-7;
/// A linear offset is spelled out up to this many operands, so that rows share its parts.
pub const NARROW_OFFSET: usize = 33;
/// A predictor is sought within so many shifts and multiples of an argument.
pub const MOST_SHIFTS: usize = 32;
/// The search is given up beyond this many entries in all rows, and so many more for each operand
/// of the graph. Only a recurrence without innovations comes near.
pub const ENTRIES: [usize; 2] = [1 << 20, 8];

/// A row with more states than this would make the precision dense. Up to so many such rows, like
/// a soft constraint on a sum, update its factor instead.
pub const WIDE_ROW: usize = 32;
pub const MOST_WIDE_ROWS: usize = 4;
/// The products of pairs of entries that may be summed, and so many more for each entry.
pub const PAIRS: [usize; 2] = [200_000, 12];
/// Ties to a parameter this small cause little fill, so they count for this share.
pub const SMALL_PARAMETER: usize = 16;
pub const SMALL_SHARE: f64 = 0.1;
/// The vector operations of a factorisation, there and back, for each of its products; and those of
/// one solve with it for each entry of the factor, and each state.
pub const ELIMINATION_COST: [usize; 3] = [4, 6, 35];
/// The same for each multiple of a factor in a sum.
pub const ADDEND_COST: usize = 4;
/// A factorisation at each gradient may cost this much, which nobody notices, and this multiple of
/// a gradient with an elementwise transport.
pub const FREE_COST: f64 = 100_000.0;
pub const AFFORDABLE: f64 = 3.0;

/// The vector operations of a fixed factor at each gradient, for each of its entries.
pub const FIXED_COST: usize = 4;
/// A fixed factor is tried if it is computed in the time of so many gradients, and applied in that
/// of so many.
pub const FIXED_LIMITS: [usize; 2] = [20, 4];
/// The metric mends about so many of the directions that a fixed factor would.
pub const MENDED_DIRECTIONS: usize = 3;
/// Enough iterations to show roughly how wide the widest directions are.
pub const POWER_ITERATIONS: usize = 4;

/// The share that is added to each diagonal entry, so that rounding leaves every pivot positive;
/// and the same where the precision is singular without its wide rows.
pub const RIDGE: f64 = 1e-14;
pub const WIDE_RIDGE: f64 = 1e-9;
/// A state this many of its standard deviations from zero is lost in rounding. The whitened density
/// would be flat there, and so seem to have mass.
pub const RESOLUTION: f64 = 1e14;
/// Logarithms are taken of products of so many scales, which overflow no sooner than a pivot does.
pub const SCALES_PER_LOGARITHM: usize = 2;

/// The draws that curvatures are averaged over. Their noise is then well below what a quadratic
/// misses anyway.
pub const LEARNING_DRAWS: usize = 48;
/// The step that measures a curvature. The argument of a nonlinear function is seldom far from 1.
pub const PROBE: f64 = 1e-6;
/// A term that is convex on average keeps this share of its absolute curvature.
pub const LEAST_CURVATURE: f64 = 0.05;
/// The precision that stands for a Laplace term of unit scale: between the inverse of its variance,
/// which suits a prior, and its information, which suits many observations.
pub const LAPLACE_PRECISION: f64 = 0.7;
/// A state without a normal term is held by this share of the precision that its draws show.
pub const ANCHOR: f64 = 1e-4;
