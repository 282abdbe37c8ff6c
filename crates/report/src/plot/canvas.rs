//! Axes, paths and text in SVG. Styles are attributes, so that a plot also stands alone as a file.

use mcmc_diag::words::{label, shortened};
use minijinja::HtmlEscape;

use super::colours::{FAINT, INK};
use super::scale::Scale;

const HEIGHT: f64 = 200.0;
const TOP: f64 = 24.0;
const BOTTOM: f64 = HEIGHT - 34.0;

/// Paths are in whole numbers of this fraction of a pixel, which keeps them short.
const SUBPIXELS: f64 = 4.0;

/// One side of a plot.
pub(super) struct Axis<'a> {
    scale: Scale,
    title: &'a str,
    pub ticks: Vec<(f64, String)>,
}

impl<'a> Axis<'a> {
    pub fn new(title: &'a str, scale: Scale) -> Self {
        Self::stepped(title, scale, 0.0)
    }

    /// An axis whose ticks are whole numbers.
    pub fn whole(title: &'a str, scale: Scale) -> Self {
        Self::stepped(title, scale, 1.0)
    }

    pub fn unmarked(title: &'a str, scale: Scale) -> Self {
        Self { scale, title, ticks: Vec::new() }
    }

    fn stepped(title: &'a str, scale: Scale, least_step: f64) -> Self {
        let mut ticks = scale.ticks(6, least_step);
        if ticks.iter().map(|tick| tick.1.len()).sum::<usize>() > 28 {
            ticks = scale.ticks(3, least_step);
        }
        Self { scale, title, ticks }
    }
}

/// A plot under construction, on which points are given in the units of its axes.
pub(super) struct Canvas {
    svg: String,
    x: Scale,
    y: Scale,
    left: f64,
    right: f64,
}

