//! The arguments that name a model and its data.

use std::path::PathBuf;

use clap::Args;
use mcmc_fit::Request;

#[derive(Args)]
pub struct ModelFiles {
    /// A model in Stan or BUGS
    pub model: PathBuf,

    /// Data as JSON, CSV or R dump; repeatable
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,

    /// One value of the data, such as N=10 or y=[1,2], in place of any in a file; repeatable
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,

    /// A folder in which `#include` looks before the model's own; repeatable
    #[arg(long, value_name = "DIR")]
    include_path: Vec<PathBuf>,
}

impl ModelFiles {
    pub fn request(&self) -> Request<'static> {
        let request = self.data.iter().fold(Request::file(&self.model), Request::data_file);
        let request = self.include_path.iter().fold(request, Request::include_path);
        self.set.iter().fold(request, Request::assign)
    }
}
