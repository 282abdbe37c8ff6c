//! Whether a model's integer parameters are summed out.

use mcmc_compile::Reason;
use mcmc_core::algorithm::Notice;
use mcmc_diag::words::list;
use mcmc_model::summation::Effort;

use crate::beginning::Beginning;
use crate::{Error, Kernel, Options};

/// The parameters that the note names.
const NAMED: usize = 6;

/// What `auto` is to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Summing {
    Never,
    WhereItPays,
    WherePossible,
}

impl Summing {
    pub fn new(options: &Options, beginning: Beginning) -> Self {
        match beginning {
            Beginning::NotYet if !options.no_summing => Self::WhereItPays,
            Beginning::Hamiltonian => Self::WherePossible,
            _ => Self::Never,
        }
    }

    pub fn effort(self, kernel: Kernel) -> Option<Effort> {
        match (self, kernel) {
            (Self::Never, _) => None,
            (Self::WhereItPays, Kernel::Auto) => Some(Effort::Modest),
            (_, Kernel::Auto | Kernel::Nuts | Kernel::Hmc) => Some(Effort::Utmost),
            _ => None,
        }
    }
}

/// For a kernel that has no use for integers.
pub fn refusal(kernel: Kernel, why: Option<Reason>) -> Error {
    let why = why.map_or(String::new(), |why| format!(", and they cannot be summed out: {why}"));
    let message = format!("`kernel` {} cannot move integer parameters{why}", kernel.name());
    Error::bad_input(message)
        .naming(["kernel"])
        .with_help("use `kernel` auto, gibbs, mh or tempering")
}

/// What a run says of the parameters that it summed out, if there are any.
pub fn note(names: &[String]) -> Option<Notice> {
    let message = format!(
        "the chains moved with {} summed out, and each draw of those integers is exact given the other parameters",
        list(names, NAMED, |name| format!("`{name}`"))
    );
    (!names.is_empty()).then(|| Notice::note("summed_out", message))
}