impl Canvas {
    /// `kind` and `name` describe the plot to a screen reader.
    pub fn new(kind: &str, name: &str, width: f64, x: &Axis, y: &Axis) -> Self {
        let widest = y.ticks.iter().map(|tick| tick.1.len()).max().unwrap_or(0);
        let svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {HEIGHT}\" \
             width=\"{width}\" height=\"{HEIGHT}\" role=\"img\" aria-label=\"{kind} of {}\" \
             font-family=\"sans-serif\" font-size=\"10\" fill=\"{INK}\">",
            HtmlEscape(&label(name))
        );
        let left = 24.0 + 6.0 * widest.min(16) as f64;
        let mut canvas = Self { svg, x: x.scale, y: y.scale, left, right: width - 14.0 };
        canvas.axes(x, y);
        canvas.text((left, 14.0), "font-size=\"11\" font-weight=\"bold\"", kind);
        canvas
    }

    fn axes(&mut self, x: &Axis, y: &Axis) {
        let (left, right) = (self.left, self.right);
        let mut marks = format!("M{left} {TOP}V{BOTTOM}H{right}");
        for (value, text) in &x.ticks {
            let at = self.pixel((*value, 0.0)).0;
            marks += &format!("M{at:.1} {BOTTOM}v4");
            self.text((at, BOTTOM + 14.0), "text-anchor=\"middle\"", text);
        }
        for (value, text) in &y.ticks {
            let at = self.pixel((0.0, *value)).1;
            marks += &format!("M{left} {at:.1}h-4");
            self.text((left - 6.0, at + 3.5), "text-anchor=\"end\"", text);
        }
        self.svg += &format!("<path d=\"{marks}\" fill=\"none\" stroke=\"{FAINT}\"/>");
        self.text(((left + right) / 2.0, HEIGHT - 6.0), "text-anchor=\"middle\"", x.title);
        let upright = "text-anchor=\"middle\" transform=\"rotate(-90)\"";
        self.text((-(TOP + BOTTOM) / 2.0, 11.0), upright, y.title);
    }

    /// The position of a point, held inside the frame.
    pub fn pixel(&self, (x, y): (f64, f64)) -> (f64, f64) {
        let (x, y) = (self.x.fraction(x).clamp(0.0, 1.0), self.y.fraction(y).clamp(0.0, 1.0));
        (self.left + x * (self.right - self.left), BOTTOM - y * (BOTTOM - TOP))
    }

    fn text(&mut self, (x, y): (f64, f64), attributes: &str, text: &str) {
        let text = shortened(text, 32);
        self.svg +=
            &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>", HtmlEscape(&text));
    }

    /// Coloured words in the top right corner.
    pub fn legend(&mut self, entries: impl IntoIterator<Item = (String, &'static str)>) {
        self.svg += &format!("<text x=\"{}\" y=\"14\" text-anchor=\"end\">", self.right);
        for (text, colour) in entries {
            self.svg += &format!("<tspan fill=\"{colour}\"> {}</tspan>", HtmlEscape(&text));
        }
        self.svg += "</text>";
    }

    /// Words in the middle, in place of what cannot be drawn.
    pub fn excuse(mut self, text: &str) -> String {
        let middle = ((self.left + self.right) / 2.0, (TOP + BOTTOM) / 2.0);
        self.text(middle, "text-anchor=\"middle\"", text);
        self.finish()
    }

    /// A line through `points`, broken at any that is not finite. `width` is in pixels.
    pub fn line(&mut self, points: impl Points, colour: &str, width: f64, opacity: f64) {
        let path = self.path(points);
        self.stroke(&path, colour, width, opacity);
    }

    /// A round dot at each point.
    pub fn dots(&mut self, points: impl Points, colour: &str, width: f64, opacity: f64) {
        let path = self.path(points.into_iter().flat_map(|point| [point, BREAK]));
        self.stroke(&path, colour, width, opacity);
    }

    /// Fills the polygon with corners at `points`.
    pub fn area(&mut self, points: impl Points, colour: &str, opacity: f64) {
        let path = self.path(points);
        self.shape(&path, &format!("fill=\"{colour}\" fill-opacity=\"{opacity}\""));
    }

    /// Fills rectangles, each given by two opposite corners.
    pub fn boxes(
        &mut self,
        boxes: impl IntoIterator<Item = [(f64, f64); 2]>,
        colour: &str,
        opacity: f64,
    ) {
        let outline = |[a, b]: [(f64, f64); 2]| [a, (b.0, a.1), b, (a.0, b.1), BREAK];
        self.area(boxes.into_iter().flat_map(outline), colour, opacity);
    }

    fn stroke(&mut self, path: &str, colour: &str, width: f64, opacity: f64) {
        let style = format!(
            "fill=\"none\" stroke=\"{colour}\" stroke-width=\"{}\" stroke-opacity=\"{opacity}\" \
             stroke-linejoin=\"round\" stroke-linecap=\"round\"",
            width * SUBPIXELS
        );
        self.shape(path, &style);
    }

    fn shape(&mut self, path: &str, style: &str) {
        if !path.is_empty() {
            let scale = SUBPIXELS.recip();
            self.svg += &format!("<path transform=\"scale({scale})\" {style} d=\"{path}\"/>");
        }
    }

    /// Each piece begins with a step of no length, so that a lone point shows as a dot.
    fn path(&self, points: impl Points) -> String {
        let (mut path, mut last) = (String::new(), None::<(i32, i32)>);
        for point in points {
            let (x, y) = self.pixel(point);
            let here = ((x * SUBPIXELS).round() as i32, (y * SUBPIXELS).round() as i32);
            let next = (point.0.is_finite() && point.1.is_finite()).then_some(here);
            match (last, next) {
                (None, Some((x, y))) => path += &format!("M{x} {y}l0 0"),
                (Some(a), Some(b)) if a != b => path += &format!("{:+}{:+}", b.0 - a.0, b.1 - a.1),
                _ => {}
            }
            last = next;
        }
        path
    }

    pub fn finish(self) -> String {
        self.svg + "</svg>"
    }
}

/// The point that lifts the pen.
pub(super) const BREAK: (f64, f64) = (f64::NAN, f64::NAN);

/// Points in the units of the axes.
pub(super) trait Points: IntoIterator<Item = (f64, f64)> {}

impl<T: IntoIterator<Item = (f64, f64)>> Points for T {}
