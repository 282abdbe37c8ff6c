//! Parses the blocks of a program and the definitions of functions.

use mcmc_compile::source::{Problem, SourceMap};
use mcmc_model::span::Span;

use super::OldSyntax;
use super::ast::{Block, Function, Parameter, Program};
use super::lexer::Kind;
use super::parser::{Parsed, Parser};

const BLOCK_ORDER: &str = "the blocks are, in order: functions, data, transformed data, \
    parameters, transformed parameters, model, generated quantities";

pub(crate) fn parse<'a>(
    tokens: &[(Kind, Span)],
    sources: &'a SourceMap,
    old_syntax: &mut OldSyntax,
) -> Parsed<Program<'a>> {
    let mut parser = Parser::new(tokens, sources, old_syntax);
    let mut program = Program::default();
    let mut last: Option<Block> = None;
    while last.is_none() || parser.peek().kind != Kind::End {
        let start = parser.peek().span;
        let block = parser.block_name()?;
        if let Some(last) = last.filter(|&last| last >= block) {
            let (name, earlier) = (block.name(), last.name());
            let message = format!("the `{name}` block cannot come after the `{earlier}` block");
            return Err(Problem::new(start.to(parser.previous()), message).with_help(BLOCK_ORDER));
        }
        last = Some(block);
        if block == Block::Functions {
            program.functions = parser.braced(Parser::function)?;
        } else {
            program.blocks.push((block, parser.braced(Parser::statement)?));
        }
    }
    program.increments_jacobian = parser.increments_jacobian;
    Ok(program)
}

impl<'a> Parser<'a, '_> {
    fn block_name(&mut self) -> Parsed<Block> {
        let next = [self.peek().text, self.second().text];
        let is_next = |block: &Block| block.name().split(' ').zip(next).all(|(a, b)| a == b);
        let Some(block) = Block::ALL.into_iter().find(is_next) else {
            return Err(self.unexpected("the name of a block").with_help(BLOCK_ORDER));
        };
        for word in block.name().split(' ') {
            self.eat(word);
        }
        Ok(block)
    }

    /// Items between braces. Stray semicolons are skipped.
    pub fn braced<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("{")?;
        let open = self.previous();
        let mut items = Vec::new();
        while !self.eat("}") {
            if self.peek().kind == Kind::End || self.at_block() {
                return Err(Problem::new(open, "this `{` has no closing `}`"));
            }
            if !self.eat(";") {
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    fn at_block(&self) -> bool {
        matches!(
            (self.peek().text, self.second().text),
            ("data" | "parameters" | "model", "{")
                | ("transformed", "data" | "parameters")
                | ("generated", "quantities")
        )
    }

    fn function(&mut self) -> Parsed<Function<'a>> {
        let result = if self.eat("void") { None } else { Some(self.unsized_type()?) };
        let name = self.new_name()?;
        self.expect("(")?;
        let parameters = self.optional_list(")", |parser| {
            let data_only = parser.eat("data");
            let ty = parser.unsized_type()?;
            Ok(Parameter { name: parser.new_name()?, ty, data_only })
        })?;
        let body = if self.eat(";") { None } else { Some(self.statement()?) };
        Ok(Function { name, result, parameters, body })
    }
}
