//! From what a request names, or a run's stored copies, to a checked program and its data.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use mcmc_compile::language::Checked;
use mcmc_compile::source::MAX_SOURCE_BYTES;
use mcmc_compile::{Aim, Instance, SourceError};
use mcmc_core::target::LaneTarget;
use mcmc_data::hints::{listed, near_names};
use mcmc_data::{Data, text};
use mcmc_stan::Program;
use mcmc_store::{Input, InputKind};
use serde::de::DeserializeOwned;

use crate::request::{Given, Origin, Starts};
use crate::{Error, Init, Options, Request, Result, Values};

/// What messages and run directories call the inputs that come from memory.
const STAN_MODEL: &str = "model.stan";
const BUGS_MODEL: &str = "model.bug";
const DATA: &str = "data";
const STARTS: &str = "starts.json";

/// What is to be sampled. Each language is a case here.
#[derive(Clone)]
pub enum Subject<'a> {
    Stan(Box<Program>),
    Bugs(mcmc_bugs::Program),
    Target(&'a dyn LaneTarget),
}

impl Subject<'_> {
    pub fn is_bugs(&self) -> bool {
        matches!(self, Subject::Bugs(_))
    }

    /// The program, unless the caller computes the density.
    pub fn program(&self) -> Option<&dyn Checked> {
        match self {
            Subject::Stan(program) => Some(&**program),
            Subject::Bugs(program) => Some(program),
            Subject::Target(_) => None,
        }
    }

    /// The model with this `text`, which `as_stan` checks unless it is written in BUGS.
    fn parse(
        text: &str,
        name: &str,
        as_stan: impl FnOnce() -> std::result::Result<Program, SourceError>,
    ) -> Result<Self> {
        let subject = match mcmc_bugs::Program::recognises(text, name) {
            true => mcmc_bugs::Program::parse(text, name).map(Subject::Bugs),
            false => as_stan().map(|program| Subject::Stan(program.into())),
        };
        subject.map_err(Error::located)
    }

    /// The names that the data may hold.
    fn data_names(&self) -> Vec<&str> {
        match self {
            Subject::Stan(program) => program.data_names().collect(),
            Subject::Bugs(program) => program.names().collect(),
            Subject::Target(_) => Vec::new(),
        }
    }
}

/// A checked model, and the text of every file that a run depends on.
pub struct Sources<'a> {
    pub subject: Subject<'a>,
    pub inputs: Arc<[Input]>,
    pub aim: Aim,
}

/// Passes on a remark on a place in a model.
pub fn note(note: &SourceError) {
    tracing::info!(target: "model", note = note as &dyn std::error::Error);
}

