//! The mcmc-engine command.

fn main() {}
