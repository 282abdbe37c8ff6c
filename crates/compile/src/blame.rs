//! Finds the statement at which a derivative stops being finite.

use mcmc_graph::{Expr, Graph, Substitution, ancestors, gradient};
use rustc_hash::FxHashSet;

use crate::ModelError;
use crate::instance::Instance;

impl Instance {
    /// Names the parameter that `coordinate` belongs to, and the statement to blame if one is.
    pub(crate) fn explain_gradient(&self, point: &[f64], coordinate: usize) -> Option<String> {
        let job = || Ok::<_, ModelError>(Graph::new().record(|| self.blame(point, coordinate)));
        self.with_stack(job).ok()?
    }

    fn blame(&self, point: &[f64], coordinate: usize) -> Option<String> {
        let mut run = self.start();
        let values = point.iter().enumerate().map(|(at, &x)| (Expr::input(at), x.into()));
        let (context, journal) = run.state();
        (context.point, journal.trail) = (Some(Substitution::new(values)), Some(Vec::new()));
        let parameters = self.run_density(&mut *run, Expr::input).ok()?;
        let owner = parameters.iter().find(|one| one.coordinates.contains(&coordinate))?;
        let name = &owner.declaration.name;

        let (context, journal) = run.state();
        let used: FxHashSet<Expr> = ancestors(&context.terms).into_iter().collect();
        let (mut trail, at_point) = (journal.trail.take()?, context.point.as_mut()?);
        trail.retain(|(value, _)| used.contains(value));
        let mut slope_up_to = |end: usize| {
            let sum = Expr::sum(trail[..=end].iter().map(|&(value, _)| value));
            let slope = at_point.apply(&gradient(sum, &[Expr::input(coordinate)]))[0];
            slope.as_constant().unwrap_or(f64::NAN)
        };
        // Once a sum is not finite, no longer one is.
        let first =
            Vec::from_iter(0..trail.len()).partition_point(|&end| slope_up_to(end).is_finite());
        let Some(&(_, span)) = trail.get(first) else {
            return Some(format!("the gradient is not finite for `{name}`"));
        };
        let message = format!("the gradient for `{name}` becomes {}", slope_up_to(first));
        Some(self.quote(&message, span))
    }
}
