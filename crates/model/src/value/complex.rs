//! Complex values, each of which is a pair of real ones.

use std::sync::Arc;

use mcmc_graph::Expr;

use super::Value;

impl Value {
    /// The value with these parts, which hold reals and have the same type and sizes.
    pub fn complex(real: Value, imaginary: Value) -> Value {
        let Value::Array(items) = &real else { return Value::Complex(Arc::new([real, imaginary])) };
        let pairs = items.iter().zip(imaginary.items());
        Value::array(pairs.map(|(real, imaginary)| Value::complex(real.clone(), imaginary.clone())))
    }

    /// The same value with reals for its complex numbers and its ints.
    pub fn real_part(&self) -> Value {
        match self {
            Value::Complex(parts) => parts[0].clone(),
            Value::Array(items) => Value::array(items.iter().map(Value::real_part)),
            Value::Int(x) => Value::Real(*x),
            _ => self.clone(),
        }
    }

    /// The other part, which is zero unless the value is complex.
    pub fn imaginary_part(&self) -> Value {
        match self {
            Value::Complex(parts) => parts[1].clone(),
            Value::Array(items) => Value::array(items.iter().map(Value::imaginary_part)),
            _ => self.map(&mut |_| Expr::ZERO),
        }
    }

    /// A complex value with the sizes of this real one, from the two parts of each element.
    pub fn filled_with_pairs(&self, pairs: &[[Expr; 2]]) -> Value {
        let [real, imaginary] = [0, 1].map(|part| {
            let mut pairs = pairs.iter();
            self.map(&mut |_| pairs.next().expect("there is a pair for each place")[part])
        });
        Value::complex(real, imaginary)
    }
}

/// The real and the imaginary part of each element.
pub(super) fn pairs([real, imaginary]: &[Value; 2]) -> impl Iterator<Item = [Expr; 2]> {
    real.elements().iter().zip(imaginary.elements()).map(|(&re, &im)| [re, im])
}
