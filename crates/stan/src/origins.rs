//! Which outcomes and terms are computed from data, and which from parameters.
//!
//! The graph cannot tell, because data are folded into it like any other constant. Here a variable
//! has every origin of anything that is ever assigned or passed to it.

use std::ops::BitOr;

use mcmc_model::factor::Origin;
use mcmc_model::span::Span;
use rustc_hash::FxHashMap;

use crate::ir::{
    Expression, ExpressionKind, Program, SizedType, Statement, StatementKind, UserCall,
};

/// The origin of each call's first argument and of each term, by its place.
pub type Origins = FxHashMap<Span, Origin>;

/// The functions that read only the sizes of their argument.
const SIZES: [&str; 5] = ["size", "rows", "cols", "num_elements", "dims"];

#[derive(Clone, Copy, Default, PartialEq)]
struct Sources(u8);

const NONE: Sources = Sources(0);
const DATA: Sources = Sources(1);
const PARAMETERS: Sources = Sources(2);
/// An element of a container of data, as opposed to a switch for the whole model.
const ELEMENT: Sources = Sources(4);

impl BitOr for Sources {
    type Output = Sources;

    fn bitor(self, other: Sources) -> Sources {
        Sources(self.0 | other.0)
    }
}

impl Sources {
    fn has(self, source: Sources) -> bool {
        self.0 & source.0 != 0
    }
}

struct Flow {
    /// The variables of each function, and last those of the program.
    frames: Vec<Vec<Sources>>,
    frame: usize,
    has_changed: bool,
    origins: Origins,
}

pub fn origins(program: &Program) -> Origins {
    let mut globals = vec![NONE; program.slots];
    program.data.iter().for_each(|datum| globals[datum.slot] = DATA);
    program.parameters.iter().for_each(|parameter| globals[parameter.slot] = PARAMETERS);
    for declaration in program.data.iter().chain(&program.parameters) {
        forget_sizes(&declaration.sized, &mut globals);
    }
    let frames = program.functions.iter().map(|function| vec![NONE; function.slots]);
    let frames = frames.chain([globals]).collect();
    let mut flow = Flow { frames, frame: 0, has_changed: true, origins: Origins::default() };
    while std::mem::take(&mut flow.has_changed) {
        flow.frame = program.functions.len();
        for block in [&program.transformed_data, &program.transformed_parameters, &program.model] {
            flow.statements(block, NONE);
        }
        for (frame, function) in program.functions.iter().enumerate() {
            flow.frame = frame;
            flow.statements(&function.body, NONE);
        }
    }
    flow.origins
}

/// A datum that is the size of a variable is no observation.
fn forget_sizes(sized: &SizedType, globals: &mut [Sources]) {
    let mut forget = |size: &Expression| {
        if let ExpressionKind::Variable(slot) = size.kind {
            globals[slot] = NONE;
        }
    };
    match sized {
        SizedType::Element { sizes, .. } => sizes.iter().for_each(forget),
        SizedType::Array(size, element) => {
            forget(size);
            forget_sizes(element, globals);
        }
        SizedType::Tuple(members) => members.iter().for_each(|one| forget_sizes(one, globals)),
    }
}

impl Flow {
    fn assign(&mut self, frame: usize, slot: usize, sources: Sources) {
        let known = &mut self.frames[frame][slot];
        self.has_changed |= *known | sources != *known;
        *known = *known | sources;
    }

    fn note(&mut self, expression: &Expression, sources: Sources) {
        let origin = self.origins.entry(expression.span).or_default();
        origin.data |= sources.has(DATA);
        origin.parameters |= sources.has(PARAMETERS);
    }

    /// `choice` is [`DATA`] where an element of the data has chosen these statements.
    fn statements(&mut self, statements: &[Statement], choice: Sources) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Let(slot, value) | StatementKind::Assign { slot, value, .. } => {
                    let sources = self.of(value);
                    self.assign(self.frame, *slot, sources);
                }
                StatementKind::Increment(value, _) => {
                    let sources = self.of(value);
                    self.note(value, sources | choice);
                }
                StatementKind::Return(Some(value)) => _ = self.of(value),
                StatementKind::Call(call) => _ = self.call(call),
                StatementKind::If(condition, yes, no) => {
                    let choice = if self.of(condition).has(ELEMENT) { DATA } else { choice };
                    self.statements(yes, choice);
                    self.statements(no, choice);
                }
                StatementKind::For { body, .. }
                | StatementKind::While(_, body)
                | StatementKind::Block(body) => self.statements(body, choice),
                _ => {}
            }
        }
    }

    fn call(&mut self, call: &UserCall) -> Sources {
        let each = self.arguments(&call.arguments);
        each.iter().enumerate().for_each(|(slot, &one)| self.assign(call.function, slot, one));
        each.into_iter().fold(NONE, BitOr::bitor)
    }

    fn arguments(&mut self, arguments: &[Expression]) -> Vec<Sources> {
        let each: Vec<Sources> = arguments.iter().map(|argument| self.of(argument)).collect();
        arguments.iter().zip(&each).take(1).for_each(|(first, &sources)| self.note(first, sources));
        each
    }

    fn of_all(&mut self, expressions: &[Expression]) -> Sources {
        expressions.iter().fold(NONE, |all, expression| all | self.of(expression))
    }

    fn of(&mut self, expression: &Expression) -> Sources {
        match &expression.kind {
            ExpressionKind::Int(_) | ExpressionKind::Real(_) => NONE,
            ExpressionKind::Variable(slot) => self.frames[self.frame][*slot],
            ExpressionKind::Promote(inner) => self.of(inner),
            ExpressionKind::Library { function, .. } if SIZES.contains(&function.name()) => NONE,
            ExpressionKind::Library { arguments, .. } => {
                self.arguments(arguments).into_iter().fold(NONE, BitOr::bitor)
            }
            ExpressionKind::Call(call) => self.call(call),
            ExpressionKind::And(sides) | ExpressionKind::Or(sides) => self.of_all(&sides[..]),
            ExpressionKind::Conditional(parts) => {
                let choice = if self.of(&parts[0]).has(ELEMENT) { DATA } else { NONE };
                choice | self.of_all(&parts[1..])
            }
            ExpressionKind::Part(whole, _) => match self.of(whole) {
                sources if sources.has(DATA) => sources | ELEMENT,
                sources => sources,
            },
            ExpressionKind::Array(items)
            | ExpressionKind::Row(items)
            | ExpressionKind::Tuple(items) => self.of_all(items),
            ExpressionKind::Target => DATA | PARAMETERS,
            ExpressionKind::Solve(solve) => {
                self.of_all(&solve.operands) | self.of_all(&solve.arguments)
            }
        }
    }
}
