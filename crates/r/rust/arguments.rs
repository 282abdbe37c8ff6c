//! The lists that `R/sample.R` and `R/data.R` make, as requests, options and values.

use mcmc_fit::{Error, Existing, Fit, Length, Request, Result, Storage, Values};
use savvy::{
    ListSexp, NotAvailableValue, NumericSexp, RawSexp, RealSexp, Sexp, StringSexp, TypedSexp,
};
use serde_json::{Map, Value};

/// A named list, in which `NULL` stands for an absent member. It must not outlive R's call.
pub struct Arguments(ListSexp);

impl Arguments {
    pub fn new(list: ListSexp) -> Self {
        Self(list)
    }

    fn get<T: TryFrom<Sexp, Error = savvy::Error>>(&self, name: &str) -> Result<Option<T>> {
        let member = self.0.get(name).filter(|member| !member.is_null());
        member.map(|member| typed(name, member)).transpose()
    }

    fn list(&self, name: &str) -> Result<Option<Self>> {
        Ok(self.get(name)?.map(Self))
    }

    fn members(&self, name: &str) -> Result<Vec<(&'static str, Sexp)>> {
        Ok(self.get::<ListSexp>(name)?.iter().flat_map(ListSexp::iter).collect())
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        Ok(self.get::<&str>(name)?.map(String::from))
    }

    pub fn texts(&self, name: &str) -> Result<Option<Vec<String>>> {
        Ok(self.get::<StringSexp>(name)?.map(|all| all.iter().map(String::from).collect()))
    }

    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        Ok(self.get::<NumericSexp>(name)?.and_then(|all| all.iter_f64().next()))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    /// The member `options`, with values as the engine's setters take them.
    pub fn options(&self) -> Result<Map<String, Value>> {
        let members = self.members("options")?.into_iter();
        members.map(|(name, value)| Ok((name.into(), option(name, value)?))).collect()
    }

    /// The member `fit`.
    pub fn fit(&self) -> Result<Fit> {
        Fit::unpack(needed("fit", self.get::<RawSexp>("fit")?)?.as_slice())
    }

    /// The member `request`. One that names no model is for that of the `fit`.
    pub fn request(&self) -> Result<Request<'static>> {
        let given = needed("request", self.list("request")?)?;
        let mut request = match (given.text("file")?, given.text("text")?, given.text("run")?) {
            (Some(file), ..) => Request::file(file),
            (_, Some(text), _) => Request::text(text),
            (.., Some(run)) => Request::resume(run, Length::default()),
            _ => self.fit()?.draws()?.request()?,
        };
        let folders = given.texts("include_paths")?.into_iter().flatten();
        request = folders.fold(request, Request::include_path);
        for (_, source) in given.members("data")? {
            request = match source.is_string() {
                true => request.data_file(typed::<&str>("data", source)?),
                false => request.data(Self(typed("data", source)?).values()?),
            };
        }
        let sets = given.members("starts")?.into_iter();
        let sets = sets.map(|(_, set)| Self(typed("init", set)?).values());
        request = request.starts(sets.collect::<Result<Vec<_>>>()?);
        request.store(given.storage()?).set_json(&Value::Object(given.options()?).to_string())
    }

    fn storage(&self) -> Result<Storage> {
        let existing = match self.text("existing")?.as_deref() {
            Some("overwrite") => Existing::Overwrite,
            Some("resume") => Existing::Resume,
            _ => Existing::Refuse,
        };
        let output = self.text("output")?;
        Ok(output.map_or(Storage::Memory, |folder| Storage::Directory(folder.into(), existing)))
    }

    fn values(&self) -> Result<Values> {
        let mut values = Values::new();
        for (name, entry) in self.members("entries")? {
            values = Self(typed(name, entry)?).add_to(values, name)?;
        }
        Ok(match self.texts("row_names")? {
            Some(names) => values.row_names(names),
            None if self.flag("is_table")? => values.as_table(),
            None => values,
        })
    }

    fn add_to(&self, values: Values, name: &str) -> Result<Values> {
        let numbers = |member| needed(member, self.get::<RealSexp>(member)?);
        if let Some(labels) = self.get::<StringSexp>("labels")? {
            let labels = labels.iter().map(|label| (!label.is_na()).then_some(label));
            return Ok(values.optional_labels(name, labels));
        }
        if let Some(levels) = self.texts("levels")? {
            let codes = numbers("codes")?;
            let places = codes.iter().map(|&code| (code >= 1.0).then(|| code as usize - 1));
            return Ok(values.factor(name, levels, places));
        }
        let shape = Vec::from_iter(numbers("shape")?.iter().map(|&size| size as usize));
        let add = if self.flag("has_gaps")? { Values::array_with_gaps } else { Values::array };
        Ok(add(values, name, &shape, numbers("values")?.as_slice()))
    }
}

pub fn needed<T>(name: &str, member: Option<T>) -> Result<T> {
    member.ok_or_else(|| Error::bad_input(format!("`{name}` is missing")))
}

fn typed<T: TryFrom<Sexp, Error = savvy::Error>>(name: &str, value: Sexp) -> Result<T> {
    T::try_from(value).map_err(|error| Error::bad_input(error.with_arg_name(name)))
}

/// One value stands for itself, and any other number of them for an array.
fn option(name: &str, value: Sexp) -> Result<Value> {
    // R's whole numbers are mostly doubles, and JSON would give them a decimal point.
    let number = |x: &f64| match *x as i64 {
        whole if whole as f64 == *x => whole.into(),
        _ if x.is_finite() => Value::from(*x),
        _ => x.to_string().into(),
    };
    let mut items: Vec<Value> = match value.into_typed() {
        TypedSexp::Real(all) => all.iter().map(number).collect(),
        TypedSexp::Integer(all) => all.iter().map(|&x| x.into()).collect(),
        TypedSexp::Logical(all) => all.iter().map(Value::from).collect(),
        TypedSexp::String(all) => all.iter().map(Value::from).collect(),
        _ => {
            return Err(Error::bad_input(format!("`{name}` must be a number, a string or a flag")));
        }
    };
    Ok(if items.len() == 1 { items.remove(0) } else { items.into() })
}
