//! Numbers the rows of a batch by the dictionary codes of the columns that a key is made of.

use flume_core::choices::Choice;
use flume_core::stage::Worker;

use super::column::{Column, Shape};

/// The accumulators of more codes would not stay in the cache, and a combiner's batches hide that wait.
const MOST_CODES: usize = 1 << 14;
/// The same, if a test forces it.
const MOST_FORCED_CODES: usize = 1 << 20;
/// The first row with each code gains nothing.
const ROWS_PER_CODE: u64 = 4;

/// Gives each slot's code to `codes`, and says how many codes a row group of `rows` has. `None`, with no
/// codes, if a column's batch is not all from its dictionary, or the codes are too many.
pub(super) fn combine<'c>(
    w: &Worker<'_>,
    columns: impl Iterator<Item = &'c Column>,
    (slots, rows): (usize, u64),
    codes: &mut Vec<u32>,
) -> Option<usize> {
    let coded = columns.map(|column| {
        let Shape::Leaf(leaf) = &column.shape else { return None };
        let chunk = leaf.decoder.as_ref().filter(|chunk| chunk.looked_up.len() == slots)?;
        // Null has the code after the dictionary's last.
        Some((&chunk.looked_up, &column.nulls, chunk.dictionary.len()))
    });
    let coded = coded.collect::<Option<Vec<_>>>()?;
    let count = coded.iter().try_fold(1_usize, |count, (.., null)| count.checked_mul(null + 1))?;
    let pays = count <= MOST_CODES && count as u64 * ROWS_PER_CODE <= rows;
    if count > MOST_FORCED_CODES || !w.context().options.chooses(Choice::DictionaryCodes, pays) {
        return None;
    }
    codes.resize(slots, 0);
    for (own, nulls, null) in coded {
        let (null, each) = (null as u32, codes.iter_mut().zip(own));
        if nulls.is_empty() {
            each.for_each(|(code, own)| *code = *code * (null + 1) + own);
        } else {
            for ((code, &own), &is_null) in each.zip(nulls) {
                *code = *code * (null + 1) + if is_null { null } else { own };
            }
        }
    }
    Some(count)
}
