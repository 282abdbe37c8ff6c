//! Turns rows into one Parquet file.
//!
//! Draws hardly compress, so columns are plain: no dictionary, statistics or compression. Each
//! column of a row group is a single page, which lets the reader seek straight to any value.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{Encoding, EncodingMask, LogicalType, Repetition, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::batch::Batch;
use super::{CREATOR, UNDEFINED_INTEGER};
use crate::disk::{self, Draft, Durability};
use crate::layout::{Column, Layout};
use crate::{Error, Result};

const WRITE_BUFFER_BYTES: usize = 128 << 10;

/// A part that is being written under a temporary name.
pub(super) struct Encoder {
    output: TrackedWrite<BufWriter<Draft>>,
    schema: Arc<SchemaDescriptor>,
    groups: Vec<RowGroupMetaData>,
    draft: PathBuf,
}

impl Encoder {
    pub fn create(draft: PathBuf, layout: &Layout) -> Result<Self> {
        let schema = Arc::new(SchemaDescriptor::new(schema(layout).map_err(failure(&draft))?));
        let file = BufWriter::with_capacity(WRITE_BUFFER_BYTES, Draft::create(&draft)?);
        let mut output = TrackedWrite::new(file);
        output.write_all(b"PAR1").map_err(Error::writing(&draft))?;
        Ok(Self { output, schema, groups: Vec::new(), draft })
    }

    pub fn bytes_written(&self) -> usize {
        self.output.bytes_written()
    }

    pub fn write_group(&mut self, layout: &Layout, batch: &Batch) -> Result<()> {
        let start = self.bytes_written();
        let mut chunks = Vec::with_capacity(layout.columns.len());
        for (index, column) in layout.columns.iter().enumerate() {
            let values = batch.rows() * column.places.len();
            let chunk = self.write_page(index, page(column, batch)?, values);
            chunks.push(chunk.map_err(failure(&self.draft))?);
        }
        let group = RowGroupMetaData::builder(Arc::clone(&self.schema))
            .set_num_rows(batch.rows() as i64)
            .set_total_byte_size((self.bytes_written() - start) as i64)
            .set_column_metadata(chunks)
            .build();
        self.groups.push(group.map_err(failure(&self.draft))?);
        Ok(())
    }

    fn write_page(
        &mut self,
        column: usize,
        bytes: Vec<u8>,
        values: usize,
    ) -> parquet::errors::Result<ColumnChunkMetaData> {
        let size = bytes.len();
        let page = Page::DataPage {
            buf: bytes.into(),
            num_values: values.try_into()?,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let mut writer = SerializedPageWriter::new(&mut self.output);
        let written = writer.write_page(CompressedPage::new(page, size))?;
        let encodings = EncodingMask::new_from_encodings([Encoding::PLAIN, Encoding::RLE].iter());
        ColumnChunkMetaData::builder(self.schema.column(column))
            .set_encodings_mask(encodings)
            .set_num_values(values as i64)
            .set_data_page_offset(written.offset as i64)
            .set_total_compressed_size(written.compressed_size as i64)
            .set_total_uncompressed_size(written.uncompressed_size as i64)
            .build()
    }

    /// Ends the file and moves it to `path`, in place of any part there.
    pub fn publish(mut self, path: &Path, durability: Durability) -> Result<()> {
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let creator = format!("{CREATOR} version {}", env!("CARGO_PKG_VERSION"));
        let file = FileMetaData::new(1, rows, Some(creator), None, self.schema, None);
        ParquetMetaDataWriter::new(&mut self.output, &ParquetMetaData::new(file, self.groups))
            .finish()
            .map_err(failure(&self.draft))?;
        self.output
            .flush()
            .and_then(|()| self.output.inner().get_ref().finish(durability))
            .map_err(Error::writing(&self.draft))?;
        disk::rename(&self.draft, path)
    }
}

/// The body of a data page: for a list, where its rows begin; then the values.
fn page(column: &Column, batch: &Batch) -> Result<Vec<u8>> {
    let (rows, length) = (batch.rows(), column.places.len());
    let mut page = Vec::new();
    if column.is_list() {
        put_levels(&mut page, (0..rows).flat_map(|_| [(0, 1), (1, length - 1)]));
        put_levels(&mut page, [(1, rows * length)].into_iter());
    }
    page.reserve_exact(rows * length * column.bytes_per_value());
    batch.visit(column.places.clone(), |values| {
        if !column.integer {
            page.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            return Ok(());
        }
        let limit = f64::from(i32::MAX);
        if let Some(&value) = values.iter().find(|value| value.abs() > limit) {
            return Err(Error::IntegerRange { name: column.name.clone(), value });
        }
        let narrow = |value: f64| if value.is_nan() { UNDEFINED_INTEGER } else { value as i32 };
        page.extend(values.iter().flat_map(|&value| narrow(value).to_le_bytes()));
        Ok(())
    })?;
    Ok(page)
}

/// Appends repetition or definition levels, given as (level, count), in Parquet's run-length form.
fn put_levels(page: &mut Vec<u8>, runs: impl Iterator<Item = (u8, usize)>) {
    let mut encoded = Vec::new();
    for (level, count) in runs {
        let mut header = count << 1;
        while header >= 0x80 {
            encoded.push(header as u8 | 0x80);
            header >>= 7;
        }
        encoded.extend([header as u8, level]);
    }
    page.extend((encoded.len() as u32).to_le_bytes());
    page.extend(encoded);
}

fn schema(layout: &Layout) -> parquet::errors::Result<TypePtr> {
    let columns = layout.columns.iter().map(column_type).collect::<std::result::Result<_, _>>()?;
    Type::group_type_builder("draws").with_fields(columns).build().map(Arc::new)
}

fn column_type(column: &Column) -> parquet::errors::Result<TypePtr> {
    let physical = if column.integer { Physical::INT32 } else { Physical::DOUBLE };
    let scalar = |name| {
        Type::primitive_type_builder(name, physical)
            .with_repetition(Repetition::REQUIRED)
            .build()
            .map(Arc::new)
    };
    if !column.is_list() {
        return scalar(&column.name);
    }
    let list = Type::group_type_builder("list")
        .with_repetition(Repetition::REPEATED)
        .with_fields(vec![scalar("element")?])
        .build()?;
    Type::group_type_builder(&column.name)
        .with_repetition(Repetition::REQUIRED)
        .with_logical_type(Some(LogicalType::List))
        .with_fields(vec![Arc::new(list)])
        .build()
        .map(Arc::new)
}

fn failure(path: &Path) -> impl Fn(ParquetError) -> Error {
    move |error| {
        Error::writing(path)(match error {
            ParquetError::External(cause) => io::Error::other(cause),
            other => io::Error::other(other),
        })
    }
}
