use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use mcmc_core::target::Variable;
use ndarray::{Array3, ArrayView3};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{ListAccessor, RowAccessor};

use super::decode::Part;
use super::name::names_in;
use super::writer::Sizes;
use super::*;
use crate::disk::{Durability, faults};
use crate::layout::{Layout, Owner};
use crate::{Error, Result};

const CHAINS: u32 = 3;
/// Row groups of 10 rows, and parts of a few groups.
const SMALL: Sizes =
    Sizes { group_values: 80, group_rows: 400, least_part_bytes: 1200, most_part_bytes: 2000 };

fn layout_with(shape: &[usize]) -> Layout {
    let integer = Variable { integer: true, ..Variable::scalar("k") };
    let owner = Owner { label: "1/draws".into(), allows_unsealed: false };
    Layout::new(&[Variable::scalar("lp__"), integer, Variable::array("x", shape)], owner)
}

fn row(layout: &Layout, chain: u32, draw: u32) -> Vec<f64> {
    let value = |place| f64::from(chain * 1000 + draw) + (place - 3) as f64 / 4096.0;
    [f64::from(chain), f64::from(draw), -0.5]
        .into_iter()
        .chain((3..layout.width).map(value))
        .collect()
}

fn push_row(writer: &mut PartWriter, row: &[f64]) -> Result<()> {
    let values = ArrayView3::from_shape((row.len() - Layout::KEYS, 1, 1), &row[Layout::KEYS..]);
    writer.push(Key { chain: row[0] as u32, draw: row[1] as u32 }, values.unwrap())
}

fn values_in(folder: &Path, layout: &Layout) -> Vec<f64> {
    let (table, mut values) = (PartTable::open(folder, layout.clone()).unwrap(), Vec::new());
    for chain in 1..=CHAINS {
        let append = |row: &[f64]| {
            values.extend_from_slice(row);
            Ok(())
        };
        table.visit_rows(chain, append).unwrap();
    }
    values
}

fn push(writer: &mut PartWriter, layout: &Layout, draws: RangeInclusive<u32>) -> Result<()> {
    for draw in draws {
        for chain in 1..=CHAINS {
            push_row(writer, &row(layout, chain, draw))?;
        }
    }
    Ok(())
}

fn lengths(draws: u32) -> BTreeMap<u32, u32> {
    (1..=CHAINS).map(|chain| (chain, draws)).collect()
}

fn assert_holds(folder: &Path, layout: &Layout, draws: u32) {
    let keys = (1..=CHAINS).flat_map(|chain| (1..=draws).map(move |draw| (chain, draw)));
    let expected: Vec<f64> = keys.flat_map(|(chain, draw)| row(layout, chain, draw)).collect();
    assert_eq!(values_in(folder, layout), expected);
}

fn draws_folder() -> (tempfile::TempDir, PathBuf) {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("draws");
    fs::create_dir(&folder).unwrap();
    (root, folder)
}

#[test]
fn a_large_variable_is_a_list_that_a_general_reader_agrees_on() {
    let (_root, folder) = draws_folder();
    let layout = layout_with(&[100, 30]);
    let mut writer = PartWriter::open(folder.clone(), layout.clone(), 0).unwrap();
    push(&mut writer, &layout, 1..=30).unwrap();
    writer.flush(Durability::Cached).unwrap();
    assert_holds(&folder, &layout, 30);

    let part = Part::open(names_in(&folder).unwrap()[0].path_in(&folder), &layout, false).unwrap();
    let reader = SerializedFileReader::new(fs::File::open(&part.path).unwrap()).unwrap();
    let last = reader.get_row_iter(None).unwrap().last().unwrap().unwrap();
    let expected = row(&layout, 3, 30);
    assert_eq!(last.get_int(3).unwrap(), 3030);
    assert_eq!(last.get_list(4).unwrap().get_double(2999).unwrap(), expected[3003]);

    // Out of order, repeated, near each other and far apart.
    let places = [2500, 4, 2400, 3, 3003, 4, 1200];
    let mut picked = [f64::NAN; 7];
    let last = part.groups.len() - 1;
    let pick = &mut |position: usize, rows: &[f64]| picked[position] = rows[rows.len() - 1];
    part.scan(last, part.groups[last].rows(), &layout, &places, pick).unwrap();
    assert_eq!(picked, places.map(|place| expected[place]));
}

