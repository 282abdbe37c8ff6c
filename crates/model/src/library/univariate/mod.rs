//! Distributions of one number. A [`family::Family`] states each once; the tables give it its forms.

pub mod bounded;
pub mod categorical;
pub mod counts;
pub mod domain;
mod family;
pub mod glm;
pub mod positive;
pub mod rows;
pub mod sampling;
mod side;
mod terms;
#[cfg(test)]
mod tests;
pub mod trials;
pub mod unbounded;
pub mod wiener;
