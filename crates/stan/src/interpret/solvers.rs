//! Calls of the solvers of equations and integrals.

use std::sync::Arc;

use mcmc_model::callback::Callback;
use mcmc_model::context::Context;
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;
use mcmc_model::{ode, quadrature, roots};

use super::Interpreter;
use super::expressions::rejected;
use crate::ir::{Solve, Solver};

impl Interpreter<'_> {
    pub(super) fn solve(&mut self, solve: &Solve, span: Span) -> Located {
        let controls = self.evaluate_all(&solve.controls)?;
        let controls = [0, 1, 2].map(|at| controls[at].scalar());
        let (program, function) = (self.program.clone(), solve.function);
        let function = move |context: &mut Context, arguments: Vec<Value>| {
            let mut run = Interpreter::new(&program, &[]);
            std::mem::swap(&mut run.context, context);
            let result = run.call(function, arguments, span);
            run.context.fatal = run.journal.fatal;
            std::mem::swap(&mut run.context, context);
            result?.ok_or_else(|| rejected(span))
        };
        let x = self.evaluate_all(&solve.operands)?;
        let arguments = self.evaluate_all(&solve.arguments)?;
        let system = Callback { function: Arc::new(function), arguments, span };
        let context = &mut self.context;
        let call = |system| ode::Call {
            system,
            initial_state: x[0].clone(),
            initial_time: x[1].scalar(),
            times: x[2].scalars(),
            controls,
        };
        let solution = match solve.solver {
            Solver::Ode { stiff } => ode::solve(context, &call(system), stiff),
            Solver::Dae => ode::solve_implicit(context, &call(system), &x[3]),
            Solver::Root => roots::solve(context, &system, &x[0], controls),
            Solver::Integral(rule) => {
                let limits = [x[0].scalar(), x[1].scalar()];
                quadrature::integrate(context, rule, &system, limits, controls)
            }
        }?;
        self.journal.fatal = self.journal.fatal.or(std::mem::take(&mut self.context.fatal));
        Ok(solution)
    }
}
