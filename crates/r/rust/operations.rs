//! What R's `engine()` can ask for.

use std::path::Path;

use mcmc_fit::options::values::count;
use mcmc_fit::{
    Assessment, Draws, Error, Fit, Handle, Optimization, Outputs, Report, Result, Role, Selection,
    Source, Summary,
};
use serde_json::{Map, Value};

use crate::arguments::{Arguments, needed};
use crate::reply::Reply;

/// The rows that a printed fit shows, unless variables are named.
const SHOWN_ROWS: usize = 30;

/// Work that holds nothing of R's.
type Work = Box<dyn FnOnce() -> Result<Reply> + Send>;

/// Reads the arguments of an operation, which only R's thread may do.
pub fn prepare(operation: &str, arguments: &Arguments, handle: &Handle) -> Result<Work> {
    let request = || Ok::<_, Error>(arguments.request()?.handle(handle.clone()));
    let options = arguments.options()?;
    Ok(match operation {
        "sample" => {
            let request = request()?;
            Box::new(move || fit_reply(&request.sample()?))
        }
        "open" => {
            let fit = Fit::open(needed("path", arguments.texts("paths")?)?);
            Box::new(move || fit_reply(&fit))
        }
        "generate" => {
            let (request, fit) = (request()?, arguments.fit()?);
            Box::new(move || fit_reply(&request.generate(&fit.draws()?)?))
        }
        "optimize" => {
            let (request, search) = (request()?, set(&options, Optimization::set_value)?);
            Box::new(move || {
                let optimum = request.optimize(&search)?;
                let values = optimum.values.iter();
                let values = values.map(|(one, array)| (&one.name, Reply::reversed(array.t())));
                let mut members =
                    vec![("optimum", Reply::json(&optimum)), ("values", Reply::list(values))];
                if let Some(fit) = &optimum.laplace {
                    members.push(("laplace", fit_reply(fit)?));
                }
                Ok(Reply::list(members))
            })
        }
        "density" => {
            let request = request()?;
            Box::new(move || {
                let density = request.density()?;
                let names = Reply::json(density.names());
                Ok(Reply::list([("names", names), ("density", Reply::Density(density.into()))]))
            })
        }
        "export" => {
            let (fit, path) = (arguments.fit()?, needed("path", arguments.text("path")?)?);
            let (format, overwrite) = (arguments.text("format")?, arguments.flag("overwrite")?);
            Box::new(move || {
                let (export, mut outputs) = (fit.export()?, Outputs::new(overwrite));
                match format.as_deref() {
                    Some("stan-csv") => export.stan_csv(Path::new(&path), &mut outputs),
                    Some("coda") => export.coda(Path::new(&path), &mut outputs),
                    _ => export.csv(Path::new(&path), &mut outputs),
                }?;
                outputs.publish()?;
                Ok(Reply::Json(Value::Null))
            })
        }
        _ => {
            let (fit, read) = (arguments.fit()?, reader(operation, arguments)?);
            let selection = set(&options, Selection::set_value)?;
            Box::new(move || read(&fit.select(selection)?))
        }
    })
}

type Reader = Box<dyn FnOnce(&Draws) -> Result<Reply> + Send>;

/// The operations that only look at draws.
fn reader(operation: &str, arguments: &Arguments) -> Result<Reader> {
    Ok(match operation {
        "assess" => {
            let rows = if arguments.flag("is_whole")? { usize::MAX } else { SHOWN_ROWS };
            Box::new(move |draws| Ok(assessment_reply(&draws.summary()?, rows)))
        }
        "draws" => Box::new(|draws| {
            let columns = draws.selected_columns()?;
            let names = Vec::from_iter(columns.iter().map(|&at| &draws.columns()[at].name));
            let values = draws.read(&columns).map_err(Error::failed)?;
            let values = Reply::reversed(values.view());
            Ok(Reply::list([("names", Reply::json(names)), ("values", values)]))
        }),
        "log_likelihood" => Box::new(|draws| Ok(Reply::reversed(draws.log_likelihood()?.view()))),
        "model_text" => Box::new(|draws| Ok(Reply::json(draws.model_text()?))),
        "dic" => Box::new(|draws| Ok(Reply::json(draws.dic()?))),
        "loo" => {
            let validate =
                if arguments.flag("moment_match")? { Draws::loo } else { Draws::loo_unmatched };
            Box::new(move |draws| {
                let loo = validate(draws)?;
                let pareto_k = Reply::vector(loo.pareto_k.clone());
                Ok(Reply::list([("loo", Reply::json(loo)), ("pareto_k", pareto_k)]))
            })
        }
        "evidence" => {
            let seed = count(&needed("seed", arguments.text("seed")?)?)
                .map_err(|expected| Error::bad_input(format!("`seed`: {expected}")))?;
            Box::new(move |draws| Ok(Reply::json(draws.evidence(seed)?)))
        }
        "report" => {
            let file = needed("file", arguments.text("file")?)?;
            let overwrite = arguments.flag("overwrite")?;
            Box::new(move |draws| {
                let (file, mut outputs) = (Path::new(&file), Outputs::new(overwrite));
                Report::claim(file, &outputs)?;
                draws.report()?.write(file, &mut outputs)?;
                outputs.publish()?;
                Ok(Reply::Json(Value::Null))
            })
        }
        _ => return Err(Error::failed(format!("there is no operation `{operation}`"))),
    })
}

