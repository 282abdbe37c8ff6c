//! A Stan program as the compiler sees any language.

use mcmc_compile::Aim;
use mcmc_compile::language::{Checked, Declaration, Joined, Journal, Manner, Run, Stage};
use mcmc_compile::source::SourceMap;
use mcmc_compile::storage::flatten;
use mcmc_core::random::{Purpose, Stream};
use mcmc_core::target::{Block, Variable};
use mcmc_data::{Coding, Data, Remark};
use mcmc_graph::Expr;
use mcmc_model::context::Context;
use mcmc_model::span::{Located, Span, Stop};
use mcmc_model::value::Value;

use crate::interpret::Interpreter;
use crate::{ModelError, Program, data, variables};

/// A program no deeper than this fits well inside the stack that any thread has.
const SHALLOW: usize = 100;

/// A program with its data and transformed data in place.
struct WithData {
    program: Program,
    globals: Vec<Value>,
    labels: Vec<Coding>,
    remarks: Vec<Remark>,
}

impl Checked for Program {
    fn join(&self, data: &Data, seed: u64, _: Aim) -> Result<Box<dyn Joined>, ModelError> {
        let data = &data.completed(&data::declared(self, &self.data))?;
        data.remarks().iter().for_each(Remark::emit);
        let stored = data::declared(self, variables::declarations(self).map(|pair| pair.1));
        let labels = data.codings().iter().map(|one| one.clone().applied_to(&stored)).collect();
        let mut run = Interpreter::new(self, &[]);
        run.context.stream = Some(Stream::new(seed, 0, Purpose::Shared));
        run.journal.manner.prints = true;
        let located = |stop: Box<Stop>| self.sources.stopped(&stop);
        for declaration in &self.data {
            let shape = run.shape(declaration).map_err(located)?;
            let transform = run.transform(&declaration.sized).map_err(located)?;
            run.set(declaration.slot, data::bind(data, &declaration.name, &shape, &transform)?);
        }
        run.run_block(&self.transformed_data).map_err(located)?;
        let (globals, remarks) = (run.into_globals(), data.remarks().to_vec());
        Ok(Box::new(WithData { program: self.clone(), globals, labels, remarks }))
    }
}

impl Joined for WithData {
    fn sources(&self) -> &SourceMap {
        &self.program.sources
    }

    fn variables(&self) -> Located<Vec<Variable>> {
        variables::declared(Interpreter::new(&self.program, &self.globals))
    }

    fn integer_parameter(&self) -> Option<(&str, Span)> {
        let mut parameters = self.program.parameters.iter();
        let integer = parameters.find(|one| one.sized.unsized_type().has_ints())?;
        Some((&integer.name, integer.span))
    }

    fn declares_parameter(&self, span: Span) -> bool {
        self.program.parameters.iter().any(|one| one.span == span)
    }

    fn generated_span(&self) -> Option<Span> {
        self.program.generated_quantities.first().map(|first| first.span)
    }

    fn is_shallow(&self) -> bool {
        self.program.depth <= SHALLOW
    }

    fn labels(&self) -> &[Coding] {
        &self.labels
    }

    fn remarks(&self) -> &[Remark] {
        &self.remarks
    }

    fn gather_starts(&self, values: &Data) -> Data {
        let names: Vec<&str> = self.program.parameters.iter().map(|one| &*one.name).collect();
        values.for_parameters(&names)
    }

    fn starting_value(
        &self,
        starts: &Data,
        Declaration { name, shape, transform, .. }: &Declaration,
    ) -> Result<Option<Value>, ModelError> {
        Ok(starts.contains(name).then(|| data::bind(starts, name, shape, transform)).transpose()?)
    }

    fn start(&self, context: Context, manner: Manner) -> Box<dyn Run + '_> {
        Box::new(Interpreter::with(&self.program, &self.globals, context, manner))
    }
}

impl Run for Interpreter<'_> {
    fn state(&mut self) -> (&mut Context, &mut Journal) {
        (&mut self.context, &mut self.journal)
    }

    fn declare(&mut self, number: usize) -> Located<Option<Declaration>> {
        let Some(parameter) = self.program.parameters.get(number) else { return Ok(None) };
        Ok(Some(Declaration {
            number,
            name: parameter.name.as_str().into(),
            span: parameter.span,
            shape: self.shape(parameter)?,
            transform: self.transform(&parameter.sized)?,
            places: None,
            has_whole_prior: false,
        }))
    }

    fn assign(&mut self, number: usize, value: Value) {
        self.set(self.program.parameters[number].slot, value);
    }

    fn run(&mut self, stage: Stage) -> Located<()> {
        self.run_block(match stage {
            Stage::Transformed => &self.program.transformed_parameters,
            Stage::Density => &self.program.model,
            Stage::Generated => &self.program.generated_quantities,
        })
    }

    fn continued(&self) -> Box<dyn Run + '_> {
        Box::new(self.next_block())
    }

    fn scalars(&mut self, block: Block) -> Located<Vec<Expr>> {
        let mut scalars = Vec::new();
        for (_, declaration) in variables::declarations(self.program).filter(|one| one.0 == block) {
            flatten(self.get(declaration.slot), &mut scalars);
        }
        Ok(scalars)
    }
}