impl<'a> Request<'a> {
    /// Moves the data and the starting values out of the request, so that they are held once.
    pub(crate) fn read(&mut self) -> Result<Sources<'a>> {
        self.read_whole()?.narrowed(&self.options)
    }

    /// The same request with its model read and checked now, so that its clones need not be.
    pub fn parsed(self) -> Result<Self> {
        if let Origin::Target(_) | Origin::Parsed(_) = self.model {
            return Ok(self);
        }
        Ok(Self { model: Origin::Parsed(self.read_model()?.into()), ..self })
    }

    /// The checked model, and its file. Its notes are told when it is parsed.
    fn read_model(&self) -> Result<(Subject<'a>, Input)> {
        let folders = &self.include_paths;
        if let Some(path) = folders.iter().find(|path| !path.is_dir()) {
            let message = format!("the include path {} is not a folder", path.display());
            return Err(Error::bad_input(message));
        }
        let (subject, model) = match &self.model {
            Origin::File(path) => {
                let name = path.to_string_lossy();
                let unreadable = |error| Error::located(SourceError::unreadable(&name, &error));
                let text = text::read(path, MAX_SOURCE_BYTES).map_err(unreadable)?;
                let subject =
                    Subject::parse(&text, &name, || Program::parse_at(&text, path, folders))?;
                (subject, Input::new(InputKind::Model, name, text))
            }
            Origin::Text(text) => {
                let is_bugs = mcmc_bugs::Program::recognises(text, "");
                let name = if is_bugs { BUGS_MODEL } else { STAN_MODEL };
                let subject =
                    Subject::parse(text, name, || Program::parse_including(text, name, folders))?;
                (subject, Input::new(InputKind::Model, name, &**text))
            }
            Origin::Stored(inputs) => (stored_subject(inputs)?, stored_model(inputs)?.clone()),
            Origin::Parsed(parsed) => return Ok((**parsed).clone()),
            Origin::Target(_) => return Err(Error::bad_input("a target has no text")),
            Origin::Run(..) => return Err(Error::bad_input("a stored run can only be resumed")),
        };
        if let Subject::Stan(program) = &subject {
            program.notes().iter().for_each(note);
        }
        Ok((subject, model))
    }

    fn read_whole(&mut self) -> Result<Sources<'a>> {
        if let Origin::Target(target) = self.model {
            return self.read_for(target);
        }
        let (subject, model) = self.read_model()?;
        let mut inputs = vec![model];
        if let Subject::Stan(program) = &subject {
            inputs[0] = Input::new(InputKind::Model, &*inputs[0].name, program.text());
            for (name, text) in program.included_files() {
                inputs.push(Input::new(InputKind::Include, name, text));
            }
        }
        check_names(&self.assignments, &subject)?;
        if let Some(Starts::Points(_)) = self.starts {
            return Err(Error::bad_input("a model starts from named values, not from points"));
        }
        // The names of a table's rows are known by that of its file, so those must differ.
        let numbered = (2..).map(|number| format!("{DATA}-{number}"));
        let mut stems = [DATA.to_owned()].into_iter().chain(numbered);
        for given in self.data.drain(..) {
            inputs.push(match given {
                Given::File(path) => read_file(InputKind::Data, &path)?,
                Given::Text { name, text } => Input::new(InputKind::Data, name, text),
                Given::Values(values) => {
                    Input::in_memory(&stems.next().expect("they never end"), checked(values)?)
                }
            });
        }
        inputs.extend(self.read_starts()?);
        Ok(Sources::new(subject, inputs.into()))
    }

    fn read_for(&mut self, target: &'a dyn LaneTarget) -> Result<Sources<'a>> {
        if !self.data.is_empty() || !self.assignments.is_empty() {
            return Err(Error::bad_input("a target holds its own data, and takes no other"));
        }
        if let Some(Starts::Values(_)) = self.starts {
            return Err(Error::bad_input("a target starts from points, not from named values"));
        }
        let inputs = self.read_starts()?.into();
        Ok(Sources::new(Subject::Target(target), inputs))
    }

    fn read_starts(&mut self) -> Result<Vec<Input>> {
        let text = match (self.starts.take(), &self.options.init) {
            (None, Some(Init::File(path))) => return read_start_files(path),
            (None, _) => return Ok(Vec::new()),
            (Some(_), Some(Init::File(_))) => {
                let message = "there are starting values both from memory and from `init`";
                return Err(Error::bad_input(message).naming(["init"]));
            }
            (Some(Starts::Values(sets)), _) => {
                let sets = sets.into_iter().map(|values| Ok(checked(values)?.json()));
                let sets = sets.collect::<Result<Vec<_>>>()?;
                format!("[{}]", sets.join(",\n"))
            }
            (Some(Starts::Points(points)), _) => {
                if !points.iter().flatten().all(|value| value.is_finite()) {
                    return Err(Error::bad_input("a starting point is not finite"));
                }
                serde_json::json!(points).to_string()
            }
        };
        Ok(vec![Input::new(InputKind::Init, STARTS, text)])
    }
}

fn checked(values: Values) -> Result<Values> {
    values.check().map_err(Error::bad_input)?;
    Ok(values)
}

/// The data among the `inputs`, and then the values that were `set`.
pub fn data_of(inputs: &[Input], set: &[String]) -> Result<Data> {
    let mut data = Data::new();
    for input in inputs.iter().filter(|input| input.kind == InputKind::Data) {
        data.merge(match &input.values {
            Some(values) => values.to_data(&input.name),
            None => Data::parse(&input.text, &input.name)?,
        });
    }
    for assignment in set {
        let (name, value) = split(assignment)?;
        data.set(name, value)?;
    }
    Ok(data)
}

fn read_file(kind: InputKind, path: &Path) -> Result<Input> {
    Ok(Input::new(kind, path.to_string_lossy(), Data::read_text(path)?))
}

/// One file, or else several with commas between them.
fn read_start_files(path: &Path) -> Result<Vec<Input>> {
    let paths = match path.to_str() {
        Some(list) if !path.exists() => list.split(',').map(Path::new).collect(),
        _ => vec![path],
    };
    paths.into_iter().map(|path| read_file(InputKind::Init, path)).collect()
}

pub fn parse_points<T: DeserializeOwned>(text: &str, name: &str) -> Result<Vec<Vec<T>>> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Error::bad_input(format!(
            "{name} is not an array of points, such as [[0, 1], [2, 3]]: {error}"
        ))
    })
}