#[test]
fn long_blocks_are_written_in_place_and_can_be_read_before_a_flush() {
    let (_root, folder) = draws_folder();
    let layout = layout_with(&[300]);
    let mut writer = PartWriter::open(folder.clone(), layout.clone(), 0).unwrap();
    push(&mut writer, &layout, 1..=2).unwrap();
    writer.flush(Durability::Cached).unwrap();
    let rows: Vec<Vec<_>> =
        (1..=3).map(|chain| (3..=200).map(|draw| row(&layout, chain, draw)).collect()).collect();
    let value =
        |(column, chain, draw): (usize, usize, usize)| rows[chain][draw][column + Layout::KEYS];
    let block = Array3::from_shape_fn((302, 3, 198), value);
    writer.push(Key { chain: 1, draw: 3 }, block.view()).unwrap();
    let mut read = Array3::zeros(block.dim());
    let columns: Vec<usize> = (0..302).collect();
    writer.table().unwrap().read(&columns, &[1, 2, 3], 2, read.view_mut()).unwrap();
    assert_eq!(read, block);
    assert_holds(&folder, &layout, 2);
    writer.flush(Durability::Cached).unwrap();
    assert_holds(&folder, &layout, 200);
    let file = fs::File::open(names_in(&folder).unwrap()[0].path_in(&folder)).unwrap();
    let last = SerializedFileReader::new(file).unwrap().into_iter().last().unwrap().unwrap();
    assert_eq!(last.get_double(303).unwrap(), rows[2][197][303]);
}

#[test]
fn integers_keep_nan_and_refuse_to_wrap() {
    let (_root, folder) = draws_folder();
    let layout = layout_with(&[0]);
    let mut writer = PartWriter::open(folder.clone(), layout.clone(), 0).unwrap();
    push_row(&mut writer, &[1.0, 1.0, 0.0, f64::NAN]).unwrap();
    writer.flush(Durability::Cached).unwrap();
    assert!(values_in(&folder, &layout)[3].is_nan());
    push_row(&mut writer, &[1.0, 2.0, 0.0, 3e9]).unwrap();
    assert!(matches!(writer.flush(Durability::Cached), Err(Error::IntegerRange { .. })));
}

#[test]
fn the_count_of_files_follows_bytes_and_not_flushes_or_resumes() {
    let (_root, folder) = draws_folder();
    let layout = layout_with(&[2, 2]);
    let sizes = Sizes { least_part_bytes: 3500, most_part_bytes: 1 << 20, ..SMALL };
    for first in [1, 16, 31] {
        let mut writer = PartWriter::with_sizes(folder.clone(), layout.clone(), 0, sizes).unwrap();
        for draw in first..first + 15 {
            push(&mut writer, &layout, draw..=draw).unwrap();
            writer.flush(Durability::Cached).unwrap();
            assert_holds(&folder, &layout, draw);
        }
    }
    assert!((2..=3).contains(&fs::read_dir(&folder).unwrap().count()), "135 rows make 7 kB");
}

/// Continues to 24 draws from the last checkpoint, as a run does.
fn resume(folder: &Path, layout: &Layout, saved: &mut u32) -> Result<()> {
    let mut done = *saved;
    Rewind::plan(folder, layout, lengths(done))?.apply(layout)?;
    let mut writer = PartWriter::with_sizes(folder.to_owned(), layout.clone(), 0, SMALL)?;
    for next in [1, 2, 22, 24].into_iter().filter(move |&next| next > done) {
        push(&mut writer, layout, done + 1..=next)?;
        writer.flush(Durability::Synced)?;
        (done, *saved) = (next, next);
    }
    Ok(())
}

