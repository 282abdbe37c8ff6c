//! The colours of the plots.

/// The palette of Okabe and Ito (2008), which readers with colour blindness can tell apart, with a
/// darker yellow. Vermilion is left for divergences.
pub(super) const PALETTE: [&str; 6] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#7a6a00"];
pub(super) const ALARM: &str = "#d55e00";
pub(super) const INK: &str = "#333b44";
pub(super) const FAINT: &str = "#c9d1da";
