//! Distributions of one number. A [`family::Family`] states each once; the tables give it its forms.

pub mod bounded;
pub mod categorical;
pub mod counts;
pub mod domain;
pub mod family;
pub mod glm;
pub mod positive;
pub mod rows;
pub mod sampling;
pub mod side;
pub mod terms;
#[cfg(test)]
mod tests;
pub mod trials;
pub mod unbounded;
pub mod wiener;
