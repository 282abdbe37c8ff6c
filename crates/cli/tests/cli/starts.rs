//! Models that are hard to start, and `--init`.

use crate::support::{Folder, sample_line};

const KERNELS: [&str; 4] = ["auto", "nuts", "mh", "gibbs"];

/// The first draw of `name` in each chain.
fn first_draws(csv: &str, name: &str) -> Vec<f64> {
    let mut rows = csv.lines().map(|row| row.split(',').collect::<Vec<_>>());
    let column = rows.next().unwrap().iter().position(|&title| title == name).unwrap();
    rows.filter(|row| row[1] == "1").map(|row| row[column].parse().unwrap()).collect()
}

#[test]
fn a_predictor_in_the_tens_of_thousands_starts() {
    let folder = Folder::new();
    folder.write(
        "m.stan",
        "parameters { real a; real b; }
         model {
           a ~ normal(0, 5); b ~ normal(0, 1);
           {7, 5, 0, 6, 1, 3} ~ poisson_log(a + b * [3e3, 15e3, -21e3, 65e3, -30e3, -9e3]');
         }",
    );
    for kernel in KERNELS {
        for more in ["", "--adapt independent", "--superchains 4"] {
            let options = format!("--kernel {kernel} {more} --warmup 0 --draws 1 --overwrite");
            let densities = first_draws(&folder.sample("run", &options), "lp__");
            assert!(densities.len() == 16 && densities.iter().all(|&lp| lp > -1e9), "{options}");
        }
    }
}

#[test]
fn a_gradient_that_is_never_finite_is_traced_to_its_parameter_and_line() {
    let folder = Folder::new();
    folder.write("init.json", r#"{"hill": 1}"#);
    for integer in ["", "int<lower=0, upper=1> z;"] {
        let model = format!(
            "parameters {{ real ec50; real<lower=0> hill; {integer} }}
             model {{
               vector[3] dose = [0, 1, 2]';
               ec50 ~ std_normal(); hill ~ lognormal(0, 1);
               vector[3] effect = inv_logit(hill * log(dose)) + ec50;
               [0, 0.3, 0.5]' ~ student_t(4, effect, 0.1);
             }}"
        );
        folder.write("m.stan", &model);
        for init in ["", "--init 0", "--init init.json"] {
            let stderr = folder.exits(2, &sample_line("run", init)).stderr;
            assert!(stderr.contains("`hill`") && stderr.contains("m.stan:5:"), "{stderr}");
            assert!(!stderr.contains("--init") && !folder.path("run").exists(), "{stderr}");
        }
    }
    folder.sample("run", "--kernel mh --draws 1");
}

#[test]
fn init_is_advised_only_if_it_was_not_given() {
    let folder = Folder::new();
    // Nothing near the origin tells a search which way to go.
    folder.write(
        "m.stan",
        "parameters { real x; } model { exp(-square(x - 45)) ~ uniform(1e-60, 1); }",
    );
    folder.write("init.json", r#"{"x": 1}"#);
    for kernel in KERNELS {
        for init in ["", "--init 0", "--init 3", "--init init.json"] {
            let options = format!("--kernel {kernel} {init}");
            let stderr = folder.exits(2, &sample_line("run", &options)).stderr;
            assert!(stderr.contains("uniform(1e-60, 1)"), "{stderr}");
            assert_eq!(stderr.contains("--init"), init.is_empty(), "{stderr}");
        }
        folder.sample(kernel, &format!("--kernel {kernel} --init 50 --draws 1"));
    }
    for bad in ["-1", "inf", "nan"] {
        let stderr = folder.exits(2, &sample_line("run", &format!("--init {bad}"))).stderr;
        assert!(stderr.contains("expected a radius"), "{stderr}");
    }
}

#[test]
fn the_radius_reaches_every_kernel_and_is_part_of_the_run() {
    let folder = Folder::new();
    // No step can leave the origin, and no other point can be a start.
    for (integer, kernels) in [("", &KERNELS[..]), ("int<lower=0, upper=1> z;", &["auto", "mh"])] {
        let model = "model { if (x != 0) reject(\"moved\"); x ~ std_normal(); }";
        folder.write("m.stan", &format!("parameters {{ real x; {integer} }} {model}"));
        for kernel in kernels {
            let options = format!("--kernel {kernel} --warmup 0 --draws 1 --overwrite");
            folder.exits(2, &sample_line("run", &options));
            assert_eq!(
                first_draws(&folder.sample("run", &format!("{options} --init 0")), "x"),
                [0.0; 16]
            );
        }
    }

    let folder = Folder::new();
    let whole = folder.sample("whole", "--init 0.25 --draws 9");
    assert_ne!(whole, folder.sample("usual", "--draws 9"));
    folder.sample("run", "--init 0.25 --draws 3");
    let stderr = folder.exits(2, &sample_line("run", "--init 1 --draws 9 --resume")).stderr;
    assert!(stderr.contains("--init was 0.25"), "{stderr}");
    folder.exits(0, "resume run --draws 9");
    assert_eq!(folder.draws("run"), whole);
}

#[test]
fn points_that_take_endless_work_are_passed_over() {
    let folder = Folder::new();
    folder.write(
        "m.stan",
        "parameters { real x; } model { real s = x; while (s < 1) s *= 2; x ~ normal(9, 1); }",
    );
    for kernel in ["nuts", "mh", "gibbs"] {
        folder.sample(kernel, &format!("--kernel {kernel} --warmup 0 --draws 0"));
    }
}

#[test]
fn a_model_that_is_costly_everywhere_still_starts() {
    let folder = Folder::new();
    folder.write(
        "m.stan",
        "functions { vector f(real t, vector y, real k) { return -2e4 * (y - k); } }
         parameters { real k; }
         model { 0 ~ normal(ode_rk45(f, [9]', 0, {10.0}, k)[1, 1], 1); }",
    );
    for kernel in ["nuts", "gibbs"] {
        folder.sample(kernel, &format!("--kernel {kernel} --chains 2 --warmup 0 --draws 0"));
    }
}
