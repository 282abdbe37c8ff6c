//! Each node of a cone as a sum of products of a *fixed* part, which the cone's unknowns leave
//! alone, and a *live* part, which depends on them.
//!
//! A node with no useful structure is its own live part, so the analysis cannot fail. Sums are
//! multiplied out around the current state, never around zero, which would cancel digits.

use mcmc_graph::{Expr, Op};

use super::intervals::Intervals;
use super::network::Cone;
use super::products::{Factor, Product, Products};
use super::terms::linear_parts;

/// Forms of more than `SHORT` monomials may have `MAX_EXPANSION` between them in one cone.
const SHORT: usize = 9;
const MAX_EXPANSION: usize = 8_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Monomial {
    pub number: f64,
    pub fixed: Product,
    pub live: Product,
}

#[derive(Clone, Debug, Default)]
pub struct Form {
    /// No two have the same live part.
    pub monomials: Vec<Monomial>,
    /// Whether something fixed is added to them.
    has_offset: bool,
}

pub struct Forms<'a> {
    pub products: Products,
    pub intervals: &'a mut Intervals,
    cone: &'a Cone,
    forms: Vec<Form>,
    /// The longest sum that is multiplied by another.
    widest: usize,
    expansion: usize,
}

impl<'a> Forms<'a> {
    pub fn new(cone: &'a Cone, intervals: &'a mut Intervals, widest: usize) -> Self {
        let products = Products::new();
        let mut this = Self { products, intervals, cone, forms: Vec::new(), widest, expansion: 0 };
        for &node in &cone.nodes {
            let form = this.derive(node).and_then(|form| this.tidy(form));
            let form = form.unwrap_or_else(|| Form::from(this.atom(node)));
            this.forms.push(form);
        }
        this
    }

    /// The form of `expr`, unless it is fixed.
    pub fn of(&self, expr: Expr) -> Option<&Form> {
        self.cone.position(expr).map(|position| &self.forms[position])
    }

    fn owned(&self, expr: Expr) -> Form {
        let fixed = || Form { monomials: Vec::new(), has_offset: !expr.is(0.0) };
        self.of(expr).cloned().unwrap_or_else(fixed)
    }

    fn atom(&mut self, node: Expr) -> Monomial {
        Monomial {
            number: 1.0,
            fixed: Product::ONE,
            live: self.products.single(Factor::Value(node)),
        }
    }

    fn derive(&mut self, node: Expr) -> Option<Form> {
        let (op, operands) = (node.op()?, node.operands());
        if let Some(parts) = linear_parts(op, &operands) {
            return Some(parts.into_iter().map(|(k, x)| self.owned(x).scaled(k)).sum());
        }
        match (op, &operands[..]) {
            (Op::Dot, [offset, pairs @ ..]) => {
                let offset = self.owned(*offset);
                let products = pairs.chunks(2).map(|pair| self.product(pair[0], pair[1]));
                products.chain([Some(offset)]).sum()
            }
            (Op::MulOrZero, &[a, b]) if self.of(a).is_none() => Some(self.masked(a, b)),
            (Op::Mul | Op::MulOrZero, &[a, b]) => self.product(a, b),
            (Op::Square, &[x]) => self.product(x, x),
            (Op::Div, &[a, b]) if self.of(b).is_none() => self.product(a, b.recip()),
            (Op::Div, &[a, b]) => {
                let (dividend, inverse) = (self.exact(a), self.power(b, -2)?);
                Some(self.multiply_out(&dividend, &[inverse]))
            }
            (Op::Recip, &[x]) => self.power(x, -2).map(Form::from),
            (Op::Sqrt, &[x]) => self.power(x, 1).map(Form::from),
            (Op::Pow, &[x, exponent]) => {
                let halves = 2.0 * exponent.as_constant().filter(|power| power.abs() <= 6.0)?;
                self.power(x, (halves.fract() == 0.0).then_some(halves as i32)?).map(Form::from)
            }
            (Op::Log, &[x]) => self.logarithm(x),
            (Op::Select, &[test, yes, no]) if self.of(test).is_none() => {
                let branches = [(test.select(1.0, 0.0), yes), (test.is_zero(), no)];
                Some(branches.into_iter().map(|(taken, x)| self.masked(taken, x)).sum())
            }
            (Op::Pick, [index, options @ ..]) if self.of(*index).is_none() => {
                let options = (1..).map(f64::from).zip(options);
                Some(options.map(|(place, &x)| self.masked(index.equals(place), x)).sum())
            }
            _ => None,
        }
    }

    /// Merges like monomials, unless the form has grown too large to be of use.
    fn tidy(&mut self, mut form: Form) -> Option<Form> {
        form.monomials.sort_by_key(|monomial| monomial.live);
        let mut tidy = Form { monomials: Vec::new(), has_offset: form.has_offset };
        for alike in form.monomials.chunk_by(|a, b| a.live == b.live) {
            let Monomial { fixed, live, .. } = alike[0];
            if live == Product::ONE {
                tidy.has_offset = true;
            } else if self.products.is_unwieldy(live) {
                return None;
            } else if alike.iter().all(|m| m.fixed == fixed) && !self.products.is_unwieldy(fixed) {
                let number = alike.iter().map(|monomial| monomial.number).sum();
                tidy.monomials.push(Monomial { number, fixed, live });
            } else {
                let sum =
                    Expr::dot(alike.iter().map(|m| (m.number.into(), self.products.expr(m.fixed))));
                let fixed = self.products.single(Factor::Value(sum));
                tidy.monomials.push(Monomial { number: 1.0, fixed, live });
            }
        }
        let is_usable = tidy.monomials.iter().all(|monomial| monomial.number.is_finite());
        let is_long = form.monomials.len() > SHORT;
        self.expansion += if is_long { form.monomials.len() } else { 0 };
        (is_usable && !(is_long && self.expansion > MAX_EXPANSION)).then_some(tidy)
    }

