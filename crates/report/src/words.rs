//! Counts, lists and names as they stand in a sentence.

/// A user's name for something, cut to fit a line and free of terminal control codes.
pub(crate) fn label(name: &str) -> String {
    const LONGEST: usize = 80;
    let visible = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    let cut = name.chars().nth(LONGEST).map(|_| '…');
    name.chars().take(LONGEST).map(visible).chain(cut).collect()
}

/// A whole number with commas between the thousands.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// "1 chain" or "2 chains".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// "a, b and c", or "a, b and 7 more" when there are over `most`.
pub(crate) fn list<T>(items: &[T], most: usize, describe: impl Fn(&T) -> String) -> String {
    let mut words: Vec<String> = items.iter().take(most).map(describe).collect();
    if items.len() > most {
        words.push(format!("{} more", grouped((items.len() - most) as u64)));
    }
    match words.split_last() {
        None => "nothing".into(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
    }
}

/// "chain 3" or "chains 3 and 5".
pub(crate) fn chains(ids: &[usize]) -> String {
    format!("chain{} {}", if ids.len() == 1 { "" } else { "s" }, list(ids, 8, usize::to_string))
}
