//! A fit as bytes, for another process or a later session.

use std::io::Write;
use std::path::PathBuf;

use mcmc_store::{FORMAT_VERSION, Input, Manifest, Status};
use ndarray::Array3;
use serde::{Deserialize, Serialize};

use crate::content::{Content, Held};
use crate::{Error, Fit, Result};

/// The first line, as JSON. The numbers of warm-up and then of the draws follow it.
#[derive(Serialize, Deserialize)]
enum Header {
    Paths { paths: Vec<PathBuf>, status: Option<Status>, ids: Option<Vec<Option<String>>> },
    Memory { manifest: Box<Manifest>, inputs: Vec<Input>, shapes: [[usize; 3]; 2] },
}

/// The numbers that are written at once.
const BLOCK: usize = 1 << 13;

impl Fit {
    /// Writes its draws, model and data. Of a fit on disk, it writes only where that is.
    pub fn pack(&self, out: &mut impl Write) -> Result {
        let (header, phases) = match &self.content {
            Content::Paths(paths) => {
                let paths: std::io::Result<_> = paths.iter().map(std::path::absolute).collect();
                let (paths, ids) = (paths.map_err(Error::failed)?, self.ids.get().cloned());
                (Header::Paths { paths, status: self.status(), ids }, Vec::new())
            }
            Content::Memory(held) => {
                let (manifest, phases) =
                    (held.manifest.clone().into(), [&held.warmup, &held.values]);
                let inputs = held.inputs.iter().cloned().map(Input::into_file).collect();
                let shapes = phases.map(|phase| phase.dim().into());
                (Header::Memory { manifest, inputs, shapes }, phases.into())
            }
            Content::Discarded => return Err(Error::bad_input("the draws were not kept")),
        };
        let mut line = serde_json::to_vec(&header).map_err(Error::failed)?;
        line.push(b'\n');
        out.write_all(&line).map_err(Error::failed)?;
        for phase in phases {
            for block in phase.as_slice().expect("it has the standard layout").chunks(BLOCK) {
                let bytes = Vec::from_iter(block.iter().map(|number| number.to_le_bytes()));
                out.write_all(bytes.as_flattened()).map_err(Error::failed)?;
            }
        }
        Ok(())
    }

    /// The fit that was [packed](Self::pack) into these bytes.
    pub fn unpack(bytes: &[u8]) -> Result<Self> {
        let damaged = || Error::bad_input("the saved fit is damaged, or is from a later version");
        let end = bytes.iter().position(|&byte| byte == b'\n').ok_or_else(damaged)?;
        let (manifest, inputs, shapes) = match serde_json::from_slice(&bytes[..end]) {
            Ok(Header::Paths { paths, status, ids }) => {
                let mut fit = Self::of(Content::Paths(paths), status);
                fit.ids = ids.map(Into::into).unwrap_or_default();
                return Ok(fit);
            }
            Ok(Header::Memory { manifest, inputs, shapes }) => (*manifest, inputs, shapes),
            Err(_) => return Err(damaged()),
        };
        let mut numbers = bytes[end + 1..].as_chunks().0;
        let phases = shapes.map(|shape| {
            let own = numbers.split_off(..shape.into_iter().try_fold(1, usize::checked_mul)?)?;
            Array3::from_shape_vec(shape, own.iter().copied().map(f64::from_le_bytes).collect())
                .ok()
        });
        let [Some(warmup), Some(values)] = phases else { return Err(damaged()) };
        let (status, columns) = (manifest.status, manifest.columns().len());
        if manifest.format_version > FORMAT_VERSION || shapes.iter().any(|of| of[0] != columns) {
            return Err(damaged());
        }
        let held = Held::new(manifest, inputs.into(), [warmup, values]);
        Ok(Self::of(Content::Memory(held.into()), Some(status)))
    }
}
