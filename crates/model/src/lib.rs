//! What a statistical model is made of, whatever language it was written in.
//!
//! A front end runs its program over [`value::Value`]s, whose scalars are constants or nodes of a
//! graph. It takes parameters from [`constraint`], calls the distributions and functions of
//! [`library`] and the solvers of [`ode`], [`roots`] and [`quadrature`], and collects their effects
//! in a [`context::Context`].
//! From those, [`factor`] tells the prior from the likelihood, and one observation from another.

pub mod callback;
mod complex;
pub mod constraint;
pub mod context;
pub mod factor;
pub mod formulas;
pub mod library;
pub mod linear;
pub mod ode;
pub mod quadrature;
mod ranges;
pub mod roots;
pub mod signature;
pub mod span;
pub mod stack;
pub mod summation;
pub mod types;
pub mod value;
