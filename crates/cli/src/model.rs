//! From the files that the user names, or their stored copies, to a compiled model.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use mcmc_data::hints::{listed, near_names};
use mcmc_stan::{Data, Model, Program};
use mcmc_store::{Input, InputKind};

use crate::failure::{Failure, Result};
use crate::log;

#[derive(Args)]
pub struct ModelFiles {
    /// A model in the Stan language
    pub model: PathBuf,

    /// Data as JSON, CSV or R dump; repeatable
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,

    /// One value of the data, such as N=10 or y=[1,2], in place of any in a file; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

/// A checked program, and the text of every file that a run depends on.
pub struct Sources {
    pub program: Program,
    pub inputs: Arc<[Input]>,
}

impl ModelFiles {
    pub fn read(&self, init: Option<&Path>) -> Result<Sources> {
        let program = Program::read(&self.model).map_err(Failure::located)?;
        program.notes().iter().for_each(|note| log::note(note));
        check_names(&self.set, &program)?;
        let mut inputs =
            vec![Input::new(InputKind::Model, self.model.to_string_lossy(), program.text())];
        for (name, text) in program.included_files() {
            inputs.push(Input::new(InputKind::Include, name, text));
        }
        let data = self.data.iter().map(|path| (InputKind::Data, path.as_path()));
        for (kind, path) in data.chain(init.map(|path| (InputKind::Init, path))) {
            inputs.push(Input::new(kind, path.to_string_lossy(), Data::read_text(path)?));
        }
        Ok(Sources { program, inputs: inputs.into() })
    }
}

fn split(assignment: &str) -> Result<(&str, &str)> {
    let (name, value) = assignment.split_once('=').ok_or_else(|| {
        Failure::refused(format!("--set takes NAME=VALUE, but was given `{assignment}`"))
    })?;
    Ok((name.trim(), value.trim()))
}

/// Refuses a `--set` that would have no effect.
fn check_names(set: &[String], program: &Program) -> Result {
    let mut values = HashMap::new();
    for assignment in set {
        let (name, value) = split(assignment)?;
        if values.insert(name, value).is_some_and(|earlier| earlier != value) {
            return Err(Failure::refused(format!("--set gives `{name}` two values")));
        }
        if program.data_names().all(|declared| declared != name) {
            let help = match near_names(name, program.data_names()).first() {
                Some(near) => format!("did you mean `{near}`?"),
                None if program.data_names().next().is_none() => "the model has no data".into(),
                None => format!("it declares {}", listed(program.data_names())),
            };
            let message = format!("--set names `{name}`, which the `data` block does not declare");
            return Err(Failure::refused(message).with_help(help));
        }
    }
    Ok(())
}

impl Sources {
    pub fn from_stored(inputs: Arc<[Input]>) -> Result<Self> {
        let model = inputs.iter().find(|input| input.kind == InputKind::Model);
        let model = model.ok_or_else(|| Failure::refused("the run has no stored model"))?;
        let include = |name: &str| {
            let found =
                inputs.iter().find(|input| input.kind == InputKind::Include && input.name == name);
            found.map(|input| input.text.clone()).ok_or(io::Error::from(io::ErrorKind::NotFound))
        };
        let program =
            Program::parse_with(&model.text, &model.name, include).map_err(Failure::located)?;
        Ok(Self { program, inputs })
    }

    fn of_kind(&self, kind: InputKind) -> impl Iterator<Item = &Input> {
        self.inputs.iter().filter(move |input| input.kind == kind)
    }

    /// The data of all files, and then the values of `--set`.
    pub fn data(&self, set: &[String]) -> Result<Data> {
        let mut data = Data::new();
        for input in self.of_kind(InputKind::Data) {
            data.merge(Data::parse(&input.text, &input.name)?);
        }
        for assignment in set {
            let (name, value) = split(assignment)?;
            data.set(name, value)?;
        }
        Ok(data)
    }

    /// The seed serves random numbers in transformed data.
    pub fn compile(&self, set: &[String], seed: u64) -> Result<Model> {
        let model =
            Model::compile(&self.program, &self.data(set)?, seed).map_err(Failure::located)?;
        model.slow_path_notes().for_each(|note| log::note(&note));
        Ok(model)
    }

    /// The starting values that chains cycle through; none without `--init`.
    pub fn starting_values(&self) -> Result<Vec<Data>> {
        let Some(init) = self.of_kind(InputKind::Init).next() else { return Ok(Vec::new()) };
        Ok(Data::parse_starts(&init.text, &init.name)?)
    }
}
