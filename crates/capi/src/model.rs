//! A Stan model with its data, from files or from memory.

use std::ffi::c_char;
use std::mem::offset_of;
use std::ptr::null;

use mcmc_fit::{Error, Request, Result};

use crate::Values;
use crate::boundary::{Versioned, items, null_error, text};

/// A Stan model with its data. Begin with zeros, and set `path` or `text`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Model {
    /// `sizeof(mcmc_model)`.
    pub size: usize,
    /// The model's file.
    pub path: *const c_char,
    /// The model itself, which then includes no files.
    pub text: *const c_char,
    /// A file of data as the command takes it, or null.
    pub data_path: *const c_char,
    /// Data from memory, besides those of the file, or null.
    pub data: *const Values,
    /// `start_count` sets of constrained values of parameters, which the chains cycle through.
    pub starts: *const *const Values,
    /// 0 for random starting points.
    pub start_count: i64,
}

impl Versioned for Model {
    const NAME: &'static str = "mcmc_model";
    const FIRST_SIZE: usize = offset_of!(Self, start_count) + size_of::<i64>();
}

impl Default for Model {
    fn default() -> Self {
        Self {
            size: size_of::<Self>(),
            path: null(),
            text: null(),
            data_path: null(),
            data: null(),
            starts: null(),
            start_count: 0,
        }
    }
}

impl Model {
    /// # Safety
    /// The pointers are as their fields are documented.
    pub(crate) unsafe fn request(&self) -> Result<Request<'static>> {
        // SAFETY: the caller's promise.
        unsafe {
            let mut request = match (text(self.path, "path")?, text(self.text, "text")?) {
                (Some(path), None) => Request::file(path),
                (None, Some(text)) => Request::text(text),
                _ => return Err(Error::bad_input("set either the model's path or its text")),
            };
            if let Some(path) = text(self.data_path, "data_path")? {
                request = request.data_file(path);
            }
            if let Some(Values(data)) = self.data.as_ref() {
                request = request.data(data.clone());
            }
            let starts = items(self.starts, self.start_count, "start_count")?.iter();
            let starts: Option<Vec<_>> = starts.map(|set| Some(set.as_ref()?.0.clone())).collect();
            Ok(request.starts(starts.ok_or_else(|| null_error("one of the starts"))?))
        }
    }
}
