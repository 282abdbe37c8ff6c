//! Which variables a draw stores.
//!
//! A variable is stored whole, and counts as a parameter if any of its elements is sampled. Its
//! observed elements are then constants, and those that nothing defines are NaN.

use mcmc_compile::storage::MAX_STORED;
use mcmc_core::target::{Block, Variable};
use mcmc_graph::Expr;
use mcmc_model::context::Halt;
use mcmc_model::span::Located;

use super::{Fate, Planner};

/// JAGS's name for -2 times the log density of the observed nodes.
const DEVIANCE: &str = "deviance";

pub struct Stored {
    /// Block after block, each with its variable. The deviance, which has none, comes last.
    pub variables: Vec<(Variable, Option<usize>)>,
    pub has_deviance: bool,
    /// By variable: whether its values are wanted, and where it starts among the parameters.
    pub is_kept: Vec<bool>,
    pub starts: Vec<usize>,
}

impl Planner<'_> {
    pub(super) fn stored(&self, kept: Option<&[String]>, has_likelihood: bool) -> Located<Stored> {
        let (names, tables) = (&self.tree.names, &self.found.tables);
        let roles = self.roles();
        let has_deviance = has_likelihood && names.iter().all(|name| &**name != DEVIANCE);
        let is_named = |name: &str| kept.is_some_and(|kept| kept.iter().any(|one| one == name));
        let exists = |wanted: &String| {
            has_deviance && wanted == DEVIANCE
                || names
                    .iter()
                    .zip(tables)
                    .any(|(name, table)| **name == **wanted && !table.values.is_empty())
        };
        // The message for a wrong name lists all variables.
        let keeps_all = kept.is_none_or(|kept| !kept.iter().all(exists));
        let is_kept = |(name, role): (&std::sync::Arc<str>, &Option<_>)| {
            is_named(name) || keeps_all && role.is_some()
        };
        let is_kept: Vec<bool> = names.iter().zip(&roles).map(is_kept).collect();

        let mut variables = Vec::new();
        let defined = self.tree.model.iter().map(|relation| relation.target.variable);
        let mut is_listed = vec![false; names.len()];
        for at in defined.chain(0..names.len()) {
            let (block, is_discrete) = roles[at].unwrap_or((Block::TransformedParameters, false));
            let is_stored =
                (is_kept[at] || block == Block::Parameters) && !tables[at].values.is_empty();
            if is_stored && !std::mem::replace(&mut is_listed[at], true) {
                let is_whole = |x: &Expr| {
                    x.as_constant().is_none_or(|x| x.is_nan() || f64::from(x as i32) == x)
                };
                let integer = is_discrete && tables[at].values.iter().all(is_whole);
                let whole = Variable::array(&*names[at], &*tables[at].dims);
                variables.push((Variable { block, integer, ..whole }, Some(at)));
            }
        }
        variables.sort_by_key(|(variable, _)| variable.block as u8);
        let has_deviance = has_deviance && (keeps_all || is_named(DEVIANCE));
        let deviance = Variable { block: Block::GeneratedQuantities, ..Variable::scalar(DEVIANCE) };
        variables.extend(has_deviance.then_some((deviance, None)));

        let (mut starts, mut scalars) = (vec![0; names.len()], 0);
        for (variable, at) in &variables {
            at.inspect(|&at| starts[at] = scalars);
            scalars += variable.len();
        }
        if scalars > MAX_STORED {
            let message =
                format!("a draw may hold at most {MAX_STORED} numbers; keep fewer variables");
            return Err(Halt::Limit(message).at(Default::default()));
        }
        Ok(Stored { variables, has_deviance, is_kept, starts })
    }

    /// For each variable that varies: its block, and whether only discrete draws do so.
    fn roles(&self) -> Vec<Option<(Block, bool)>> {
        let mut roles = vec![None; self.tree.names.len()];
        for node in (0..self.found.network.nodes.len()).filter(|&node| self.varies(node)) {
            let (vertex, role) = (self.vertex(node), &mut roles[self.variable(node)]);
            let unknown = self.unknown_at[vertex].map(|at| at as usize);
            let block = match unknown.map(|at| (self.fates[at], &self.found.unknowns[at].remainder))
            {
                Some((Fate::Sampled, None)) => Block::Parameters,
                _ if self.is_needed[vertex] => Block::TransformedParameters,
                _ => Block::GeneratedQuantities,
            };
            let is_discrete = unknown.is_some_and(|at| {
                self.stochastic(&self.found.unknowns[at]).distribution.is_discrete()
            });
            let (earlier, were_discrete) = role.unwrap_or((block, true));
            let is_first = earlier == Block::Parameters || block == Block::TransformedParameters;
            *role = Some((if is_first { earlier } else { block }, were_discrete && is_discrete));
        }
        roles
    }
}
