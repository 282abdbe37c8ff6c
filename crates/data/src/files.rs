//! Chooses the reader for a file.

use std::path::Path;

use crate::table::{self, Table};
use crate::variables::Variable;
use crate::{Data, DataError, dump, json, rectangular, text};

const MAX_FILE_BYTES: usize = 2 << 30;

pub(crate) enum Format {
    Json,
    Dump,
    Rectangular,
    Table,
}

impl Format {
    /// The extension gives the format, or else the start of the text does.
    pub fn of(text: &str, origin: &str) -> Self {
        let extension = origin.rsplit_once('.').map_or("", |(_, extension)| extension);
        let extension = extension.to_ascii_lowercase();
        match extension.as_str() {
            "csv" => Self::Table,
            _ if extension != "tsv" && text.trim_start().starts_with(['{', '[']) => Self::Json,
            _ if rectangular::has_header(text) => Self::Rectangular,
            "tsv" => Self::Table,
            _ if dump::is_dump(text) => Self::Dump,
            "json" => Self::Json,
            "r" | "rdump" => Self::Dump,
            _ => Self::Table,
        }
    }
}

impl Data {
    /// Reads a data file: Stan's JSON, an R dump, WinBUGS's formats, or a table such as CSV.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, DataError> {
        Self::parse(&Self::read_text(&path)?, &path.as_ref().display().to_string())
    }

    /// The text of a data file, for a caller that keeps it as well as passing it to
    /// [`Data::parse`]. The file may be UTF-8 or UTF-16, and its labels in any encoding.
    pub fn read_text(path: impl AsRef<Path>) -> Result<String, DataError> {
        text::read(path.as_ref(), MAX_FILE_BYTES)
            .map_err(|cause| DataError::Read { origin: path.as_ref().display().to_string(), cause })
    }

    /// Reads the text of a data file whose name is `origin`. The extension gives the format, or
    /// else the start of the text does.
    pub fn parse(text: &str, origin: &str) -> Result<Self, DataError> {
        let text = text::checked(text, origin)?;
        match Format::of(text, origin) {
            Format::Json => json::file(text, origin),
            Format::Dump => dump::read(text, origin),
            Format::Rectangular => rectangular::read(text, origin),
            Format::Table => Table::parse(text, origin, table::Options::default())?.into_data(),
        }
    }

    /// Reads Stan's JSON format, or a data frame in JSON. Messages name `origin` as the file.
    pub fn from_json(text: &str, origin: &str) -> Result<Self, DataError> {
        json::file(text, origin)
    }

    /// Sets one variable from the JSON text of its value, replacing any earlier value.
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), DataError> {
        let origin = format!("the value set for `{name}`");
        let content = json::value(value, &origin)?;
        self.variables.insert(name.to_owned(), Variable::new(&origin.into(), content));
        Ok(())
    }
}
