//! Turns rows into one Parquet file.
//!
//! Draws hardly compress, so columns are plain: no dictionary, statistics or compression. Each
//! column of a row group is a single page, which lets the reader seek straight to any value.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::basic::{Encoding, EncodingMask, LogicalType, Repetition, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataWriter,
    RowGroupMetaData,
};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::batch::Block;
use super::constants::{CREATOR, MAGIC, OWNER_KEY};
use super::decode::Part;
use super::page::Pages;
use super::seal::Summing;
use crate::disk::{self, Draft, Durability};
use crate::layout::{Column, Layout};
use crate::{Error, Result};

/// A part that is being written under a temporary name.
pub(super) struct Encoder {
    file: Summing<Draft>,
    owner: KeyValue,
    draft: PathBuf,
    schema: Arc<SchemaDescriptor>,
    groups: Vec<RowGroupMetaData>,
    pub bytes_written: usize,
}

impl Encoder {
    pub fn create(draft: PathBuf, layout: &Layout) -> Result<Self> {
        let schema = Arc::new(SchemaDescriptor::new(schema(layout).map_err(failure(&draft))?));
        let mut file = Summing::new(Draft::create(&draft)?);
        let owner = KeyValue::new(OWNER_KEY.into(), layout.owner.label.clone());
        file.write_all(MAGIC).map_err(Error::writing(&draft))?;
        Ok(Self { file, owner, draft, schema, groups: Vec::new(), bytes_written: MAGIC.len() })
    }

    pub fn write_group(&mut self, layout: &Layout, blocks: &[Block]) -> Result<()> {
        let rows: usize = blocks.iter().map(|block| block.rows()).sum();
        if rows == 0 {
            return Ok(());
        }
        let encodings = EncodingMask::new_from_encodings([Encoding::PLAIN, Encoding::RLE].iter());
        let (start, mut pages) = (self.bytes_written, Pages::default());
        let mut chunks = Vec::with_capacity(layout.columns.len());
        let mut drain = |pages: &mut Pages| {
            pages.write(&mut self.file).map_err(|cause| Error::writing(&self.draft)(cause))
        };
        for (index, column) in layout.columns.iter().enumerate() {
            let size = pages.add(column, blocks, &mut drain)?;
            let chunk = ColumnChunkMetaData::builder(self.schema.column(index))
                .set_encodings_mask(encodings)
                .set_num_values((rows * column.places.len()) as i64)
                .set_data_page_offset(self.bytes_written as i64)
                .set_total_compressed_size(size as i64)
                .set_total_uncompressed_size(size as i64);
            chunks.push(chunk.build().map_err(failure(&self.draft))?);
            self.bytes_written += size;
        }
        drain(&mut pages)?;
        let group = RowGroupMetaData::builder(Arc::clone(&self.schema))
            .set_num_rows(rows as i64)
            .set_total_byte_size((self.bytes_written - start) as i64)
            .set_column_metadata(chunks);
        self.groups.push(group.build().map_err(failure(&self.draft))?);
        Ok(())
    }

    /// The rows written so far, for reading.
    pub fn peek(&self, layout: &Layout) -> Result<Part> {
        Part::of_draft(self.draft.clone(), layout, &self.groups, self.file.checksums())
    }

    /// Ends the file and moves it to `path`, in place of any part there.
    pub fn publish(self, path: &Path, durability: Durability) -> Result<()> {
        let rows = self.groups.iter().map(RowGroupMetaData::num_rows).sum();
        let creator = format!("{CREATOR} version {}", env!("CARGO_PKG_VERSION"));
        let file =
            FileMetaData::new(1, rows, Some(creator), Some(vec![self.owner]), self.schema, None);
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(file, self.groups))
            .finish()
            .map_err(failure(&self.draft))?;
        let (seal, mut file) = (self.file.checksums().seal(&footer), self.file.output);
        file.write_all(&seal)
            .and_then(|()| file.write_all(&footer))
            .and_then(|()| file.finish(durability))
            .map_err(Error::writing(&self.draft))?;
        disk::rename(&self.draft, path)
    }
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
    move |error| Error::writing(path)(io::Error::other(error))
}
