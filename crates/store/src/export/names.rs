//! The names and order that CmdStan gives a model's scalars.

use std::collections::BTreeMap;

use mcmc_core::target::Variable;

/// For a member of a tuple, how many of its dimensions are those of the array around each tuple
/// that it lies in, from the outermost on. In `array[2] tuple(real, vector[3]) t`, `t.2` has `[1]`.
pub type Nesting = BTreeMap<String, Vec<usize>>;

/// Each scalar's position among those of all `variables`, and its name, in CmdStan's order.
///
/// A run stores each member of a tuple whole, as `t.2[3,1]`. CmdStan writes an array of tuples one
/// tuple after another, and calls that scalar `t.3:2.1`. Likewise `z.imag[3]` is its `z.3.imag`,
/// which comes just after `z.3.real`.
pub(super) fn columns(variables: &[Variable], nesting: &Nesting) -> Vec<(usize, String)> {
    let declared = |variable: &Variable| variable.name.split('.').next().map(str::to_owned);
    let mut columns = Vec::new();
    for members in variables.chunk_by(|one, next| declared(one) == declared(next)) {
        let scalars = members.iter().flat_map(|member| {
            let (whole, part) = split_complex(&member.name);
            let levels = nesting.get(whole).map_or(&[][..], Vec::as_slice);
            (0..member.len()).map(move |offset| {
                let (key, name) = locate(whole, &member.shape, levels, offset);
                (key, name + part)
            })
        });
        let mut scalars: Vec<_> = scalars.zip(columns.len()..).collect();
        // The sort is stable, so a real part stays before its imaginary part.
        scalars.sort_by(|((one, _), _), ((other, _), _)| one.cmp(other));
        columns.extend(scalars.into_iter().map(|((_, name), position)| (position, name)));
    }
    columns
}

/// A name without its final `.real` or `.imag`, and that ending if it has one.
pub(crate) fn split_complex(name: &str) -> (&str, &str) {
    let whole = name.strip_suffix(".real").or_else(|| name.strip_suffix(".imag"));
    name.split_at(whole.unwrap_or(name).len())
}

/// What a scalar is sorted by, and its name. At each level the first index runs fastest.
fn locate(
    member: &str,
    shape: &[usize],
    levels: &[usize],
    mut offset: usize,
) -> (Vec<usize>, String) {
    let (mut key, mut name, mut sizes) = (Vec::new(), String::new(), shape.iter());
    let depth = member.matches('.').count();
    for (level, part) in member.split('.').enumerate() {
        if level > 0 {
            name.push(':');
            key.push(part.parse().unwrap_or(0));
        }
        // A library's scalar may have an index in its name.
        name.push_str(&part.replace(['[', ','], ".").replace(']', ""));
        let count = if level == depth { usize::MAX } else { levels.get(level).map_or(0, |&n| n) };
        let start = key.len();
        for size in sizes.by_ref().take(count) {
            key.insert(start, offset % size);
            name.extend([".", &(offset % size + 1).to_string()]);
            offset /= size;
        }
    }
    (key, name)
}
