//! Codes columns of labels as indices.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

use crate::coding::legend;
use crate::content::{Content, Flaw, Labels, Words};
use crate::hints::{abridged, listed, quoted};
use crate::{Coding, Data, DataError, Declared, Remark};

impl Data {
    /// Has labels coded as they were for a fit, whose parameters are in the order of those codes.
    pub fn code_as(&mut self, earlier: &[Coding]) {
        self.earlier_codings = earlier.to_vec();
    }

    /// Turns labels into codes. Indices with one upper bound, such as a home and an away team,
    /// share theirs.
    pub(super) fn code_labels(&mut self, declarations: &[Declared]) -> Result<(), DataError> {
        for declared in declarations {
            let Some(words) = self.words(declared.name) else { continue };
            if !declared.is_index {
                let content = self.outside_an_index(declared, words.clone());
                self.replace(declared.name, content);
                continue;
            }
            let shares = |other: &&Declared| {
                other.name == declared.name
                    || other.is_index && other.upper.is_some() && other.upper == declared.upper
            };
            let group: Vec<&str> = declarations.iter().filter(shares).map(|one| one.name).collect();
            let group = group.into_iter().filter(|name| self.contains(name));
            let (group, numeric): (Vec<&str>, Vec<&str>) =
                group.partition(|name| self.words(name).is_some());
            for name in &group {
                self.check_labels(name, declared.upper.is_some())?;
                self.tidy_labels(name);
            }
            let (mut order, mut reason) =
                self.order(&group, declared.upper, &numeric, declarations)?;
            if let Some(earlier) =
                self.earlier_order(&group, declared.upper, &order, declarations)?
            {
                (order, reason) = (earlier, "as for the fit".into());
            }
            self.code(&group, declared.upper, &order, &reason);
        }
        Ok(())
    }

    fn words(&self, name: &str) -> Option<&Words> {
        match &*self.variables.get(name)?.content {
            Content::Words(words) => Some(words),
            _ => None,
        }
    }

    fn replace(&mut self, name: &str, content: Content) {
        self.variables.get_mut(name).expect("it holds labels").content = Arc::new(content);
    }

    /// A factor gives its codes, unless its levels are numbers that could be meant instead.
    fn outside_an_index(&mut self, declared: &Declared, words: Words) -> Content {
        if let Some(codes) = words.codes() {
            let legend = legend(&words.labels.levels());
            let message = format!("`{}` is a factor, coded as {legend}", declared.name);
            self.remarks.push(Remark::note(message));
            return Content::vector(codes);
        }
        let Words { is_factor, mut flaw, .. } = words;
        if declared.is_integer && declared.sizes.len() == 1 && !is_factor {
            flaw.found += "; labels are coded only for an index, declared with a lower bound of 1";
        }
        Content::Flawed(flaw)
    }

    fn check_labels(&self, name: &str, has_size: bool) -> Result<(), DataError> {
        let words = self.words(name).expect("it holds labels");
        let levels = words.labels.levels();
        // Without a number of groups as its bound, it may be a count written as `12 kg`.
        let may_be_amounts = !has_size
            && !words.is_factor
            && levels.iter().any(|level| {
                !level.starts_with(char::is_alphabetic) && level.contains(char::is_numeric)
            });
        // Different letters of another encoding all look the same by now.
        let garbled = levels.iter().find(|level| level.contains('\u{fffd}')).map(|level| {
            Flaw::new(&[], "labels in UTF-8", format!("{}; save the file as UTF-8", quoted(level)))
        });
        match words.gap.as_ref().or(may_be_amounts.then_some(&words.flaw)).or(garbled.as_ref()) {
            Some(flaw) => Err(self.entry(name)?.flaw(flaw)),
            None => Ok(()),
        }
    }

