//! Checks names, types and what each block may do, and turns the syntax tree into [`crate::ir`].

mod assignments;
mod calls;
mod declarations;
mod expressions;
mod functions;
mod higher_order;
mod loops;
mod names;
mod overloads;
mod scope;
mod statements;
mod tilde;

use std::rc::Rc;

use mcmc_compile::source::{Problem, SourceMap};
use mcmc_model::span::Span;
use rustc_hash::FxHashMap;

use crate::ir::{self, StatementKind};
use crate::syntax::OldSyntax;
use crate::syntax::ast::{self, Block};
use functions::Prototype;
use names::Role;
use overloads::LibraryEntry;
use scope::Frame;

/// The most expressions, types and overloads to look at. Source size alone does not bound them,
/// because one type can serve many declared names.
const MAX_WORK: usize = 2_000_000;

type Checked<T = ir::Expression> = Result<T, Problem>;

struct Checker<'a> {
    block: Block,
    /// The role of the function whose body this is; `Plain` outside the `functions` block.
    role: Role,
    frame: Frame<'a>,
    prototypes: FxHashMap<&'a str, Vec<Prototype>>,
    functions: Vec<ir::UserFunction>,
    /// The names that have been looked up, so that only their signatures are parsed, and once.
    library: FxHashMap<String, Option<Rc<LibraryEntry>>>,
    increments_jacobian: bool,
    has_integer_parameters: bool,
    old_syntax: OldSyntax,
    work: usize,
    nesting: usize,
    /// The depth of each function that has been checked.
    depths: Vec<usize>,
}

pub(crate) fn program(
    tree: &ast::Program,
    sources: &SourceMap,
    old_syntax: OldSyntax,
) -> Checked<ir::Program> {
    let mut checker = Checker {
        block: Block::Functions,
        role: Role::Plain,
        frame: Frame::default(),
        prototypes: FxHashMap::default(),
        functions: Vec::new(),
        library: FxHashMap::default(),
        increments_jacobian: tree.increments_jacobian,
        has_integer_parameters: false,
        old_syntax,
        work: 0,
        nesting: 0,
        depths: Vec::new(),
    };
    checker.functions(&tree.functions)?;
    let mut blocks: [Vec<ir::Statement>; Block::ALL.len()] = Default::default();
    for (block, statements) in &tree.blocks {
        blocks[*block as usize] = checker.top_level(*block, statements)?;
    }
    let [_, data, transformed_data, parameters, transformed_parameters, model, generated] = blocks;
    let note = checker.old_syntax.note().map(|note| sources.locate(note).into_note());
    Ok(ir::Program {
        sources: sources.clone(),
        notes: Vec::from_iter(note),
        slots: checker.frame.slots(),
        depth: checker.frame.deepest,
        functions: checker.functions,
        data: declarations(data),
        transformed_data,
        parameters: declarations(parameters),
        transformed_parameters,
        model,
        generated_quantities: generated,
    })
}

fn declarations(block: Vec<ir::Statement>) -> Vec<ir::Declaration> {
    let declaration = |statement: ir::Statement| match statement.kind {
        StatementKind::Declare(declaration) => Some(*declaration),
        _ => None,
    };
    block.into_iter().filter_map(declaration).collect()
}

impl<'a> Checker<'a> {
    fn top_level(
        &mut self,
        block: Block,
        statements: &[ast::Statement<'a>],
    ) -> Checked<Vec<ir::Statement>> {
        self.block = block;
        if block == Block::Model {
            return self.scoped(statements);
        }
        let mut checked = Vec::new();
        for statement in statements {
            if matches!(block, Block::Data | Block::Parameters) && !only_declares(statement) {
                let name = block.name();
                let message = format!("the `{name}` block can only declare variables");
                let help = format!("compute values in the `transformed {name}` block");
                return Err(Problem::new(statement.span, message).with_help(help));
            }
            self.statement(statement, &mut checked)?;
        }
        Ok(checked)
    }

    /// Runs `check` one level deeper.
    fn deeper<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.nesting += 1;
        self.reach(0);
        let checked = check(self);
        self.nesting -= 1;
        checked
    }

    /// Notes that a run can go this many levels below the present one.
    fn reach(&mut self, levels: usize) {
        self.frame.deepest = self.frame.deepest.max(self.nesting.saturating_add(levels));
    }

    /// The depth of a user's function. One that is not checked yet may call its caller.
    fn depth_of(&self, function: &Prototype) -> usize {
        self.depths.get(function.index).copied().unwrap_or(usize::MAX)
    }

    fn spend(&mut self, work: usize, span: Span) -> Checked<()> {
        self.work += work;
        if self.work <= MAX_WORK {
            return Ok(());
        }
        Err(Problem::new(span, format!("the model is over the limit of {MAX_WORK} expressions")))
    }
}

fn only_declares(statement: &ast::Statement) -> bool {
    matches!(&statement.kind, ast::StatementKind::Declare(_, declarators)
        if declarators.iter().all(|declarator| declarator.value.is_none()))
}