    /// Monomials that add up to `expr` with nothing left over.
    fn exact(&mut self, expr: Expr) -> Vec<Monomial> {
        let Form { mut monomials, has_offset } = self.owned(expr);
        let at_rest = |products: &Products, m: &Monomial| !products.has_change(m.live);
        if has_offset || monomials.iter().filter(|m| at_rest(&self.products, m)).count() > 1 {
            for monomial in &mut monomials {
                if at_rest(&self.products, monomial) {
                    monomial.live = self.products.single(Factor::Change(monomial.live));
                }
            }
            let (number, fixed) = self.products.factorise(expr);
            monomials.push(Monomial { number, fixed, live: Product::ONE });
        }
        monomials
    }

    fn product(&mut self, a: Expr, b: Expr) -> Option<Form> {
        let (live, other) = if self.of(a).is_some() { (a, b) } else { (b, a) };
        if self.of(other).is_none() {
            let (form, factor) = (self.owned(live), self.exact(other));
            return Some(Form {
                has_offset: form.has_offset,
                ..self.multiply_out(&form.monomials, &factor)
            });
        }
        let (a, b) = (self.exact(a), self.exact(b));
        let fits = a.len().max(b.len()) <= self.widest && self.expansion <= MAX_EXPANSION;
        (fits || a.len().min(b.len()) <= 1).then(|| self.multiply_out(&a, &b))
    }

    fn multiply_out(&mut self, a: &[Monomial], b: &[Monomial]) -> Form {
        let pairs = a.iter().flat_map(|a| b.iter().map(move |b| (a, b)));
        let monomials = pairs.map(|(a, b)| Monomial {
            number: a.number * b.number,
            fixed: self.products.multiply(a.fixed, b.fixed),
            live: self.products.multiply(a.live, b.live),
        });
        Form { monomials: monomials.collect(), has_offset: false }
    }

    /// `mask * expr`, but 0 where the fixed `mask` is 0, whatever `expr` holds.
    fn masked(&mut self, mask: Expr, expr: Expr) -> Form {
        let mut form = self.owned(expr);
        for monomial in &mut form.monomials {
            let fixed = self.products.expr(monomial.fixed);
            monomial.fixed = if self.intervals.of(fixed).is_finite() {
                let mask = self.products.single(Factor::Value(mask));
                self.products.multiply(mask, monomial.fixed)
            } else {
                self.products.single(Factor::Value(mask.mul_or_zero(fixed)))
            };
        }
        form
    }

    /// `expr` as one monomial, which is `expr` itself unless it is a plain product. With
    /// `positive`, every live factor is known to be positive.
    fn monomial(&mut self, expr: Expr, positive: bool) -> Option<Monomial> {
        let form = self.of(expr).filter(|form| !form.has_offset && form.monomials.len() == 1);
        let monomial = form.map(|form| form.monomials[0]);
        let monomial = monomial.filter(|monomial| !self.products.has_change(monomial.live));
        let monomial = monomial.unwrap_or_else(|| self.atom(expr));
        let is_positive = |&(factor, _): &(Factor, i32)| matches!(factor, Factor::Value(x) if self.intervals.of(x).low > 0.0);
        (!positive || self.products.powers(monomial.live).iter().all(is_positive))
            .then_some(monomial)
    }

    /// `expr` to the power of `halves / 2`.
    fn power(&mut self, expr: Expr, halves: i32) -> Option<Monomial> {
        let Monomial { number, fixed, live } = self.monomial(expr, halves % 2 != 0)?;
        let (number, fixed) = if halves % 2 == 0 {
            (libm::pow(number, f64::from(halves / 2)), self.products.raise(fixed, halves)?)
        } else {
            let root = super::power(number * self.products.expr(fixed), halves);
            self.products.factorise(root)
        };
        Some(Monomial { number, fixed, live: self.products.raise(live, halves)? })
    }

    fn logarithm(&mut self, expr: Expr) -> Option<Form> {
        let Monomial { number, fixed, live } = self.monomial(expr, true)?;
        let mut form =
            Form { monomials: Vec::new(), has_offset: number != 1.0 || fixed != Product::ONE };
        for (factor, halves) in self.products.powers(live).to_vec() {
            let Factor::Value(x) = factor else { return None };
            form.monomials.push(Monomial { number: f64::from(halves) / 2.0, ..self.atom(x.log()) });
        }
        Some(form)
    }
}

impl Form {
    fn scaled(mut self, number: f64) -> Self {
        self.monomials.iter_mut().for_each(|monomial| monomial.number *= number);
        self
    }
}

impl From<Monomial> for Form {
    fn from(monomial: Monomial) -> Self {
        Self { monomials: vec![monomial], has_offset: false }
    }
}

impl std::iter::Sum for Form {
    fn sum<I: Iterator<Item = Self>>(forms: I) -> Self {
        forms.fold(Self::default(), |mut sum, form| {
            sum.monomials.extend(form.monomials);
            sum.has_offset |= form.has_offset;
            sum
        })
    }
}
