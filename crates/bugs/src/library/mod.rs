//! The distributions and functions of JAGS, in its own parameters, on those of `mcmc-model`.
//!
//! Messages name a distribution's parameters as JAGS's manual does. They leave the node to the caller.

mod array;
mod distribution;
mod forms;
mod function;
#[cfg(test)]
mod tests;

pub use array::Array;
pub use distribution::{
    Distribution, Law, Limits, LogDensity, Support, distribution, distribution_names, interval_of,
};
pub use function::{Function, function, function_names, link};
use mcmc_model::context::{Halt, Outcome};

/// Calls the function of this name in `mcmc-model`'s library, which is looked up once.
macro_rules! shared {
    ($context:expr, $name:literal $(, $argument:expr)*) => {{
        static FUNCTION: std::sync::LazyLock<mcmc_model::library::Function> =
            std::sync::LazyLock::new(|| mcmc_model::library::find($name).expect("a test calls it"));
        let arguments = [$($argument),*];
        FUNCTION.call($context, &arguments)
    }};
}

use shared;

/// Why a name that some dialect of BUGS knows is not supported.
pub fn refusal(name: &str) -> Option<&'static str> {
    Some(match name {
        "cut" => "it stops the flow of information, so the model has no joint distribution",
        "cumulative" | "density" | "deviance" | "post.p.value" | "prior.p.value"
        | "replicate.post" | "replicate.prior" => {
            "it reads a node's distribution; write that out, as with `pnorm` or `dnorm`"
        }
        "car.l1" | "car.proper" | "mv.car" | "spatial.exp" | "spatial.disc" | "spatial.pred"
        | "spatial.unipred" | "pois.conv" => "of GeoBUGS, only `car.normal` is",
        "integral" | "solution" | "ode" | "ode.solution" => {
            "OpenBUGS's solvers are not; those of Stan are"
        }
        "dgev" | "dgpar" | "dgeom" | "dgeom0" | "dweib3" | "dzipf" | "eigen.vals" | "gammap"
        | "p.valueM" => "it belongs to OpenBUGS, and JAGS lacks it",
        "dpick" => "JAGS's manual does not define it",
        _ => return None,
    })
}

/// The least and the greatest number of arguments.
#[derive(Clone, Copy)]
struct Arity(usize, usize);

impl Arity {
    const ANY: Arity = Arity(1, usize::MAX);

    const fn of(count: usize) -> Arity {
        Arity(count, count)
    }

    fn admits(self, count: usize) -> bool {
        (self.0..=self.1).contains(&count)
    }

    fn check(self, name: &str, count: usize) -> Result<(), String> {
        if self.admits(count) {
            return Ok(());
        }
        let wanted = match self {
            Arity(1, 1) => "1 argument".into(),
            Arity(least, usize::MAX) => format!("{least} or more arguments"),
            Arity(least, most) if least == most => format!("{least} arguments"),
            Arity(least, most) => format!("{least} or {most} arguments"),
        };
        Err(format!("`{name}` takes {wanted}, not {count}"))
    }
}

/// Ends the run unless `holds`.
fn demand(holds: bool, message: impl FnOnce() -> String) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Halt::Invalid(message())) }
}