    /// Joins labels that are the same text, but for outer spaces or how an accent is encoded.
    fn tidy_labels(&mut self, name: &str) {
        let Some(words) = self.words(name).filter(|words| !words.is_factor) else { return };
        let tidy = |level: &str| level.trim().nfc().collect::<String>();
        let mut labels: Labels = words.labels.levels().into_iter().map(tidy).collect();
        labels.codes = words.labels.codes.iter().map(|&level| labels.codes[level]).collect();
        let words = Words { labels, is_factor: false, flaw: words.flaw.clone(), gap: None };
        self.replace(name, Content::Words(Box::new(words)));
    }

    /// The labels in the order of their codes, and the reason for that order.
    fn order(
        &mut self,
        group: &[&str],
        size: Option<&str>,
        numeric: &[&str],
        declarations: &[Declared],
    ) -> Result<(Labels, String), DataError> {
        let columns: Vec<&Words> = group.iter().filter_map(|name| self.words(name)).collect();
        let mut all: Vec<&str> = columns.iter().flat_map(|words| words.labels.levels()).collect();
        let first = columns[0].labels.levels();
        let (mut order, mut reason) =
            (Labels::from_iter(&first), "in the order of its levels".into());
        if !columns.iter().all(|words| words.is_factor && words.labels.levels() == first) {
            all.sort_by_cached_key(|&label| (label.to_lowercase(), label));
            all.dedup();
            reason = "in alphabetical order".to_owned();
            if let Some(numbers) =
                all.iter().map(|label| label.parse().ok()).collect::<Option<Vec<f64>>>()
            {
                let mut pairs: Vec<(f64, &str)> = numbers.into_iter().zip(all).collect();
                pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
                (all, reason) =
                    (pairs.into_iter().map(|pair| pair.1).collect(), "in numerical order".into());
            }
            order = all.iter().collect();
        }

        let are_factors = columns.iter().all(|words| words.is_factor);
        if !are_factors && let Some([one, other]) = lookalikes(&all) {
            let found = format!(
                "{one:?} and {other:?}; spell one group in one way, and give two groups other names"
            );
            return Err(self.entry(group[0])?.mismatch(
                &[],
                "labels that differ plainly".into(),
                found,
            ));
        }

        // Data with a value for each group must be in the order of the codes.
        let is_by_group = |one: &&Declared| size.is_some() && one.sizes.contains(&size);
        let by_group = declarations.iter().filter(is_by_group).map(|one| one.name);
        let (mut unkeyed, mut keyed) = (numeric.to_vec(), None);
        for name in by_group.filter(|name| self.contains(name)) {
            match (self.row_labels(name, &all), keyed) {
                (None, _) => unkeyed.push(name),
                (Some(rows), None) => {
                    (order, keyed) = (rows.clone(), Some(name));
                    reason = format!("in the order of the rows of `{name}`");
                }
                (Some(rows), Some(first)) if *rows != order => {
                    let expected = format!("its groups in the order that `{first}` has");
                    return Err(self.entry(name)?.mismatch(&[], expected, "another".into()));
                }
                _ => {}
            }
        }
        let is_ordered_by_user = are_factors && keyed.is_none();
        if !unkeyed.is_empty() && !is_ordered_by_user {
            let message = format!(
                "{} must follow the codes of `{}`, which are {reason}",
                listed(unkeyed),
                group[0]
            );
            self.remarks.push(Remark::warning("labels", message));
        }
        Ok((order, reason))
    }

