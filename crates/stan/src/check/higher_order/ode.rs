//! Checks calls of the ODE solvers.

use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::{Arguments, constants};
use crate::check::{Checked, Checker};
use crate::ir::{Expression, Solve, Solver};
use crate::syntax::ast::Call;

/// How a solver's arguments are laid out after the times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Convention {
    Plain,
    Tolerances,
    Adjoint,
    /// Parameters, real data, integer data, and perhaps tolerances.
    Integrate,
}

impl Convention {
    /// `None` unless `name` is a solver's.
    pub fn of(name: &str) -> Option<Convention> {
        Some(match name {
            "ode_rk45" | "ode_ckrk" | "ode_adams" | "ode_bdf" => Convention::Plain,
            "ode_rk45_tol" | "ode_ckrk_tol" | "ode_adams_tol" | "ode_bdf_tol" => {
                Convention::Tolerances
            }
            "ode_adjoint_tol_ctl" => Convention::Adjoint,
            "integrate_ode"
            | "integrate_ode_rk45"
            | "integrate_ode_adams"
            | "integrate_ode_bdf" => Convention::Integrate,
            _ => return None,
        })
    }
}

impl<'a> Checker<'a> {
    pub(super) fn ode(&mut self, call: &Call<'a>, convention: Convention, span: Span) -> Checked {
        let (function, mut given) = self.split(call)?;
        let reals = Type::Real.array(1);
        let array_states = convention == Convention::Integrate;
        let state = if array_states { reals.clone() } else { Type::Vector };
        let initial_state = given.take(&state, "the initial state")?;
        let initial_time = given.take(&Type::Real, "the initial time")?;
        let times = given.take(&reals, "the times")?;
        let mut arguments = if array_states { given.take_packed(&reals)? } else { Vec::new() };
        let controls = self
            .controls(convention, &mut given)?
            .unwrap_or_else(|| default_controls(call.name.text, span));
        arguments.extend(given.further(array_states)?);
        let (function, arguments) =
            self.bind(function, &[&Type::Real, &state], arguments, &state)?;
        let stiff = convention == Convention::Adjoint || call.name.text.contains("_bdf");
        let operands = vec![initial_state, initial_time, times];
        let solve =
            Solve { solver: Solver::Ode { stiff }, function, operands, controls, arguments };
        Ok(solve.giving(state.array(1), span))
    }

    fn controls(
        &mut self,
        convention: Convention,
        given: &mut Arguments,
    ) -> Checked<Option<[Expression; 3]>> {
        if convention == Convention::Plain
            || convention == Convention::Integrate && given.rest.len() == 0
        {
            return Ok(None);
        }
        let relative = given.take(&Type::Real, "the relative tolerance")?;
        let absolute = if convention == Convention::Adjoint {
            let each = given.take(&Type::Vector, "the absolute tolerances")?;
            // No backward problem is solved, so its settings are only checked.
            for ty in [Type::Real, Type::Vector, Type::Real, Type::Real] {
                given.take(&ty, "a tolerance of the backward problem")?;
            }
            self.library_call("min", vec![each], relative.span)?
        } else {
            given.take(&Type::Real, "the absolute tolerance")?
        };
        let steps = given.take(&Type::Real, "the limit on steps")?;
        for _ in 0..if convention == Convention::Adjoint { 4 } else { 0 } {
            given.take(&Type::Int, "a setting of the adjoint solver")?;
        }
        let controls = [relative, absolute, steps];
        controls.iter().try_for_each(|control| self.require_data(control))?;
        Ok(Some(controls))
    }
}

/// Stan's tolerances and limit on steps, which are tighter for its multistep solvers.
fn default_controls(solver: &str, span: Span) -> [Expression; 3] {
    let is_multistep = solver.ends_with("_bdf") || solver.ends_with("_adams");
    constants(if is_multistep { [1e-10, 1e-10, 1e8] } else { [1e-6, 1e-6, 1e6] }, span)
}
