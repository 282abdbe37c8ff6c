//! What the command is busy with.

#[derive(Clone, Copy)]
pub enum Stage {
    Run(mcmc_fit::Stage),
    Summary,
}
