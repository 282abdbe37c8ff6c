//! Random expressions and densities that are finite and of moderate size everywhere.

use mcmc_graph::{Expr, Special};
use mcmc_numerics::lanes::Lanes;
use mcmc_numerics::random::{Purpose, Stream};

static SINE: Special =
    Special { value: |x| libm::sin(x[0]), partial: |x, _, _| Expr::special(&COSINE, x) };
static COSINE: Special =
    Special { value: |x| libm::cos(x[0]), partial: |x, _, _| -Expr::special(&SINE, x) };

pub fn stream(seed: u64) -> Stream {
    Stream::new(seed, 0, Purpose::Shared)
}

pub fn point(random: &mut Stream, dim: usize) -> Vec<Lanes> {
    (0..dim).map(|_| Lanes::from_fn(|_| 0.7 * random.normal())).collect()
}

/// Applies `steps` random operations to earlier results, and returns all the results.
pub fn expressions(random: &mut Stream, leaves: &[Expr], steps: usize) -> Vec<Expr> {
    let mut known = leaves.to_vec();
    for _ in 0..steps {
        let [a, b, c] = [(); 3].map(|()| known[random.below(known.len())]);
        let (k, positive) = (random.normal(), b.square() + 0.5);
        // Kinks are shifted by `k`, or `a` and `b` could be equal and sit right on one.
        known.push(match random.below(28) {
            0 => a + b,
            1 => a - b * c.tanh(),
            2 => a * b.tanh() + c,
            3 => a / positive,
            4 => k * a - b,
            5 => a / 3.0 + k,
            6 => -a,
            7 => (a + k).abs(),
            8 => positive.sqrt(),
            9 => a.tanh().exp(),
            10 => a.tanh().expm1(),
            11 => positive.log(),
            12 => a.square().log1p(),
            13 => a.log1p_exp(),
            14 => a.inv_logit(),
            15 => positive.log1p().lgamma(),
            16 => positive.digamma(),
            17 => positive.pow(a.tanh()),
            18 => a.min(b + k),
            19 => a.max(b + k),
            20 => a.log_add_exp(b),
            21 => Expr::log_sum_exp([a, b, c]),
            22 => a.lt(k).select(b, c),
            23 => (a.gt(k) + b.le(k) + 1.0).pick(&[a, b, c]),
            24 => Expr::dot([(a.tanh(), b), (k.into(), c), (c.tanh(), c.tanh())]),
            25 => (a.tanh() / positive.sqrt()).square(),
            26 => a.gt(k).mul_or_zero(b) + positive.recip(),
            _ => Expr::special(&SINE, &[a]),
        });
    }
    known.split_off(leaves.len())
}

/// A sum over rows of data: dense, grouped and repeated predictors, weights, and a recurrence.
pub fn density(random: &mut Stream, parameters: &[Expr]) -> Expr {
    let (shared, effects) = parameters.split_at(4);
    let scale = shared[3].exp();
    let family = |random: &mut Stream| {
        let (template, rows) = (random.below(1 << 30) as u64, 8 + random.below(90));
        let [discrete, weighted, recurrent, scaled] = [(); 4].map(|()| random.below(3) == 0);
        let (kind, mut state) = (random.below(8), shared[0]);
        let row = |_| {
            let mut datum = || if discrete { random.below(3) as f64 } else { random.normal() };
            let (x, y, weight) =
                (datum(), datum(), if weighted { 1.0 + datum().abs() } else { 1.0 });
            let effect = effects[random.below(effects.len())];
            let mean = shared[0] + x * shared[1] + if scaled { scale * effect } else { effect };
            state = if recurrent { 0.5 * state.tanh() + x } else { shared[2] };
            weight
                * match kind {
                    0 => -0.5 * ((y - mean) / scale).square() - scale.log(),
                    1 => -(scale * (y - mean - state).square()),
                    2 => -(y.signum() * mean).log1p_exp(),
                    3 => y * mean - mean.exp() - 0.5 * (state.square() + 1.0).log(),
                    _ => {
                        let leaves = [mean, y - shared[1], state, scale];
                        let results = expressions(&mut stream(template), &leaves, 8);
                        results[7] - 0.5 * results[6] + results[4]
                    }
                }
        };
        Expr::sum((0..rows).map(row))
    };
    let prior = Expr::dot(effects.iter().map(|&effect| (effect, effect)));
    family(random) + family(random) - 0.5 * prior
}
