//! Models in files, and the files that they include.

use std::fs;

use mcmc_stan::{Data, Model, Program};

use crate::harness::{POINTS, density};

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("lib")).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

fn error(files: &[(&str, &[u8])]) -> String {
    Program::read(folder(files).path().join("m.stan")).err().unwrap().to_string()
}

#[test]
fn included_files_are_spliced_in_and_can_be_stored() {
    let model = "\u{feff}functions {\r\n  #include \"lib/f.stan\" // helpers\r\n}\r\n\
        parameters { real x; }\r\nmodel {\r\n#include term.stan\r\n#include <term.stan>\r\n}\r\n";
    let folder = folder(&[
        ("m.stan", model.as_bytes()),
        ("lib/f.stan", b"#include /lib/g.stan\nreal f(real x) { return g(x); }"),
        ("lib/g.stan", b"real g(real x) { return 2 * x; } // Latin-1: \xb5"),
        ("term.stan", "target +=\u{a0}f(x);".as_bytes()),
    ]);
    let program = Program::read(folder.path().join("m.stan")).unwrap();
    drop(folder);

    let files = program.included_files();
    assert_eq!(
        Vec::from_iter(files.iter().map(|file| file.0)),
        ["/lib/g.stan", "lib/f.stan", "term.stan"]
    );
    let stored = |name: &str| Ok(files.iter().find(|file| file.0 == name).unwrap().1.to_owned());
    let again = Program::parse_with(program.text(), "m.stan", stored).unwrap();
    let (values, _) = density(&Model::compile(&again, &Data::new(), 1).unwrap(), POINTS).unwrap();
    assert_eq!(values.0, POINTS.map(|x| 4.0 * x));
}

#[test]
fn errors_point_into_the_file_that_holds_them() {
    let including: (&str, &[u8]) = ("m.stan", b"model {\n#include a.stan\n}");
    assert_eq!(error(&[including, ("a.stan", b"\n  y = 1;")]), "a.stan:2:3: `y` is not declared");
    assert!(error(&[including]).contains("m.stan:2:1: cannot include `a.stan`"));
    assert!(
        error(&[including, ("a.stan", b"#include a.stan")]).contains("`a.stan` includes itself")
    );
    assert!(error(&[including, ("a.stan", b"#include ./a.stan")]).contains("includes itself"));
    assert!(error(&[]).contains("m.stan: cannot read the model"));
}

#[test]
fn includes_cannot_multiply_without_bound() {
    let doubling = |name: &str| {
        Ok(if name.len() < 40 {
            format!("#include {name}a\n#include {name}b")
        } else {
            String::new()
        })
    };
    let error = Program::parse_with("#include a", "m.stan", doubling).err().unwrap();
    assert!(error.message().contains("limit of 1000 includes"), "{error}");
}