#[test]
fn a_write_fault_at_any_step_neither_doubles_nor_loses_a_row() {
    let layout = layout_with(&[2, 2]);
    for steps in 0.. {
        let (root, folder) = draws_folder();
        let mut saved = 0;
        let Err(error) =
            faults::failing_after(root.path(), steps, || resume(&folder, &layout, &mut saved))
        else {
            assert!(steps > 20, "only {steps} steps could fail");
            return;
        };
        assert!(matches!(error, Error::Write { .. }), "{error}");
        // The recovery itself is interrupted too, before one succeeds.
        faults::failing_after(root.path(), steps % 5, || resume(&folder, &layout, &mut saved)).ok();
        resume(&folder, &layout, &mut saved).unwrap();
        assert_holds(&folder, &layout, 24);
    }
}

#[test]
fn rewinding_drops_spoilt_later_parts_but_refuses_to_lose_needed_rows() {
    let (_root, folder) = draws_folder();
    let layout = layout_with(&[2, 2]);
    let mut writer = PartWriter::with_sizes(folder.clone(), layout.clone(), 0, SMALL).unwrap();
    push(&mut writer, &layout, 1..=25).unwrap();
    writer.flush(Durability::Cached).unwrap();
    fs::write(names_in(&folder).unwrap().last().unwrap().path_in(&folder), b"").unwrap();
    assert!(matches!(Rewind::plan(&folder, &layout, lengths(25)), Err(Error::Damaged { .. })));
    Rewind::plan(&folder, &layout, lengths(4)).unwrap().apply(&layout).unwrap();
    assert_holds(&folder, &layout, 4);
}

/// A folder with one part of `draws` rows for each chain.
fn one_part(layout: &Layout, draws: u32) -> (tempfile::TempDir, PathBuf, PathBuf) {
    let (root, folder) = draws_folder();
    let mut writer = PartWriter::open(folder.clone(), layout.clone(), 0).unwrap();
    push(&mut writer, layout, 1..=draws).unwrap();
    writer.flush(Durability::Cached).unwrap();
    let path = paths_in(&folder).unwrap().remove(0);
    (root, folder, path)
}

#[test]
fn every_flipped_bit_of_a_part_is_noticed_in_pages_headers_seal_and_footer() {
    use std::io::{Seek, SeekFrom, Write};

    for (shape, draws) in [(2, 40), (1001, 1)] {
        let layout = layout_with(&[shape]);
        let (_root, folder, path) = one_part(&layout, draws);
        let (bytes, mut file) =
            (fs::read(&path).unwrap(), fs::File::options().write(true).open(&path).unwrap());
        let check = || PartTable::open(&folder, layout.clone())?.verify();
        let mut put = |at: usize, byte: u8| {
            file.seek(SeekFrom::Start(at as u64)).and_then(|_| file.write_all(&[byte])).unwrap();
        };
        for (at, &byte) in bytes.iter().enumerate() {
            // The middle is all values, where one bit of a byte stands for the others.
            let is_middle = (300..bytes.len() - 1000).contains(&at);
            for bit in (0..8).filter(|&bit| !is_middle || bit == at % 8) {
                put(at, byte ^ 1 << bit);
                let error = check().expect_err("damage").to_string();
                assert!(error.contains("part-000000-0000.parquet"), "byte {at}: {error}");
            }
            put(at, byte);
        }
        check().unwrap();
    }
}

#[test]
fn a_read_touches_only_its_own_columns_and_checks_those() {
    for (shape, draws) in [(9, 2000), (10_000, 1)] {
        let layout = layout_with(&[shape]);
        let (_root, folder, path) = one_part(&layout, draws);
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(&path, bytes).unwrap();
        let table = PartTable::open(&folder, layout.clone()).unwrap();
        let read = |columns: &[usize]| {
            let mut values = Array3::zeros((columns.len(), 3, draws as usize));
            table.read(columns, &[1, 2, 3], 0, values.view_mut()).map(|()| values)
        };
        assert_eq!(read(&[0, shape + 1]).unwrap()[[1, 1, 0]], row(&layout, 2, 1)[shape + 3]);
        assert!(matches!(read(&Vec::from_iter(0..shape + 2)), Err(Error::Damaged { .. })));
    }
}
