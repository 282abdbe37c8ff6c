//! How each node of a log density depends on the latent block.

use mcmc_graph::{Expr, Op, ancestors, linear_parts};

/// In the latent coordinates, with the others held fixed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Degree {
    Free,
    Affine,
    Curved,
}

/// `number * factor * operand`, where the factor is free of the block.
#[derive(Clone, Copy)]
pub struct Part {
    pub number: f64,
    pub factor: Expr,
    pub operand: Expr,
}

/// What a node adds up.
#[derive(Default)]
pub struct Sum {
    pub parts: Vec<Part>,
    /// The products of which neither side is free.
    pub products: Vec<[Expr; 2]>,
    operands: Vec<Expr>,
}

pub struct Degrees {
    /// Operands before their users.
    pub nodes: Vec<Expr>,
    /// The operands of all of them.
    pub operands: usize,
    degrees: Vec<Degree>,
    users: Vec<u8>,
}

/// The place of a node in tables.
pub fn place(node: Expr) -> usize {
    node.index().expect("only nodes have places")
}

/// An expression as a number times a node, or times one.
pub fn split(mut x: Expr) -> (f64, Expr) {
    let (mut number, mut operands) = (1.0, Vec::new());
    while matches!(x.op(), Some(Op::Neg | Op::Mul | Op::Div)) {
        x.open(&mut operands);
        if !linear_parts(x, |factor, part| (number, operands[0]) = (number * factor, part)) {
            break;
        }
        x = operands[0];
    }
    x.as_constant().map_or((number, x), |value| (number * value, Expr::ONE))
}

impl Degrees {
    pub fn new(log_density: Expr, is_latent: impl Fn(usize) -> bool) -> Self {
        let size = log_density.index().map_or(0, |last| last + 1);
        let (degrees, users) = (vec![Degree::Free; size], vec![0; size]);
        let mut all = Self { nodes: Vec::new(), operands: 0, degrees, users };
        let (nodes, mut operands) = (ancestors(&[log_density]), Vec::new());
        for &node in &nodes {
            let product = |a: Expr, b: Expr| match (all.of(a), all.of(b)) {
                (Degree::Free, degree) | (degree, Degree::Free) => degree,
                _ => Degree::Curved,
            };
            let op = node.open(&mut operands);
            let most = operands.iter().map(|&x| all.of(x)).max().unwrap_or(Degree::Free);
            all.degrees[place(node)] = match (op, &operands[..]) {
                (Some(Op::Input), _) if node.as_input().is_some_and(&is_latent) => Degree::Affine,
                _ if most == Degree::Free => most,
                (Some(Op::Neg | Op::Add | Op::Sub | Op::Sum | Op::Linear), _) => most,
                (Some(Op::Mul), &[a, b]) => product(a, b),
                (Some(Op::Div), &[_, b]) if all.of(b) == Degree::Free => most,
                (Some(Op::Dot), [_, pairs @ ..]) => {
                    pairs.chunks_exact(2).map(|pair| product(pair[0], pair[1])).fold(most, Ord::max)
                }
                _ => Degree::Curved,
            };
            all.operands += operands.len();
            for index in operands.iter().filter_map(|x| x.index()) {
                all.users[index] = all.users[index].saturating_add(1);
            }
        }
        Self { nodes, ..all }
    }

    /// A node that was made since is a factor, and so free.
    #[inline]
    pub fn of(&self, x: Expr) -> Degree {
        x.index().and_then(|index| self.degrees.get(index)).copied().unwrap_or(Degree::Free)
    }

    pub fn users(&self, x: Expr) -> u8 {
        x.index().and_then(|index| self.users.get(index)).copied().unwrap_or(0)
    }

    pub fn is_shared(&self, x: Expr) -> bool {
        self.users(x) > 1
    }

    /// A table with an entry for each node.
    pub fn table<T: Clone>(&self, value: T) -> Vec<T> {
        vec![value; self.degrees.len()]
    }

    /// Writes `node` as a sum, and returns whether it is one. Every affine node but an input is.
    pub fn open(&self, node: Expr, sum: &mut Sum) -> bool {
        let Sum { parts, products, operands } = sum;
        parts.clear();
        products.clear();
        let plain = |number, operand| Part { number, factor: Expr::ONE, operand };
        if linear_parts(node, |number, operand| parts.push(plain(number, operand))) {
            return true;
        }
        let mut multiply = |a: Expr, b: Expr| {
            let (free, operand) = if self.of(a) == Degree::Free { (a, b) } else { (b, a) };
            if self.of(free) == Degree::Free {
                let (number, factor) = split(free);
                parts.push(Part { number, factor, operand });
            } else {
                products.push([a, b]);
            }
        };
        match (node.open(operands), &operands[..]) {
            (Some(Op::Mul), &[a, b]) => multiply(a, b),
            (Some(Op::Square), &[x]) => multiply(x, x),
            (Some(Op::Div), &[operand, by]) if self.of(by) == Degree::Free => {
                let (number, factor) = split(by);
                parts.push(Part { number: 1.0 / number, factor: factor.recip(), operand });
            }
            (Some(Op::Dot), [offset, pairs @ ..]) => {
                multiply(Expr::ONE, *offset);
                pairs.chunks_exact(2).for_each(|pair| multiply(pair[0], pair[1]));
            }
            _ => return false,
        }
        true
    }
}
