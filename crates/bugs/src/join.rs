//! A BUGS model as the compiler sees any language.

use std::sync::Arc;

use mcmc_compile::language::{Checked, Declaration, Joined, Manner, Run};
use mcmc_compile::source::SourceMap;
use mcmc_compile::{Aim, ModelError};
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::Variable;
use mcmc_data::{Coding, Data, Remark};
use mcmc_graph::Graph;
use mcmc_model::constraint::is_integral;
use mcmc_model::context::Context;
use mcmc_model::span::{Located, Span};
use mcmc_model::value::Value;

use crate::plan::Plan;
use crate::run::Pass;
use crate::survey::Survey;
use crate::syntax::Tree;
use crate::table::Table;
use crate::{Program, given, starts};

/// An expression no higher than this fits well inside the stack that any thread has.
const SHALLOW: usize = 100;

struct WithData {
    tree: Arc<Tree>,
    plan: Plan,
    labels: Vec<Coding>,
    remarks: Vec<Remark>,
}

impl Checked for Program {
    fn join(&self, data: &Data, seed: u64, aim: Aim) -> Result<Box<dyn Joined>, ModelError> {
        let (data, labels) = given::completed(&self.tree, data)?;
        data.remarks().iter().for_each(Remark::emit);
        let mut remarks = data.remarks().to_vec();
        let plan = |tree: &Arc<Tree>| -> Result<_, ModelError> {
            let given = given::tables(tree, &data)?;
            let plan = Graph::new().record(|| self.plan(tree, given, seed, aim));
            Ok((Arc::clone(tree), plan.map_err(|stop| tree.sources.stopped(&stop))?))
        };
        let (tree, plan) = plan(&self.tree).or_else(|error| {
            let (Some(other), Some(span)) = (&self.as_in_winbugs, self.tree.doubtful_range) else {
                return Err(error);
            };
            let message = "arithmetic is done before `:` here, as in WinBUGS, since the model \
                           fails with ranges as JAGS reads them";
            let message = self.tree.sources.error(span, message).to_string();
            remarks.push(Remark::warning("winbugs_ranges", message));
            plan(other).map_err(|second| match (error, second) {
                // Either reading may be the one that was meant.
                (ModelError::Source(first), ModelError::Source(second))
                    if first.message() != second.message() =>
                {
                    let message = format!(
                        "the model fails both ways that this range can be read. As in JAGS, with `:` \
                         before arithmetic: {first}. As in WinBUGS: {second}"
                    );
                    self.tree.sources.error(span, message).into()
                }
                (first, _) => first,
            })
        })?;
        if plan.observes_nothing() && !aim.is_prior_only && data.names().next().is_some() {
            let message = "the data hold no stochastic node, so the draws are from the prior";
            remarks.push(Remark::warning("nothing_observed", message.into()));
        }
        remarks[data.remarks().len()..].iter().for_each(Remark::emit);
        Ok(Box::new(WithData { tree, plan, labels, remarks }))
    }
}

impl Program {
    fn plan(
        &self,
        tree: &Tree,
        mut given: Vec<Option<Table>>,
        seed: u64,
        aim: Aim,
    ) -> Located<Plan> {
        if !tree.data.is_empty() {
            let mut context = Context::default();
            context.stream = Some(Stream::new(seed, 0, Purpose::Shared));
            let mut is_given: Vec<bool> = given.iter().map(Option::is_some).collect();
            tree.data.iter().for_each(|relation| is_given[relation.target.variable] = true);
            let tables = Survey::of(tree, &tree.data, given, context)?.tables;
            given =
                is_given.into_iter().zip(tables).map(|(is, table)| is.then_some(table)).collect();
        }
        let found = Survey::of(tree, &tree.model, given, Context::default())?;
        Plan::new(tree, found, aim, self.kept.as_deref())
    }
}

impl Joined for WithData {
    fn sources(&self) -> &SourceMap {
        &self.tree.sources
    }

    fn variables(&self) -> Located<Vec<Variable>> {
        Ok(self.plan.stored.variables.iter().map(|(variable, _)| variable.clone()).collect())
    }

    fn integer_parameter(&self) -> Option<(&str, Span)> {
        let mut declarations = self.plan.groups.iter().map(|group| &group.declaration);
        declarations.find(|one| is_integral(&one.shape)).map(|one| (&*one.name, one.span))
    }

    fn declares_parameter(&self, span: Span) -> bool {
        self.plan.groups.iter().any(|group| group.declaration.span == span)
    }

    /// The variables of the parameters may have other elements too, so there is always this stage.
    fn generated_span(&self) -> Option<Span> {
        Some(self.tree.model.first().map(|first| first.span).unwrap_or_default())
    }

    fn is_shallow(&self) -> bool {
        self.tree.height <= SHALLOW
    }

    fn labels(&self) -> &[Coding] {
        &self.labels
    }

    fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    /// A start for a node that is drawn forward is no mistake, though it has no use.
    fn gather_starts(&self, values: &Data) -> Data {
        let stochastic = self.tree.model.iter().filter(|one| one.stochastic().is_some());
        let mut names =
            Vec::from_iter(stochastic.map(|one| &*self.tree.names[one.target.variable]));
        names.sort_unstable();
        names.dedup();
        values.for_parameters(&names)
    }

    fn starting_value(
        &self,
        starts: &Data,
        parameter: &Declaration,
    ) -> Result<Option<Value>, ModelError> {
        if !starts.contains(&parameter.name) {
            return Ok(None);
        }
        starts::value((&self.tree, &self.plan), starts, parameter)
    }

    fn start(&self, context: Context, manner: Manner) -> Box<dyn Run + '_> {
        Box::new(Pass::new(&self.tree, &self.plan, context, manner))
    }
}
