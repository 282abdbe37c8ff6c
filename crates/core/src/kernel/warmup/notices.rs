//! The notices that every kernel's warm-up words alike.

use crate::algorithm::Notice;

/// A warning if a warm-up of this `length` is shorter than `needed`.
pub fn short_warmup(length: u64, needed: u64) -> Option<Notice> {
    let message = format!(
        "a warm-up of {length} iterations is too short to tune the sampler and to forget the \
         starting points; leave its length unset, or allow at least {needed}"
    );
    (length < needed).then(|| Notice::new("short_warmup", message))
}

/// A note that names the restarted chains, given by their global numbers, if there are any.
pub fn restarted_chains(chains: impl ExactSizeIterator<Item = u64>) -> Option<Notice> {
    const LISTED: usize = 20;
    let count = chains.len();
    let numbers: Vec<String> = chains.take(LISTED).map(|chain| (chain + 1).to_string()).collect();
    let mut list = numbers.join(", ");
    if count > LISTED {
        list += &format!(" and {} more", count - LISTED);
    }
    let subject = if count == 1 { "chain" } else { "chains" };
    let message = format!(
        "warm-up moved {subject} {list} from regions of negligible mass to where other chains \
         were"
    );
    (count > 0).then(|| Notice::note("restarted_chains", message))
}
