//! Parts of messages about models and data: likely names, and short quotations.

/// Up to three `candidates` that differ from `name` by letter case or a slip of the keys.
pub fn near_names<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    // The distance takes quadratic time.
    if name.len() > 64 {
        return Vec::new();
    }
    let wanted = name.to_lowercase();
    let allowed = name.len().div_ceil(3).min(name.len().saturating_sub(1)).min(3);
    let mut near: Vec<(usize, &str)> = candidates
        .filter(|other| other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (strsim::osa_distance(&wanted, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed)
        .collect();
    near.sort_unstable();
    near.dedup();
    near.iter().take_while(|next| next.0 == near[0].0).take(3).map(|&(_, other)| other).collect()
}

/// The start of a text that may be too long to quote.
pub(crate) fn abridged(text: &str) -> &str {
    &text[..text.floor_char_boundary(40)]
}

/// The first few names, each in backquotes.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    shortened(names.into_iter().map(quoted))
}

pub(crate) fn quoted(name: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() };
    format!("`{}`", abridged(name).chars().map(shown).collect::<String>())
}

/// The first few items, and how many more there are.
pub fn shortened(mut items: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let shown = items.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Lower case, with `_` for each run of punctuation or space inside the name.
pub(crate) fn fold(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_lowercase()
}
