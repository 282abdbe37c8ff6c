//! Counts, lists and names as they stand in a sentence.

/// A user's name for something, cut to fit a line and free of terminal control codes.
pub fn label(name: &str) -> String {
    shortened(name, 80)
}

/// The same, cut after `longest` characters.
pub fn shortened(name: &str, longest: usize) -> String {
    let visible = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    let cut = name.chars().nth(longest).map(|_| '…');
    name.chars().take(longest).map(visible).chain(cut).collect()
}

/// The name without its indices.
pub fn stem(name: &str) -> &str {
    name.split(['[', '.']).next().unwrap_or(name)
}

/// A whole number with commas between the thousands.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// "1 chain" or "2 chains".
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// "a, b and c", or "a, b and 7 more" when there are over `most`.
pub fn list<T>(items: &[T], most: usize, describe: impl Fn(&T) -> String) -> String {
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

/// "chain 3" or "chains 3, 5 and 11 to 20".
pub fn chains(ids: &[usize]) -> String {
    let runs = ids.chunk_by(|a, b| a + 1 == *b);
    let words: Vec<String> = runs
        .flat_map(|run| match run {
            [first, _, .., last] => vec![format!("{first} to {last}")],
            few => few.iter().map(usize::to_string).collect(),
        })
        .collect();
    match words.len() {
        0..=8 => format!(
            "chain{} {}",
            if ids.len() == 1 { "" } else { "s" },
            list(&words, 8, String::clone)
        ),
        _ => format!("{}, beginning with {}", count(ids.len(), "chain"), words[..5].join(", ")),
    }
}
