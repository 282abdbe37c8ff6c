//! Chooses instructions and slots, in one pass from the outputs back to the inputs.
//!
//! Going backwards, a value gets its slot at its last use and gives it up where it is computed. A
//! node that has no slot by its turn was fused into its user.

use rustc_hash::FxHashMap;

use super::code::{Call, Code, Instruction, Slot, Step};
use crate::graph::{self, Attachment, Graph, NodeId};
use crate::node_map::NodeMap;
use crate::{Expr, Op};

/// The order in which a tape computes its nodes.
#[derive(Clone, Copy)]
pub(super) enum Order {
    Recorded,
    ByUse,
    /// First all that so many of the outputs need.
    Staged(usize),
}

pub(super) fn compile(leaves: &[Expr], outputs: &[Expr], order: Order) -> Code {
    graph::read(|graph| {
        let mut compiler = Compiler {
            graph,
            code: Code::default(),
            leaf_numbers: NodeMap::new(None),
            uses: NodeMap::new(0),
            slots: NodeMap::new(None),
            free: Vec::new(),
            fixed: FxHashMap::default(),
            call_outputs: FxHashMap::default(),
            output_blocks: FxHashMap::default(),
            reciprocals: FxHashMap::default(),
            sum: SumOfProducts::default(),
        };
        for (number, leaf) in leaves.iter().enumerate() {
            leaf.id().into_iter().for_each(|id| compiler.leaf_numbers[id] = Some(number as u32));
        }
        let cone = |roots: &[Expr]| graph.cone(roots.iter().copied(), |id| compiler.is_leaf(id));
        let mut is_early = NodeMap::new(false);
        let mut nodes = match order {
            Order::Recorded => cone(outputs),
            Order::ByUse => graph.in_order_of_use(outputs),
            Order::Staged(early) => {
                let mut nodes = cone(&outputs[..early]);
                nodes.iter().for_each(|&id| is_early[id] = true);
                nodes.extend(cone(&outputs[early..]).into_iter().filter(|&id| !is_early[id]));
                nodes
            }
        };
        nodes.retain(|&id| !compiler.is_leaf(id));
        let operands = nodes.iter().flat_map(|&id| graph.children(id));
        for id in operands.chain(outputs.iter().filter_map(|output| output.id())) {
            compiler.uses[id] = compiler.uses[id].saturating_add(1);
        }

        compiler.code.outputs = outputs.iter().map(|&output| compiler.slot(output)).collect();
        let (early, late) = nodes.split_at(nodes.partition_point(|&id| is_early[id]));
        late.iter().rev().for_each(|&id| compiler.emit(id));
        let late_instructions = compiler.code.instructions.len();
        early.iter().rev().for_each(|&id| compiler.emit(id));
        compiler.code.early = compiler.code.instructions.len() - late_instructions;
        compiler.code.instructions.reverse();
        compiler.code.inputs.sort_unstable();
        compiler.code
    })
}

#[derive(Default)]
struct SumOfProducts {
    constant: Option<f64>,
    scaled: Vec<(f64, Expr)>,
    products: Vec<(Expr, Expr)>,
}

struct Compiler<'a> {
    graph: &'a Graph,
    code: Code,
    leaf_numbers: NodeMap<Option<u32>>,
    uses: NodeMap<u8>,
    slots: NodeMap<Option<Slot>>,
    free: Vec<Slot>,
    fixed: FxHashMap<Expr, Slot>,
    call_outputs: FxHashMap<NodeId, Vec<(u32, Slot)>>,
    /// The first slot of the outputs of each call that runs in place.
    output_blocks: FxHashMap<NodeId, Slot>,
    /// The slots that await `1 / (1 + e)` from the instruction that computes `e`.
    reciprocals: FxHashMap<NodeId, Slot>,
    sum: SumOfProducts,
}

