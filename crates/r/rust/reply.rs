//! Results, which any thread may make and R's own turns into its objects.

use mcmc_fit::ndarray::{ArrayView, Dimension};
use mcmc_fit::{Density, ErrorKind, Result};
use savvy::{
    IntoExtPtrSexp, NotAvailableValue, NullSexp, OwnedListSexp, OwnedRawSexp, OwnedRealSexp,
    OwnedStringSexp, Sexp,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Compiled;

pub enum Reply {
    /// Arrays of numbers or of strings become vectors, with `NA` for `null`, and others lists.
    Json(Value),
    /// The first index runs fastest. With fewer than two sizes it is a plain vector.
    Numbers {
        values: Vec<f64>,
        sizes: Vec<usize>,
    },
    Bytes(Vec<u8>),
    List(Vec<(String, Reply)>),
    Density(Box<Density>),
}

impl Reply {
    pub fn json(value: impl Serialize) -> Self {
        Self::Json(json!(value))
    }

    pub fn list<S: Into<String>>(members: impl IntoIterator<Item = (S, Reply)>) -> Self {
        Self::List(members.into_iter().map(|(name, member)| (name.into(), member)).collect())
    }

    /// It keeps infinities, which JSON would not.
    pub fn vector(values: impl IntoIterator<Item = f64>) -> Self {
        Self::Numbers { values: values.into_iter().collect(), sizes: Vec::new() }
    }

    /// An array whose indices are in the reverse order, so that its numbers keep theirs.
    pub fn reversed(array: ArrayView<f64, impl Dimension>) -> Self {
        let values = array.as_slice().map_or_else(|| array.iter().copied().collect(), Vec::from);
        Self::Numbers { values, sizes: array.shape().iter().rev().copied().collect() }
    }

    /// The member `result` or `error` of a list.
    pub fn outcome(result: Result<Self>) -> (&'static str, Self) {
        let error = match result {
            Ok(reply) => return ("result", reply),
            Err(error) => error,
        };
        let kind = match error.kind() {
            ErrorKind::Failed => "failed",
            ErrorKind::BadInput => "bad_input",
            ErrorKind::NotConverged => "not_converged",
            ErrorKind::Stopped => "stopped",
        };
        ("error", Self::Json(json!({"kind": kind, "message": error.explained()})))
    }

    /// The object is not protected, so it must be stored or returned before R allocates again.
    pub fn into_r(self) -> savvy::Result<Sexp> {
        match self {
            Self::Json(value) => json_to_r(value),
            Self::Numbers { values, sizes } => {
                let mut array = OwnedRealSexp::try_from_slice(values)?;
                if sizes.len() > 1 {
                    array.set_dim(&sizes)?;
                }
                array.into()
            }
            Self::Bytes(bytes) => OwnedRawSexp::try_from_slice(bytes)?.into(),
            Self::List(members) => {
                let is_named = members.iter().any(|(name, _)| !name.is_empty());
                let mut list = OwnedListSexp::new(members.len(), is_named)?;
                for (at, (name, member)) in members.into_iter().enumerate() {
                    list.set_value(at, member.into_r()?)?;
                    if is_named {
                        list.set_name(at, &name)?;
                    }
                }
                list.into()
            }
            Self::Density(density) => Ok(Compiled(*density).into_external_pointer()),
        }
    }
}

fn json_to_r(value: Value) -> savvy::Result<Sexp> {
    let are = |items: &[Value], is_of_kind: fn(&Value) -> bool| {
        !items.is_empty() && items.iter().all(|item| item.is_null() || is_of_kind(item))
    };
    let number = |item: &Value| item.as_f64().unwrap_or(f64::na());
    match value {
        Value::Null => Ok(NullSexp.into()),
        Value::Bool(flag) => flag.try_into(),
        Value::Number(_) => number(&value).try_into(),
        Value::String(_) => json_to_r(json!([value])),
        Value::Array(items) if are(&items, Value::is_number) => {
            Reply::vector(items.iter().map(number)).into_r()
        }
        Value::Array(items) if are(&items, Value::is_string) => {
            let mut texts = OwnedStringSexp::new(items.len())?;
            for (at, item) in items.iter().enumerate() {
                match item.as_str() {
                    // R's strings cannot hold this character.
                    Some(text) => texts.set_elt(at, &text.replace('\0', "\\0")),
                    None => texts.set_na(at),
                }?;
            }
            texts.into()
        }
        Value::Array(items) => {
            Reply::list(items.into_iter().map(|item| ("", Reply::Json(item)))).into_r()
        }
        Value::Object(members) => {
            Reply::list(members.into_iter().map(|(name, item)| (name, Reply::Json(item)))).into_r()
        }
    }
}