    /// The order that these indices had for an earlier fit, if any. It must serve for the `own`.
    fn earlier_order(
        &self,
        group: &[&str],
        size: Option<&str>,
        own: &Labels,
        declarations: &[Declared],
    ) -> Result<Option<Labels>, DataError> {
        let is_same = |coding: &&Coding| {
            size.is_some() && coding.size.as_deref() == size
                || coding.indices.iter().any(|index| group.contains(&&**index))
        };
        let Some(coding) = self.earlier_codings.iter().find(is_same) else { return Ok(None) };
        let order: Labels = coding.labels.iter().collect();
        let expected = format!("the labels of the fit, {}", coding.legend());
        for name in group {
            let levels = self.words(name).expect("it holds labels").labels.levels();
            if let Some(new) = levels.into_iter().find(|level| order.find(level).is_none()) {
                return Err(self.entry(name)?.mismatch(&[], expected, quoted(new)));
            }
        }
        let is_by_group = |one: &&Declared| size.is_some() && one.sizes.contains(&size);
        match declarations.iter().find(is_by_group) {
            Some(by_group) if own.levels() != order.levels() => {
                let found = format!("{}, which `{}` follows", legend(&own.levels()), by_group.name);
                Err(self.entry(group[0])?.mismatch(&[], expected, found))
            }
            _ => Ok(Some(order)),
        }
    }

    /// The labels that name each row of `name` once, if its file has some that include `wanted`.
    fn row_labels(&self, name: &str, wanted: &[&str]) -> Option<&Labels> {
        let variable = &self.variables[name];
        let Content::Numbers { shape, .. } = &*variable.content else { return None };
        let columns = self.variables.values().filter(|one| one.origin == variable.origin);
        let margins = self.margins.iter().filter(|margin| margin.origin == variable.origin);
        let mut all = columns
            .filter_map(|one| one.content.labels())
            .chain(margins.map(|margin| &*margin.labels));
        all.find(|labels| {
            Some(&labels.codes.len()) == shape.first()
                && labels.codes.iter().copied().eq(0..labels.levels().len())
                && wanted.iter().all(|label| labels.find(label).is_some())
        })
    }

    fn code(&mut self, group: &[&str], size: Option<&str>, order: &Labels, reason: &str) {
        for name in group {
            let labels = &self.words(name).expect("it holds labels").labels;
            let code = |level| order.find(level).expect("the order has every label") + 1;
            let codes: Vec<usize> = labels.levels().into_iter().map(code).collect();
            let values = labels.codes.iter().map(|&level| codes[level] as f64).collect();
            self.replace(name, Content::vector(values));
        }
        let (levels, names) = (order.levels(), listed(group.iter().copied()));
        let message = format!("the labels of {names} are coded {reason}: {}", legend(&levels));
        self.remarks.push(Remark::note(message));
        self.codings.push(Coding {
            indices: group.iter().map(|&name| name.to_owned()).collect(),
            size: size.map(str::to_owned),
            labels: levels.into_iter().map(str::to_owned).collect(),
            dimensions: BTreeMap::new(),
        });
    }

    /// Gives each absent bound the number of its labels. One that is larger would leave it open
    /// which groups have no rows, and that matters if there is data by group.
    pub(super) fn count_labels(&mut self, declarations: &[Declared]) -> Result<(), DataError> {
        for Coding { indices, size, labels, .. } in self.codings.clone() {
            let Some(size) = size.as_deref() else { continue };
            let (index, count) = (&indices[0], labels.len());
            if !self.contains(size) {
                self.supply_size(size, count, "the number of labels", index);
            } else if let Some((_, [given, ..])) = self.get(size)
                && (*given < count as f64
                    || *given > count as f64
                        && declarations.iter().any(|one| one.sizes.contains(&Some(size))))
            {
                let expected = format!("{given} different labels, as `{size}` says");
                return Err(self.entry(index)?.mismatch(&[], expected, count.to_string()));
            }
        }
        Ok(())
    }
}

/// Two labels that differ only in letter case, spaces, a full stop or the width of letters.
fn lookalikes<'a>(labels: &[&'a str]) -> Option<[&'a str; 2]> {
    let mut seen = FxHashMap::default();
    labels.iter().find_map(|&label| {
        let letters = label.nfkc().flat_map(char::to_lowercase).filter(|c| !c.is_whitespace());
        let key = letters.collect::<String>().trim_end_matches('.').to_owned();
        seen.insert(key, label).map(|other| [abridged(other), abridged(label)])
    })
}
