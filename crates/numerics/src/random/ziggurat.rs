//! Normal draws by the ziggurat method (Marsaglia and Tsang 2000).

use std::sync::LazyLock;

use rand::Rng;

use super::{Stream, unit_interval};

const LAYERS: usize = 256;
/// Where the tail starts, and the area of each layer, for 256 layers under `exp(-x² / 2)`.
const TAIL_START: f64 = 3.654_152_885_361_009;
const LAYER_AREA: f64 = 0.004_928_673_233_974_655;

/// Layer `i` is `width[i]` wide and reaches from `height[i]` to `height[i + 1]`.
pub(super) struct Layers {
    width: [f64; LAYERS + 1],
    height: [f64; LAYERS + 1],
}

#[inline]
pub(super) fn layers() -> &'static Layers {
    static TABLE: LazyLock<Layers> = LazyLock::new(Layers::new);
    &TABLE
}

fn bell(x: f64) -> f64 {
    libm::exp(-0.5 * x * x)
}

impl Layers {
    fn new() -> Self {
        let (mut width, mut height) = ([0.0; LAYERS + 1], [1.0; LAYERS + 1]);
        (width[1], height[1]) = (TAIL_START, bell(TAIL_START));
        (width[0], height[0]) = (LAYER_AREA / height[1], 0.0);
        for layer in 2..LAYERS {
            height[layer] = height[layer - 1] + LAYER_AREA / width[layer - 1];
            width[layer] = (-2.0 * libm::log(height[layer])).sqrt();
        }
        Self { width, height }
    }

    #[inline(always)]
    pub(super) fn draw(&self, stream: &mut Stream) -> f64 {
        loop {
            let bits = stream.next_u64();
            let layer = bits as usize % LAYERS;
            let x = (2.0 * unit_interval(bits) - 1.0) * self.width[layer];
            if x.abs() < self.width[layer + 1] {
                return x;
            }
            if let Some(x) = self.beyond_the_core(layer, x, stream) {
                return x;
            }
        }
    }

    #[cold]
    fn beyond_the_core(&self, layer: usize, x: f64, stream: &mut Stream) -> Option<f64> {
        if layer > 0 {
            let (bottom, top) = (self.height[layer], self.height[layer + 1]);
            return (bottom + (top - bottom) * stream.uniform() < bell(x)).then_some(x);
        }
        loop {
            let excess = stream.exponential() / TAIL_START;
            if 2.0 * stream.exponential() > excess * excess {
                return Some((TAIL_START + excess).copysign(x));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_layer_has_the_area_of_the_others() {
        let Layers { width, height } = layers();
        let top = width[LAYERS - 1] * (1.0 - height[LAYERS - 1]);
        assert!((top / LAYER_AREA - 1.0).abs() < 1e-9, "{top}");
    }
}
