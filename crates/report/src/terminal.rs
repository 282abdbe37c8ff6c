//! A trace and an autocorrelation plot in text.

use mcmc_diag::words::{count, label};
use mcmc_diag::{Source, pooled_autocorrelation, read_column};
use ndarray::ArrayView2;

use crate::Error;
use crate::plot::Scale;
use crate::selection::select;

/// The most elements of one variable that are plotted.
const MOST_PLOTS: usize = 8;

/// The characters before a plot, for its vertical axis.
const MARGIN: usize = 11;

/// The trace and autocorrelation of the variable `name`, in lines of at most `width` characters.
pub fn terminal_plot(source: &dyn Source, name: &str, width: usize) -> Result<String, Error> {
    let columns = select(source.columns(), name)?;
    let width = width.clamp(40, 200) - MARGIN;
    let mut text = String::new();
    for &column in columns.iter().take(MOST_PLOTS) {
        let (name, draws) = (label(&source.columns()[column].name), read_column(source, column)?);
        text += &format!("{name}: trace of {}\n", count(draws.nrows(), "chain"));
        text += &trace(draws.view(), width);
        text += &format!("{name}: autocorrelation\n{}\n", autocorrelation(draws.view(), width));
    }
    if columns.len() > MOST_PLOTS {
        let rest = count(columns.len() - MOST_PLOTS, "more element");
        text += &format!("{rest} can be plotted by name.\n");
    }
    Ok(text)
}

/// The chains stand side by side, since without colour they could not be told apart in one place.
fn trace(draws: ArrayView2<f64>, width: usize) -> String {
    let mut dots = Dots::new(width, 10);
    let scale = Scale::covering(draws.iter().copied());
    for (index, &x) in draws.iter().enumerate().filter(|(_, x)| x.is_finite()) {
        dots.set(index * 2 * width / draws.len(), dots.row_at(scale.fraction(x)));
    }
    let caption = format!("{} each, one chain after another", count(draws.ncols(), "draw"));
    dots.framed(scale, &caption)
}

fn autocorrelation(draws: ArrayView2<f64>, width: usize) -> String {
    let correlation = pooled_autocorrelation(draws, (width - 1).min(draws.ncols() / 2));
    if correlation.is_empty() || !correlation.iter().all(|x| x.is_finite()) {
        return format!("{:MARGIN$}undefined\n", "");
    }
    let mut dots = Dots::new(width, 5);
    let scale = Scale::covering(correlation.iter().copied().chain([0.0]));
    let zero = dots.row_at(scale.fraction(0.0));
    for (lag, &x) in correlation.iter().enumerate() {
        // Measured from the row of zero, so that noise around it does not flicker between two rows.
        let end = dots.row_at(1.0 - zero as f64 / dots.last_row() + x / scale.width());
        (zero.min(end)..=zero.max(end)).for_each(|row| dots.set(2 * lag, row));
    }
    dots.framed(scale, &format!("lags 0 to {}", correlation.len() - 1))
}

/// A grid of Braille characters, each of which is two dots wide and four high.
struct Dots(Vec<Vec<u8>>);

impl Dots {
    fn new(width: usize, lines: usize) -> Self {
        Self(vec![vec![0; width]; lines])
    }

    /// The row of dots, from the top, at a fraction of the height.
    fn row_at(&self, fraction: f64) -> usize {
        ((1.0 - fraction.clamp(0.0, 1.0)) * self.last_row()).round() as usize
    }

    fn last_row(&self) -> f64 {
        (4 * self.0.len() - 1) as f64
    }

    fn set(&mut self, column: usize, row: usize) {
        const BITS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
        self.0[row / 4][column / 2] |= BITS[row % 4][column % 2];
    }

    fn framed(&self, scale: Scale, caption: &str) -> String {
        let mut text = String::new();
        for (index, line) in self.0.iter().enumerate() {
            let mark = match index {
                0 => scale.describe(scale.high),
                _ if index + 1 == self.0.len() => scale.describe(scale.low),
                _ => String::new(),
            };
            text += &format!("{mark:>0$} │", MARGIN - 2);
            text.extend(line.iter().filter_map(|&bits| char::from_u32(0x2800 + u32::from(bits))));
            text.push('\n');
        }
        let caption: String = caption.chars().take(self.0[0].len()).collect();
        text + &format!("{:MARGIN$}{caption}\n", "")
    }
}