impl Compiler<'_> {
    fn input_number(&self, id: NodeId) -> Option<u32> {
        self.leaf_numbers[id].or((self.graph.op(id) == Op::Input).then(|| self.graph.detail(id)))
    }

    fn is_leaf(&self, id: NodeId) -> bool {
        self.input_number(id).is_some()
    }

    fn new_slot(&mut self) -> Slot {
        self.new_slots(1)
    }

    fn new_slots(&mut self, count: usize) -> Slot {
        self.code.slots += count as Slot;
        self.code.slots - count as Slot
    }

    /// The slot of a node that is an output of a routine that runs in place.
    fn slot_in_block(&mut self, id: NodeId) -> Option<Slot> {
        let call = self.graph.children(id).next().filter(|_| self.graph.op(id) == Op::Output)?;
        let Attachment::Routine(routine) = self.graph.attached(self.graph.detail(call)) else {
            unreachable!("a call has a routine")
        };
        if routine.runs_in_place() && !self.output_blocks.contains_key(&call) {
            let first = self.new_slots(routine.outputs());
            self.output_blocks.insert(call, first);
        }
        Some(self.output_blocks.get(&call)? + self.graph.detail(id))
    }

    fn slot(&mut self, expr: Expr) -> Slot {
        self.slot_or(expr, None)
    }

    /// A node that has no slot yet gets the `offered` one, which nothing else has.
    fn slot_or(&mut self, expr: Expr, offered: Option<Slot>) -> Slot {
        let Some(id) = expr.id() else {
            return self.fixed.get(&expr).copied().unwrap_or_else(|| {
                let slot = self.new_slot();
                self.fixed.insert(expr, slot);
                self.code.fixed.push((f64::from_bits(expr.bits()), slot));
                slot
            });
        };
        if let Some(slot) = self.slots[id] {
            return slot;
        }
        let slot = if let Some(number) = self.input_number(id) {
            let slot = offered.unwrap_or_else(|| self.new_slot());
            self.code.inputs.push((number, slot));
            slot
        } else {
            let slot = self.slot_in_block(id).or(offered).or_else(|| self.free.pop());
            slot.unwrap_or_else(|| self.new_slot())
        };
        self.slots[id] = Some(slot);
        slot
    }

    fn list(&mut self, operands: impl IntoIterator<Item = Expr>) -> u32 {
        let start = self.code.list.len() as u32;
        for operand in operands {
            let slot = self.slot(operand);
            self.code.list.push(slot);
        }
        start
    }

    fn constants(&mut self, values: impl IntoIterator<Item = f64>) -> u32 {
        let start = self.code.constants.len() as u32;
        self.code.constants.extend(values);
        start
    }

    fn emit(&mut self, id: NodeId) {
        let (op, detail, operands) =
            (self.graph.op(id), self.graph.detail(id), self.graph.operands(id));
        if op == Op::Call {
            return self.emit_call(id);
        }
        let Some(out) = self.slots[id] else { return };
        if op == Op::Output {
            let call = operands[0].id().expect("an output's operand is a call");
            return self.call_outputs.entry(call).or_default().push((detail, out));
        }
        if let Some(small) = self.logistic_source(id) {
            self.slot(Expr::node(small));
            self.reciprocals.insert(small, out);
            return;
        }
        self.free.push(out);
        let step = match (op, operands) {
            (Op::ExpNegAbs, &[a]) if let Some(reciprocal) = self.reciprocals.remove(&id) => {
                self.free.push(reciprocal);
                Step::Logistic { a: self.slot(a), reciprocal }
            }
            (Op::Sub, &[c, product]) if let Some((a, b)) = self.fusable_product(product) => {
                Step::MulSub(self.slot(a), self.slot(b), self.slot(c))
            }
            _ if op == Op::Dot || (op != Op::Div && self.graph.is_linear(id)) => self.sum(id),
            (Op::Pick | Op::Special | Op::Random, _) => {
                let attachment = self.code.attachments.len() as u32;
                if op != Op::Pick {
                    self.code.attachments.push(self.graph.attached(detail).clone());
                }
                let list = self.list(operands.iter().copied());
                Step::LaneByLane { op, list, count: operands.len() as u32, attachment }
            }
            (Op::Square, &[a]) => Step::Mul(self.slot(a), self.slot(a)),
            (Op::Mul, &[a, b]) => Step::Mul(self.slot(a), self.slot(b)),
            (Op::Select, &[a, b, c]) => Step::Select(self.slot(a), self.slot(b), self.slot(c)),
            (_, &[a]) => Step::Unary(op, self.slot(a)),
            (_, &[a, b]) => Step::Binary(op, self.slot(a), self.slot(b)),
            (Op::ScaleIfNegative, &[a, b, c]) if let Some((Op::Neg, &[a])) = self.fusable(a) => {
                Step::ScaleIfPositive(self.slot(a), self.slot(b), self.slot(c))
            }
            (Op::ScaleIfNegative, &[a, b, c]) => {
                Step::ScaleIfNegative(self.slot(a), self.slot(b), self.slot(c))
            }
            _ => unreachable!("{op:?} does not take {} operands", operands.len()),
        };
        self.code.instructions.push(Instruction { step, out });
    }

    /// The `e` of a node that is `1 / (1 + e)`, if it is some `exp(-|x|)`.
    fn logistic_source(&self, id: NodeId) -> Option<NodeId> {
        let operands = |id: NodeId, op: Op| {
            (self.graph.op(id) == op && !self.is_leaf(id)).then(|| self.graph.operands(id))
        };
        let sum = operands(operands(id, Op::Recip)?[0].id()?, Op::Add)?;
        let small = sum[1].id().filter(|_| sum[0].is(1.0))?;
        operands(small, Op::ExpNegAbs).map(|_| small)
    }

    fn emit_call(&mut self, id: NodeId) {
        let Some(mut outputs) = self.call_outputs.remove(&id) else { return };
        let Attachment::Routine(routine) = self.graph.attached(self.graph.detail(id)) else {
            unreachable!("a call has a routine")
        };
        outputs.sort_unstable();
        self.free.extend(outputs.iter().map(|&(_, slot)| slot));
        let operands = self.graph.operands(id);
        let blocks =
            self.output_blocks.remove(&id).map(|first| [self.new_slots(operands.len()), first]);
        let slot = |(&input, place)| self.slot_or(input, blocks.map(|[first, _]| first + place));
        let inputs = operands.iter().zip(0..).map(slot).collect();
        let step = Step::Call(self.code.calls.len() as u32);
        self.code.calls.push(Call { routine: routine.clone(), inputs, outputs, blocks });
        self.code.instructions.push(Instruction { step, out: 0 });
    }

    /// The operation and operands of a node that nothing else uses.
    fn fusable(&self, expr: Expr) -> Option<(Op, &[Expr])> {
        let id = expr.id().filter(|&id| self.uses[id] == 1 && !self.is_leaf(id))?;
        Some((self.graph.op(id), self.graph.operands(id)))
    }

    fn fusable_product(&self, expr: Expr) -> Option<(Expr, Expr)> {
        match self.fusable(expr)? {
            (Op::Mul, &[a, b]) if !a.is_constant() => Some((a, b)),
            (Op::Square, &[a]) => Some((a, a)),
            _ => None,
        }
    }

    /// Sums are not fused into sums, since their order may guard against cancellation.
    fn add_part(&self, sum: &mut SumOfProducts, mut factor: f64, mut part: Expr) {
        loop {
            (factor, part) = match self.fusable(part) {
                Some((Op::Neg, &[x])) => (-factor, x),
                Some((Op::Mul, &[k, x]))
                    if let (1.0, Some(k)) = (factor.abs(), k.as_constant()) =>
                {
                    (factor * k, x)
                }
                _ => break,
            };
        }
        match (part.as_constant(), self.fusable_product(part)) {
            (Some(0.0), _) => {}
            (Some(value), _) => sum.constant = Some(factor * value),
            (_, Some(pair)) if factor == 1.0 => sum.products.push(pair),
            _ => sum.scaled.push((factor, part)),
        }
    }

    fn sum(&mut self, id: NodeId) -> Step {
        let mut sum = std::mem::take(&mut self.sum);
        if let (Op::Dot, [offset, pairs @ ..]) = (self.graph.op(id), self.graph.operands(id)) {
            self.add_part(&mut sum, 1.0, *offset);
            sum.products.extend(pairs.chunks_exact(2).map(|pair| (pair[0], pair[1])));
        } else {
            self.graph.linear_parts(id, |factor, part| self.add_part(&mut sum, factor, part));
        }
        let step = self.choose_step(&sum);
        sum.scaled.clear();
        sum.products.clear();
        self.sum = SumOfProducts { constant: None, ..sum };
        step
    }

    fn choose_step(&mut self, sum: &SumOfProducts) -> Step {
        // Adding a negative zero changes no number, not even the sign of a zero.
        let constant = sum.constant.unwrap_or(-0.0);
        match (sum.constant, &sum.scaled[..], &sum.products[..]) {
            (_, &[(k, a)], []) => {
                Step::Affine { a: self.slot(a), k: self.constants([constant, k]) }
            }
            (None, &[(1.0, a), (1.0, b)], []) => Step::Add(self.slot(a), self.slot(b)),
            (None, &[(1.0, a), (-1.0, b)] | &[(-1.0, b), (1.0, a)], []) => {
                Step::Sub(self.slot(a), self.slot(b))
            }
            (None, &[(k, a), (1.0, b)] | &[(1.0, b), (k, a)], []) => {
                Step::ScaleAdd { a: self.slot(a), b: self.slot(b), k: self.constants([k]) }
            }
            (_, &[(j, a), (k, b)], []) => {
                let k = self.constants([constant, j, k]);
                Step::Affine2 { a: self.slot(a), b: self.slot(b), k }
            }
            (None, &[(1.0, c)], &[(a, b)]) => {
                Step::MulAdd(self.slot(a), self.slot(b), self.slot(c))
            }
            (None, [], &[(a, b), (c, d)]) => {
                Step::Dot2(self.slot(a), self.slot(b), self.slot(c), self.slot(d))
            }
            (_, scaled, products) => {
                let factors = products.iter().flat_map(|&(a, b)| [a, b]);
                Step::Combine {
                    list: self.list(scaled.iter().map(|term| term.1).chain(factors)),
                    k: self.constants([constant].into_iter().chain(scaled.iter().map(|x| x.0))),
                    scaled: scaled.len() as u32,
                    products: products.len() as u32,
                }
            }
        }
    }
}
