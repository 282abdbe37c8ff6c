//! Calls of the ODE solvers.

use std::sync::Arc;

use mcmc_model::context::Context;
use mcmc_model::ode::{self, Call};
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;

use super::Interpreter;
use super::expressions::rejected;
use crate::ir::Ode;

impl Interpreter<'_> {
    pub(super) fn solve_ode(&mut self, ode: &Ode, span: Span) -> Located {
        let controls = self.evaluate_all(&ode.controls)?;
        let (program, function) = (self.program.clone(), ode.function);
        let function = move |context: &mut Context, arguments: Vec<Value>| {
            let mut run = Interpreter::new(&program, &[]);
            std::mem::swap(&mut run.context, context);
            let rates = run.call(function, arguments, span);
            run.context.fatal = run.fatal;
            std::mem::swap(&mut run.context, context);
            rates?.ok_or_else(|| rejected(span))
        };
        let call = Call {
            stiff: ode.stiff,
            function: Arc::new(function),
            initial_state: self.evaluate(&ode.initial_state)?,
            initial_time: self.evaluate(&ode.initial_time)?.scalar(),
            times: self.evaluate(&ode.times)?.scalars(),
            controls: [0, 1, 2].map(|at| controls[at].scalar()),
            arguments: self.evaluate_all(&ode.arguments)?,
            span,
        };
        let states = ode::solve(&mut self.context, &call)?;
        self.fatal = self.fatal.or(std::mem::take(&mut self.context.fatal));
        Ok(states)
    }
}
