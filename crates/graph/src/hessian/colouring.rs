//! Sets of columns of a symmetric matrix whose entries can all be read from the sets' sums.
//!
//! An entry is read in the column of its better connected variable and the row of the other. So the
//! full row of a hyperparameter is never read, and does not force its groups apart.

use std::cmp::Reverse;

/// Columns that are summed in one product.
#[derive(Default)]
pub(super) struct Colour {
    pub columns: Vec<u32>,
    /// The number of each entry that the product gives, and the row that holds it.
    pub readings: Vec<(u32, u32)>,
}

/// Colours the columns greedily, given the `entries` of one triangle and the diagonal.
pub(super) fn colour(size: usize, entries: &[(u32, u32)]) -> Vec<Colour> {
    let mut neighbours = vec![Vec::new(); size];
    for (entry, &(row, column)) in (0..).zip(entries) {
        neighbours[column as usize].push((entry, row));
        neighbours[row as usize].extend((row != column).then_some((entry, column)));
    }
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by_key(|&column| Reverse(neighbours[column].len()));

    let (mut colours, mut is_done) = (Vec::<Colour>::new(), vec![false; size]);
    // The colours that are read in each row, and the last column to which each was forbidden.
    let (mut read_in, mut forbidden) = (vec![Vec::<u32>::new(); size], Vec::new());
    for column in order {
        let mut free = colours.len();
        for &colour in neighbours[column].iter().flat_map(|&(_, row)| &read_in[row as usize]) {
            let last = std::mem::replace(&mut forbidden[colour as usize], column);
            free -= usize::from(last != column);
            // Without this, a dense matrix would take cubic time.
            if free == 0 {
                break;
            }
        }
        let chosen = forbidden.iter().position(|&last| last != column).unwrap_or_else(|| {
            forbidden.push(column);
            colours.push(Colour::default());
            colours.len() - 1
        });
        colours[chosen].columns.push(column as u32);
        for &(entry, row) in neighbours[column].iter().filter(|(_, row)| !is_done[*row as usize]) {
            colours[chosen].readings.push((entry, row));
            read_in[row as usize].push(chosen as u32);
        }
        is_done[column] = true;
    }
    colours
}
