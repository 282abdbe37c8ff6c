//! From the files that the user names, or their stored copies, to a compiled model.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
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
            let (name, value) = assignment.split_once('=').ok_or_else(|| {
                Failure::refused(format!("--set takes NAME=VALUE, but was given `{assignment}`"))
            })?;
            data.set(name.trim(), value)?;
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
        Ok(Data::list_from_json(&init.text, &init.name)?)
    }
}
