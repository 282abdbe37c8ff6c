//! A new or a stored run, before it is carried out.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use mcmc_engine::Ranks;
use mcmc_store::{Manifest, RunDirectory, Settings, holds_run};

use crate::request::Origin;
use crate::sources::Sources;
use crate::{Error, Existing, Options, Request, Result, Storage};

/// What is to be run, and where it goes.
pub struct Job<'a> {
    pub place: Place,
    pub sources: Sources<'a>,
    pub options: Options,
}

/// Where a run is recorded. One in memory has a manifest too, so that both are judged alike.
pub enum Place {
    Memory(Box<Manifest>),
    Directory(Box<RunDirectory>),
}

impl Place {
    pub fn directory(&mut self) -> Option<&mut RunDirectory> {
        if let Self::Directory(directory) = self { Some(directory) } else { None }
    }

    pub fn manifest(&mut self) -> &mut Manifest {
        match self {
            Self::Memory(manifest) => manifest,
            Self::Directory(directory) => directory.manifest_mut(),
        }
    }
}

impl<'a> Job<'a> {
    /// Sets `made` to the folder that it makes when the request names none.
    pub fn new(request: &mut Request<'a>, made: &mut Option<PathBuf>) -> Result<Self> {
        if let Origin::Run(folder, length) = &request.model {
            check_unchanged(request)?;
            let mut run = RunDirectory::open(folder)?;
            run.set_length(&length.applied_to(&run.manifest().settings)?)?;
            return Self::from_stored(run, request);
        }
        let (settings, sources) =
            (request.options.to_settings(&request.assignments)?, request.read()?);
        let options = request.options.clone();
        let seed = options.seed.unwrap_or_else(random_seed);
        let (folder, existing) = match &request.storage {
            Storage::Directory(folder, existing) => (folder, *existing),
            Storage::NewDirectory => (&*made.insert(new_folder(&request.model)?), Existing::Refuse),
            storage => {
                if storage.checkpoint_file().is_some() && options.seed.is_none() {
                    let message = "a run with a checkpoint file needs a `seed`, to go on from it";
                    return Err(Error::bad_input(message).naming(["seed"]));
                }
                let place = Place::Memory(Manifest::new(seed, settings).into());
                return Ok(Self { place, sources, options });
            }
        };
        let directory = if existing == Existing::Resume && holds_run(folder) {
            let mut run = RunDirectory::open(folder)?;
            run.check_same(
                options.seed.unwrap_or(run.manifest().seed),
                &settings,
                &sources.inputs,
            )?;
            run.set_length(&settings)?;
            let stored = &mut run.manifest_mut().settings;
            if stored.chains == Settings::AUTO_CHAINS {
                stored.chains = settings.chains;
            }
            run
        } else {
            let overwrite = existing == Existing::Overwrite;
            RunDirectory::create(folder, seed, settings, sources.inputs.clone(), overwrite)?
        };
        Ok(Self { place: Place::Directory(directory.into()), sources, options })
    }

    /// Gives every rank the job that only the first has read.
    pub fn share(job: Option<Self>, request: &Request<'a>, ranks: &dyn Ranks) -> Result<Self> {
        match job {
            Some(Self { place: Place::Directory(directory), sources, options }) => {
                let place = Place::Directory(RunDirectory::share(Some(*directory), ranks)?.into());
                Ok(Self { place, sources, options })
            }
            Some(job) => Ok(job),
            None => Self::from_stored(RunDirectory::share(None, ranks)?, request),
        }
    }

    fn from_stored(directory: RunDirectory, request: &Request<'a>) -> Result<Self> {
        let sources = Sources::from_stored(directory.inputs().clone(), request)?;
        let options = Options::from_settings(&directory.manifest().settings)?;
        let sources = sources.narrowed(&options)?;
        Ok(Self { place: Place::Directory(directory.into()), sources, options })
    }
}

impl Storage {
    pub(crate) fn checkpoint_file(&self) -> Option<&Path> {
        match self {
            Self::Checkpointed(file) | Self::Nowhere { checkpoint: Some(file) } => Some(file),
            _ => None,
        }
    }
}

/// What a stored run has of its own would otherwise be dropped in silence.
fn check_unchanged(request: &Request<'_>) -> Result {
    let Request { data, assignments, starts, options, storage, .. } = request;
    let has_inputs = !data.is_empty() || !assignments.is_empty() || starts.is_some();
    if has_inputs || *options != Options::default() || *storage != Storage::default() {
        let message = "a run is resumed in its own directory, with its own data and options";
        return Err(Error::bad_input(message));
    }
    Ok(())
}

/// Short enough to type, and for Stan's tools to read.
pub fn random_seed() -> u64 {
    rand::random_range(0..1 << 31)
}

/// Makes the first of `MODEL-run-1`, `MODEL-run-2`, … that does not exist.
pub fn new_folder(model: &Origin<'_>) -> Result<PathBuf> {
    let stem = match model {
        Origin::File(path) => path.file_stem().unwrap_or_default().to_string_lossy(),
        Origin::Parsed(parsed) => {
            Path::new(&parsed.1.name).file_stem().unwrap_or_default().to_string_lossy()
        }
        _ => "model".into(),
    };
    let mut number = 1;
    loop {
        let folder = PathBuf::from(format!("{stem}-run-{number}"));
        match std::fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(Error::writing(&folder)(error)),
        }
    }
}
