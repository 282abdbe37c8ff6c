//! The page, its figures and the terminal's plots.

use std::collections::HashSet;

use mcmc_diag::{Column, InMemory};
use mcmc_report::{Page, terminal_plot};
use ndarray::Array2;

use crate::{assess, noise, source};

#[test]
fn users_text_stays_text() {
    let name = "../<img src=x onerror=\"f()\">";
    let draws = source(&[(name, noise(2, 50)), ("a", noise(2, 50)), ("A", noise(2, 50))]);
    let run = assess(&draws);
    let page = Page::new(&draws, &run).title(name).model(name).fact(name, name);
    let html = page.html().unwrap();
    assert!(html.contains("&lt;img") && !html.contains("<img") && !html.contains("\"f()\""));

    let figures = page.figures().unwrap();
    let names: HashSet<String> = figures.iter().map(|f| f.file_name.to_lowercase()).collect();
    assert_eq!(names.len(), 3 * 4 + 3);
    assert!(names.contains("img_src_x_onerror_f-trace.svg"));
}

#[test]
fn any_draws_can_be_plotted() {
    let odd = [0.0, 2.5, 1e-320, f64::MAX, f64::MIN, f64::NAN, f64::INFINITY];
    for (chains, length) in [(0, 0), (1, 0), (1, 1), (2, 3), (9, 20)] {
        for value in odd {
            let mixed = noise(chains, length).mapv(|x| if x > 0.0 { value } else { x });
            let columns = [("all", Array2::from_elem((chains, length), value)), ("some", mixed)];
            let draws = source(&columns).with_warmup(length / 3);
            for figure in Page::new(&draws, &assess(&draws)).figures().unwrap() {
                assert!(!figure.svg.contains("NaN") && !figure.svg.contains("inf"), "{figure:?}");
            }
            assert_eq!(terminal_plot(&draws, "*", 80).unwrap().matches(": trace").count(), 2);
        }
    }
}

#[test]
fn plots_mark_warm_up_divergences_integers_and_stray_chains() {
    let mut stray = noise(64, 200);
    stray.row_mut(41).mapv_inplace(|x| x + 9.0);
    let flags = noise(64, 200).mapv(|x| f64::from(x > 3.0));
    let columns =
        [("x", stray), ("y", noise(64, 200)), ("k", flags.clone()), ("divergent__", flags)];
    let draws = source(&columns).with_warmup(50);
    let figures = Page::new(&draws, &assess(&draws)).figures().unwrap();
    let svg = |name: &str| &figures.iter().find(|f| f.file_name.ends_with(name)).unwrap().svg;
    assert!(svg("x-trace.svg").contains("warm-up") && svg("x-trace.svg").contains("> 42</tspan>"));
    assert!(svg("k-density.svg").contains("Probability") && svg("pairs.svg").contains("divergent"));
}

#[test]
fn the_page_is_bounded_and_says_what_it_left_out() {
    let columns = (1..=10_000).map(|index| Column::named(format!("theta[{index}]"))).collect();
    let values = noise(10_000, 40).into_shape_with_order((10_000, 2, 20)).unwrap();
    let wide = InMemory::new(columns, values);
    let html = Page::new(&wide, &assess(&wide)).html().unwrap();
    assert!(html.len() < 3_000_000);
    assert!(html.contains("8,000 variables") && html.contains("plots of 9,900 variables"));

    // A hundred variables of this size still fit in 10 MB.
    for chains in [6, 256] {
        let long = source(&[("x", noise(chains, 200_000 / chains))]);
        let figures = Page::new(&long, &assess(&long)).figures().unwrap();
        assert!(figures.iter().map(|figure| figure.svg.len()).sum::<usize>() < 50_000);
    }
}

#[test]
fn a_terminal_trace_rises_with_its_draws() {
    let draws = source(&[("x", Array2::from_shape_fn((1, 500), |(_, draw)| draw as f64))]);
    let text = terminal_plot(&draws, "x", 60).unwrap();
    assert!(text.lines().all(|line| line.chars().count() <= 60));
    let first_dot = |line: &str| line.chars().position(|c| ('\u{2801}'..='\u{28ff}').contains(&c));
    let starts: Vec<usize> = text.lines().skip(1).take(10).filter_map(first_dot).collect();
    assert!(starts.len() == 10 && starts.is_sorted_by(|a, b| a > b), "{text}");
}
