//! The functions, distributions, constraints and solvers, as a Stan program reaches them.

mod algebra;
mod constraints;
mod fusion;
mod manual;
mod multivariate;
mod ode;
mod probe;
mod solvers;