fn refusal(message: String) -> Error {
    Error::bad_input(message).naming(["set"])
}

fn split(assignment: &str) -> Result<(&str, &str)> {
    let (name, value) = assignment
        .split_once('=')
        .ok_or_else(|| refusal(format!("`set` takes NAME=VALUE, but was given `{assignment}`")))?;
    Ok((name.trim(), value.trim()))
}

/// Refuses an assignment that would have no effect.
fn check_names(set: &[String], subject: &Subject) -> Result {
    let (mut values, known) = (HashMap::new(), subject.data_names());
    let names = || known.iter().copied();
    for assignment in set {
        let (name, value) = split(assignment)?;
        if values.insert(name, value).is_some_and(|earlier| earlier != value) {
            return Err(refusal(format!("`set` gives `{name}` two values")));
        }
        if names().all(|declared| declared != name) {
            let help = match near_names(name, names()).first() {
                Some(near) => format!("did you mean `{near}`?"),
                None if known.is_empty() => "the model has no data".into(),
                None => format!("it declares {}", listed(names())),
            };
            let lack = match subject {
                Subject::Stan(_) => "the `data` block does not declare",
                _ => "the model does not mention",
            };
            let message = format!("`set` names `{name}`, which {lack}");
            return Err(refusal(message).with_help(help));
        }
    }
    Ok(())
}

fn stored_model(inputs: &[Input]) -> Result<&Input> {
    let model = inputs.iter().find(|input| input.kind == InputKind::Model);
    model.ok_or_else(|| Error::bad_input("the run has no stored model"))
}

/// The model of which a run keeps a copy.
pub fn stored_subject<'a>(inputs: &[Input]) -> Result<Subject<'a>> {
    let Input { text, name, .. } = stored_model(inputs)?;
    let include = |name: &str| {
        let found =
            inputs.iter().find(|input| input.kind == InputKind::Include && input.name == name);
        found.map(|input| input.text.clone()).ok_or(io::Error::from(io::ErrorKind::NotFound))
    };
    Subject::parse(text, name, || Program::parse_with(text, name, include))
}

impl<'a> Sources<'a> {
    pub fn new(subject: Subject<'a>, inputs: Arc<[Input]>) -> Self {
        Self { subject, inputs, aim: Aim::default() }
    }

    /// A target is not stored, so it comes from the `request`.
    pub fn from_stored(inputs: Arc<[Input]>, request: &Request<'a>) -> Result<Self> {
        let subject = match request.model {
            Origin::Target(target) => Subject::Target(target),
            _ => stored_subject(&inputs)?,
        };
        Ok(Self::new(subject, inputs))
    }

    /// Leaves out the likelihood, and the variables that are not kept, if the `options` say so.
    pub fn narrowed(mut self, options: &Options) -> Result<Self> {
        if options.prior_only && self.subject.program().is_none() {
            let message = "`prior_only` needs a model, since a target is one undivided density";
            return Err(Error::bad_input(message).naming(["prior_only"]));
        }
        self.aim.is_prior_only = options.prior_only;
        if let Subject::Bugs(program) = &mut self.subject {
            program.keep(options.kept());
        }
        Ok(self)
    }

    pub fn of_kind(&self, kind: InputKind) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(move |input| input.kind == kind)
    }

    /// The data of all files, and then the values that were `set`.
    pub fn data(&self, set: &[String]) -> Result<Data> {
        data_of(&self.inputs, set)
    }

    /// The program with `data`. The seed serves what it draws from the data alone.
    pub fn instance(&self, data: &Data, seed: u64) -> Result<Instance> {
        let program = self.subject.program();
        let program =
            program.ok_or_else(|| Error::bad_input("this needs a model, not a target"))?;
        Instance::new(program, data, seed, self.aim).map_err(Error::located)
    }

    /// The program with its data, for a `job` that integer parameters would rule out.
    pub fn continuous(&self, set: &[String], seed: u64, job: &str) -> Result<Instance> {
        let instance = self.instance(&self.data(set)?, seed)?;
        if instance.has_integer_parameters() {
            let refusal = Error::bad_input(format!("a model with integer parameters cannot {job}"));
            return Err(refusal.with_help("sum the integers out, or sample the model"));
        }
        Ok(instance)
    }

    /// The files of starting values.
    pub fn starts(&self) -> Vec<&Input> {
        self.of_kind(InputKind::Init).collect()
    }
}
