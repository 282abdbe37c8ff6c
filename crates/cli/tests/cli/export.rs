//! Exported text holds the same numbers as the run.

use std::fs;

use mcmc_diag::Source;
use mcmc_store::Draws;

use crate::support::Folder;

fn bits(draws: &Draws, name: &str) -> Vec<u64> {
    let column = [draws.columns().iter().position(|column| column.name == name).expect(name)];
    draws.read(&column).unwrap().iter().map(|value| value.to_bits()).collect()
}

#[test]
fn both_formats_read_back_with_the_same_bits() {
    let folder = Folder::new();
    let model = "
        parameters { simplex[3] p; }
        generated quantities {
          real tiny = 6.8e-309;
          real far = negative_infinity();
          matrix[2, 501] wide = rep_matrix(p[1:2], 501);
          tuple(real, int) pair = (p[3], 7);
        }";
    folder.write("m.stan", model);
    folder.sample("run", "--chains 10 --warmup 9 --thin 2 --draws 5 --save-warmup");
    folder.exits(0, "export run --format csv --output draws.csv");
    folder.exits(0, "export run --format stan-csv --output stan");
    let [run, table, stan] =
        ["run", "draws.csv", "stan"].map(|path| Draws::open(&[folder.path(path)]).unwrap());
    assert_eq!(bits(&run, "tiny"), [6.8e-309_f64.to_bits(); 30]);
    assert_eq!(bits(&run, "wide[2,501]"), bits(&run, "p[2]"));
    for name in ["lp__", "p[1]", "p[2]", "p[3]", "tiny", "far", "wide[2,501]", "pair.1", "pair.2"] {
        assert_eq!(bits(&table, name), bits(&run, name), "{name}");
        assert_eq!(bits(&stan, name), bits(&run, name), "{name}");
    }
    assert_eq!(stan.read_warmup(&[0]).unwrap(), run.read_warmup(&[0]).unwrap());
    assert_eq!(stan.read_warmup(&[0]).unwrap().dim(), (1, 10, 5));
}

#[test]
fn a_name_cannot_become_a_formula() {
    let folder = Folder::new();
    let options = "--warmup 0 --draws 0 --kernel gibbs --keep mu";
    folder.sample("run", options);
    let manifest = fs::read_to_string(folder.path("run/run.json")).unwrap();
    folder.write("run/run.json", &manifest.replace("\"mu\"", "\"=SUM(1,2)\""));
    assert_eq!(folder.draws("run"), "chain__,draw__,lp__,\"'=SUM(1,2)\"\n");
}

/// The lines of the first chain's Stan CSV for a model with these generated quantities.
fn stan_csv(generated: &str, options: &str) -> Vec<String> {
    let folder = Folder::new();
    let model = "parameters { vector[2] x; } model { x ~ normal(0, [1, 30]); }";
    folder.write("m.stan", &format!("{model} generated quantities {{ {generated} }}"));
    folder.sample("run", &format!("--draws 1 {options}"));
    folder.exits(0, "export run --format stan-csv --output stan");
    fs::read_to_string(folder.path("stan/m_1.csv")).unwrap().lines().map(String::from).collect()
}

#[test]
fn an_array_of_tuples_is_written_one_tuple_after_another() {
    let lines = stan_csv(
        "array[2] tuple(real, real) t = {(1., 2.), (3., 4.)};
         tuple(vector[2], array[2] tuple(int, matrix[1, 2])) u =
           ([5, 6]', {(7, [[8, 9]]), (10, [[11, 12]])});
         array[2, 2] tuple(int, int) w = {{(13, 14), (17, 18)}, {(15, 16), (19, 20)}};",
        "--chains 1 --warmup 5",
    );
    let mut table = lines.iter().filter(|line| !line.starts_with('#'));
    let mut row = || Vec::from_iter(table.next().unwrap().split(',').skip(9));
    let names = "t.1:1 t.1:2 t.2:1 t.2:2 u:1.1 u:1.2 u:2.1:1 u:2.1:2.1.1 u:2.1:2.1.2 u:2.2:1 \
        u:2.2:2.1.1 u:2.2:2.1.2 w.1.1:1 w.1.1:2 w.2.1:1 w.2.1:2 w.1.2:1 w.1.2:2 w.2.2:1 w.2.2:2";
    assert_eq!(row().join(" "), names);
    assert!(row().iter().map(|cell| cell.parse::<f64>().unwrap()).eq((1..=20).map(f64::from)));
}

#[test]
fn each_real_part_is_written_just_before_its_imaginary_part() {
    let lines = stan_csv(
        "complex z = 1 + 2i;
         array[2] complex_vector[2] v = {[3 + 4i, 7 + 8i]', [5 + 6i, 9 + 10i]'};
         array[2] tuple(int, complex) t = {(11, 12 + 13i), (14, 15 + 16i)};",
        "--chains 1 --warmup 5 --keep z,v,t",
    );
    let mut table = lines.iter().filter(|line| !line.starts_with('#'));
    let mut row = || Vec::from_iter(table.next().unwrap().split(',').skip(7));
    let names = "z.real z.imag v.1.1.real v.1.1.imag v.2.1.real v.2.1.imag v.1.2.real v.1.2.imag \
        v.2.2.real v.2.2.imag t.1:1 t.1:2.real t.1:2.imag t.2:1 t.2:2.real t.2:2.imag";
    assert_eq!(row().join(" "), names);
    assert!(row().iter().map(|cell| cell.parse::<f64>().unwrap()).eq((1..=16).map(f64::from)));
}

#[test]
fn stan_csv_declares_a_diagonal_metric_and_gives_it() {
    for (options, is_estimated) in
        [("--kernel nuts", true), ("--kernel mh", true), ("--adapt independent", false)]
    {
        let lines = stan_csv("", options);
        assert!(lines.iter().any(|line| line.ends_with("metric = diag_e")));
        let title = lines.iter().position(|line| line.starts_with("# Diagonal elements")).unwrap();
        let numbers = lines[title + 1][2..].split(", ").map(|cell| cell.parse().unwrap());
        let [narrow, wide]: [f64; 2] = Vec::from_iter(numbers).try_into().unwrap();
        assert!(if is_estimated { wide > 100.0 * narrow } else { [narrow, wide] == [1.0; 2] });
    }
}
