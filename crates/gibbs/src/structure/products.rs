//! Products of powers of expressions, each stored once so that equal ones are easy to find.

use std::rc::Rc;

use mcmc_graph::{Expr, Op};
use rustc_hash::FxHashMap;

/// A place among [`Products`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Product(u32);

impl Product {
    /// The empty product.
    pub const ONE: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    Value(Expr),
    /// How far a product has moved from its value in the current state.
    Change(Product),
}

impl Factor {
    fn order(self) -> (u8, u64) {
        match self {
            Factor::Value(x) if let Some(constant) = x.as_constant() => (0, constant.to_bits()),
            Factor::Value(x) => (1, x.index().unwrap_or_default() as u64),
            Factor::Change(product) => (2, product.0.into()),
        }
    }
}

/// A factor and twice its exponent.
pub type Power = (Factor, i32);

/// `x` to the power of `halves / 2`.
pub fn power(x: Expr, halves: i32) -> Expr {
    if halves < 0 { x.recip() } else { x }.pow(f64::from(halves.abs()) / 2.0)
}

pub struct Products {
    lists: Vec<Rc<[Power]>>,
    places: FxHashMap<Rc<[Power]>, Product>,
}

impl Products {
    pub fn new() -> Self {
        let mut products = Self { lists: Vec::new(), places: FxHashMap::default() };
        products.of(Vec::new());
        products
    }

    pub fn powers(&self, product: Product) -> &[Power] {
        &self.lists[product.0 as usize]
    }

    pub fn of(&mut self, mut powers: Vec<Power>) -> Product {
        powers.sort_unstable_by_key(|(factor, _)| factor.order());
        powers.dedup_by(|later, kept| {
            kept.1 += if later.0 == kept.0 { later.1 } else { 0 };
            later.0 == kept.0
        });
        powers.retain(|&(_, halves)| halves != 0);
        self.places.get(&powers[..]).copied().unwrap_or_else(|| {
            let (list, product) = (Rc::<[Power]>::from(powers), Product(self.lists.len() as u32));
            self.lists.push(list.clone());
            self.places.insert(list, product);
            product
        })
    }

    pub fn single(&mut self, factor: Factor) -> Product {
        self.of(vec![(factor, 2)])
    }

    pub fn multiply(&mut self, a: Product, b: Product) -> Product {
        match (a, b) {
            (Product::ONE, other) | (other, Product::ONE) => other,
            _ => self.of([self.powers(a), self.powers(b)].concat()),
        }
    }

    /// The product to the power of `halves / 2`, if its exponents stay multiples of a half.
    pub fn raise(&mut self, product: Product, halves: i32) -> Option<Product> {
        let raise =
            |&(factor, own): &Power| (own * halves % 2 == 0).then_some((factor, own * halves / 2));
        let powers = self.powers(product).iter().map(raise).collect::<Option<_>>()?;
        Some(self.of(powers))
    }

    /// Whether the product is zero in the current state.
    pub fn has_change(&self, product: Product) -> bool {
        self.powers(product).iter().any(|(factor, _)| matches!(factor, Factor::Change(_)))
    }

    /// Whether the product has grown too long to be worth keeping apart, as in a recurrence.
    pub fn is_unwieldy(&self, product: Product) -> bool {
        self.powers(product).iter().map(|(_, halves)| halves.abs()).sum::<i32>() > 24
    }

    /// `expr` as a finite number times a product, as far as its last few operations show.
    pub fn factorise(&mut self, expr: Expr) -> (f64, Product) {
        let mut powers = Vec::new();
        match split(expr, 1, 3, &mut powers) {
            number if number.is_finite() => (number, self.of(powers)),
            _ => (1.0, self.single(Factor::Value(expr))),
        }
    }

    /// The product's value in the current state.
    pub fn expr(&self, product: Product) -> Expr {
        let factor = |&(factor, halves): &Power| match factor {
            Factor::Value(x) => power(x, halves),
            Factor::Change(_) => Expr::ZERO,
        };
        self.powers(product).iter().map(factor).product()
    }
}

/// Appends the factors of `expr` to the power of `exponent`, and returns the number left over.
fn split(expr: Expr, exponent: i32, depth: u32, powers: &mut Vec<Power>) -> f64 {
    if let Some(number) = expr.as_constant() {
        return libm::pow(number, exponent.into());
    }
    let products = [Op::Mul, Op::Div, Op::Neg, Op::Square, Op::Recip];
    let Some(op) = expr.op().filter(|op| depth > 0 && products.contains(op)) else {
        powers.push((Factor::Value(expr), 2 * exponent));
        return 1.0;
    };
    let operands = expr.operands();
    let mut part =
        |place: usize, own: i32| split(operands[place], exponent * own, depth - 1, powers);
    match op {
        Op::Mul => part(0, 1) * part(1, 1),
        Op::Div => part(0, 1) * part(1, -1),
        Op::Square => part(0, 2),
        Op::Recip => part(0, -1),
        _ => part(0, 1) * libm::pow(-1.0, exponent.into()),
    }
}
