mod dialects;
mod dump;
mod frames;
mod json;
mod labels;
mod matrix;
mod missing;
mod starts;
mod table;

use proptest::test_runner::{Config, RngSeed};

use crate::{Data, DataError};

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A variable of a file, as a model that declares this shape would get it.
fn read(file: &str, text: &str, name: &str, shape: &[usize]) -> Result<Vec<f64>, String> {
    let read = || Ok(Data::parse(text, file)?.entry(name)?.reals(shape)?.to_vec());
    read().map_err(|error: DataError| error.to_string())
}

fn remarks(data: &Data) -> String {
    let line =
        |remark: &crate::Remark| format!("{}: {}\n", remark.code.unwrap_or("note"), remark.message);
    data.remarks().iter().map(line).collect()
}

fn assert_shapes_are_filled(data: &Data) {
    for (shape, values) in data.names().filter_map(|name| data.get(name)) {
        assert_eq!(shape.iter().copied().fold(1, usize::saturating_mul), values.len());
    }
}

#[test]
fn the_text_gives_the_format_when_the_extension_does_not() {
    for text in ["{\"y\": [1, 2]}", "# made in R\ny <- c(1, 2)", "y = 1:2", "sep=;\nx;y\n0;1\n0;2"]
    {
        assert_eq!(read("data.txt", text, "y", &[2]), Ok(vec![1.0, 2.0]), "{text}");
    }
    assert!(
        read("book.xlsx", "PK\u{3}\u{4}\0\0", "y", &[]).unwrap_err().contains("not a text file")
    );
}

#[test]
fn a_file_that_cannot_be_opened_gives_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("none.csv");
    let reason = std::fs::File::open(&path).unwrap_err().to_string();
    assert!(Data::read(&path).unwrap_err().to_string().ends_with(&reason));
}

#[test]
fn files_in_utf_16_and_latin_1_are_read() {
    let path = tempfile::NamedTempFile::new().unwrap();
    let text = "\u{feff}town\ty\r\nZürich\t1.5\r\n";
    for bytes in [
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        b"town,y\nZ\xfcrich,1.5\n".to_vec(),
    ] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(Data::read(&path).unwrap().get("y").unwrap().1, [1.5]);
    }
}