fn set<T: Default>(
    options: &Map<String, Value>,
    set_value: fn(&mut T, &str, &Value) -> Result,
) -> Result<T> {
    let mut all = T::default();
    options.iter().try_for_each(|(name, value)| set_value(&mut all, name, value))?;
    Ok(all)
}

fn fit_reply(fit: &Fit) -> Result<Reply> {
    let (draws, mut packed) = (fit.draws()?, Vec::new());
    fit.pack(&mut packed)?;
    let runs = draws.manifests();
    let statistics = draws.columns().iter().filter(|column| column.role == Role::Statistic);
    let mut members = vec![
        ("status", Reply::json(fit.status().or(runs.first().map(|run| run.status)))),
        ("path", Reply::json(fit.path().map(Path::to_string_lossy))),
        ("chains", Reply::json(draws.chain_ids().len())),
        ("draws", Reply::json(draws.draws())),
        ("runs", Reply::json(runs)),
        ("statistics", Reply::json(Vec::from_iter(statistics.map(|column| &column.name)))),
        ("packed", Reply::Bytes(packed)),
    ];
    if draws.draws() > 0 {
        members.push(("assessment", assessment_reply(&draws.summary()?, SHOWN_ROWS)));
    }
    Ok(Reply::list(members))
}

fn assessment_reply(assessment: &Assessment, shown_rows: usize) -> Reply {
    let rows = assessment.rows();
    let column = |name: &str, field: fn(&Summary) -> f64| {
        (name.to_owned(), Reply::vector(assessment.summaries().map(field)))
    };
    let mut columns = vec![
        ("variable".into(), Reply::json(Vec::from_iter(rows.iter().map(|row| &row.summary.name)))),
        ("label".into(), Reply::json(Vec::from_iter(rows.iter().map(|row| &row.label)))),
        column("mean", |one| one.mean),
        column("sd", |one| one.sd),
        column("q5", |one| one.q5),
        column("q50", |one| one.q50),
        column("q95", |one| one.q95),
    ];
    for (at, interval) in rows.first().iter().flat_map(|row| &row.intervals).enumerate() {
        let name = |side: f64| format!("q{}", (50.0 * (1.0 + side * interval.probability)) as f32);
        let own = || rows.iter().map(|row| row.intervals[at]);
        columns.push((name(-1.0), Reply::vector(own().map(|ends| ends.lower))));
        columns.push((name(1.0), Reply::vector(own().map(|ends| ends.upper))));
    }
    columns.extend([
        column("mcse_mean", |one| one.mcse_mean),
        column("ess_bulk", |one| one.ess_bulk),
        column("ess_tail", |one| one.ess_tail),
        column("rhat", |one| one.rhat),
    ]);
    if assessment.summaries().any(|one| one.rhat_nested.is_some()) {
        columns.push(column("rhat_nested", |one| one.rhat_nested.unwrap_or(f64::NAN)));
    }
    Reply::list([
        ("verdict", Reply::json(assessment.verdict())),
        ("verdict_line", Reply::json(assessment.verdict_line())),
        ("warnings", Reply::json(assessment.warnings())),
        ("notes", Reply::json(assessment.notes())),
        ("table", Reply::json(assessment.table(shown_rows).trim_end())),
        ("columns", Reply::List(columns)),
    ])
}
