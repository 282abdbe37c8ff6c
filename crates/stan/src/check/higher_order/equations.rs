//! Checks calls of the algebraic solvers, the DAE solver and the integrators.

use mcmc_model::quadrature::Rule;
use mcmc_model::span::Span;
use mcmc_model::types::Type;

use super::{Arguments, constants};
use crate::check::{Checked, Checker};
use crate::ir::{Expression, Solve, Solver};
use crate::syntax::ast::Call;

/// Stan's tolerances and limits, where a call gives none.
const ROOT_CONTROLS: [f64; 3] = [1e-10, 1e-6, 200.0];
const OLD_ROOT_CONTROLS: [f64; 3] = [1e-10, 1e-6, 1000.0];
const DAE_CONTROLS: [f64; 3] = [1e-10, 1e-10, 1e8];
const INTEGRAL_CONTROLS: [f64; 3] = [1.4901161193847656e-8, 0.0, 15.0];

impl<'a> Checker<'a> {
    pub(super) fn root(&mut self, call: &Call<'a>, span: Span) -> Checked {
        let (function, mut given) = self.split(call)?;
        let operands = vec![given.take(&Type::Vector, "the guess")?];
        let is_old = call.name.text.starts_with("algebra_solver");
        let mut arguments = if is_old { given.take_packed(&Type::Vector)? } else { Vec::new() };
        let controls = if given.has_controls(is_old) {
            let names =
                ["the tolerance for a step", "the function tolerance", "the limit on steps"];
            self.take_controls(&mut given, names)?
        } else {
            constants(if is_old { OLD_ROOT_CONTROLS } else { ROOT_CONTROLS }, span)
        };
        arguments.extend(given.further(is_old)?);
        let (function, arguments) =
            self.bind(function, &[&Type::Vector], arguments, &Type::Vector)?;
        let solve = Solve { solver: Solver::Root, function, operands, controls, arguments };
        Ok(solve.giving(Type::Vector, span))
    }

    pub(super) fn dae(&mut self, call: &Call<'a>, span: Span) -> Checked {
        let (function, mut given) = self.split(call)?;
        let state = given.take(&Type::Vector, "the initial state")?;
        let slope = given.take(&Type::Vector, "the initial derivative")?;
        let start = given.take(&Type::Real, "the initial time")?;
        let times = given.take(&Type::Real.array(1), "the times")?;
        [&start, &times].into_iter().try_for_each(|time| self.require_data(time))?;
        let controls = if given.has_controls(false) {
            let names = ["the relative tolerance", "the absolute tolerance", "the limit on steps"];
            self.take_controls(&mut given, names)?
        } else {
            constants(DAE_CONTROLS, span)
        };
        let leading = [&Type::Real, &Type::Vector, &Type::Vector];
        let (function, arguments) =
            self.bind(function, &leading, given.further(false)?, &Type::Vector)?;
        let operands = vec![state, start, times, slope];
        let solve = Solve { solver: Solver::Dae, function, operands, controls, arguments };
        Ok(solve.giving(Type::Vector.array(1), span))
    }

    pub(super) fn integral(&mut self, call: &Call<'a>, rule: Rule, span: Span) -> Checked {
        let (function, mut given) = self.split(call)?;
        let lower = given.take(&Type::Real, "the lower limit")?;
        let operands = vec![lower, given.take(&Type::Real, "the upper limit")?];
        let is_old = call.name.text == "integrate_1d";
        let mut arguments =
            if is_old { given.take_packed(&Type::Real.array(1))? } else { Vec::new() };
        let mut controls = constants(INTEGRAL_CONTROLS, span);
        if is_old && given.has_controls(true) {
            [controls[0]] = self.take_controls(&mut given, ["the relative tolerance"])?;
        } else if given.has_controls(is_old) {
            let names =
                ["the relative tolerance", "the absolute tolerance", "the limit on refinements"];
            controls = self.take_controls(&mut given, names)?;
        }
        arguments.extend(given.further(is_old)?);
        let (function, arguments) =
            self.bind(function, &[&Type::Real, &Type::Real], arguments, &Type::Real)?;
        let solve =
            Solve { solver: Solver::Integral(rule), function, operands, controls, arguments };
        Ok(solve.giving(Type::Real, span))
    }

    fn take_controls<const N: usize>(
        &self,
        given: &mut Arguments,
        names: [&str; N],
    ) -> Checked<[Expression; N]> {
        let mut controls = constants([0.0; N], given.callee.span);
        for (control, name) in controls.iter_mut().zip(names) {
            *control = given.take(&Type::Real, name)?;
            self.require_data(control)?;
        }
        Ok(controls)
    }
}
