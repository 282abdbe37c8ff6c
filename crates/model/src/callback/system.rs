//! The user's function as expressions of a graph of its own.

use mcmc_graph::{Expr, Substitution, ancestors};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Callback, check_results};
use crate::context::Context;
use crate::span::Located;
use crate::value::Value;

/// A callback as a function of a point.
#[derive(Clone)]
pub struct System {
    pub callback: Callback,
    /// A value with the state's type and sizes.
    pub state: Value,
    /// The distinct nodes of the caller's graph among the further arguments.
    pub parameters: Vec<Expr>,
}

/// A system as expressions of the current graph's inputs, numbered as in a point.
pub struct Traced {
    pub time: Expr,
    pub parameters: Vec<Expr>,
    pub states: Vec<Expr>,
    pub results: Vec<Expr>,
}

impl Traced {
    /// Inputs for a system of these sizes, with results that are NaN.
    pub fn undefined(parameters: usize, states: usize) -> Self {
        Self {
            time: Expr::input(0),
            parameters: (1..=parameters).map(Expr::input).collect(),
            states: (1..=states).map(|state| Expr::input(parameters + state)).collect(),
            results: vec![Expr::NAN; states],
        }
    }
}

impl System {
    pub fn new(callback: Callback, state: &Value) -> Self {
        let mut seen = FxHashSet::default();
        let scalars = callback.arguments.iter().flat_map(|argument| argument.scalars());
        let parameters = scalars.filter(|&x| !x.is_constant() && seen.insert(x)).collect();
        Self { callback, state: state.clone(), parameters }
    }

    pub fn states(&self) -> usize {
        self.state.scalars().len()
    }

    pub fn undefined(&self) -> Traced {
        Traced::undefined(self.parameters.len(), self.states())
    }

    pub fn call_at(&self, context: &mut Context, point: &[Expr]) -> Located {
        let Callback { function, arguments, .. } = &self.callback;
        let mut states = point[1 + self.parameters.len()..].iter().copied();
        let state = self.state.map(&mut |x| states.next().unwrap_or(x));
        let inputs: FxHashMap<&Expr, &Expr> = self.parameters.iter().zip(&point[1..]).collect();
        let mut stand_in = |x: Expr| inputs.get(&x).map_or(x, |input| **input);
        let further = arguments.iter().map(|argument| argument.map_keeping_type(&mut stand_in));
        function(context, [point[0].into(), state].into_iter().chain(further).collect())
    }

    /// Records the function in the current graph. The first result is NaN where it rejects, which
    /// lets a solver try a shorter step.
    pub fn trace(&self, context: &mut Context) -> Located<Traced> {
        let mut traced = self.undefined();
        let point = [&[traced.time], &traced.parameters[..], &traced.states].concat();
        traced.results = self.call_at(context, &point)?.scalars();
        check_results(traced.results.len(), traced.states.len())
            .map_err(|halt| halt.at(self.callback.span))?;
        context.settle_numbers(&traced.results);
        context.conditions.extend(Some(context.fatal.is_zero()).filter(|x| !x.is(1.0)));
        if let Some(valid) = context.conditions.iter().copied().reduce(Expr::and) {
            traced.results[0] = valid.select(traced.results[0], Expr::NAN);
        }
        Ok(traced)
    }

    /// Drops the parameters that the results do not depend on, since each costs derivatives.
    pub fn without_unused(&mut self, traced: &Traced) -> Traced {
        let inputs = ancestors(&traced.results).into_iter().filter_map(Expr::as_input);
        let used: Vec<usize> =
            inputs.filter(|number| (1..=self.parameters.len()).contains(number)).collect();
        self.parameters = used.iter().map(|number| self.parameters[number - 1]).collect();

        let narrow = self.undefined();
        let old = used.into_iter().map(Expr::input).chain(traced.states.iter().copied());
        let new = narrow.parameters.iter().chain(&narrow.states).copied();
        Traced { results: Substitution::new(old.zip(new)).apply(&traced.results), ..narrow }
    }
}
