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
