//! How code that sees only bytes asks for the order of rows.
//!
//! A row may borrow from its bytes, so its type differs from one call to the next, and no one
//! comparison could serve them all. Generated code gives a closure instead, which takes a
//! [`SortRequest`] and serves it with a comparison made for that call.

use std::cmp::Ordering;
use std::ops::Range;

use flume_core::agg::generated::VARYING_KEY;
use flume_core::codec::wire::{Lend, Wire};
use flume_core::{Error, ErrorKind, Result};

use super::key::SortKey;

pub(super) type RowOrder<'a> = dyn Fn(SortRequest<'_>) -> Result<()> + 'a;

/// Gives a closure the type of its argument.
#[inline(always)]
pub fn row_order<F: Fn(SortRequest<'_>) -> Result<()>>(order: F) -> F {
    order
}

/// Something to work out about encoded rows.
pub enum SortRequest<'r> {
    /// A row's key.
    Key(&'r [u8], &'r mut SortKey),
    /// The positions of these rows, from the least to the greatest.
    Sort(&'r [&'r [u8]], &'r mut Vec<usize>),
    /// Each row's place among sorted splitters, given those that it may be equal to. Place `2 * i`
    /// is just before splitter `i`, and the next place is for rows equal to it.
    Place {
        /// Empty where a splitter's key is decisive.
        splitters: &'r [&'r [u8]],
        rows: &'r [(&'r [u8], Range<usize>)],
        places: &'r mut Vec<usize>,
    },
}

impl<'r> SortRequest<'r> {
    /// Decodes the rows as `T`, and fills in the result. If `keys_may_vary`, `compare` calls a key
    /// function that is not known to give the same key each time.
    #[inline]
    pub fn serve<T: Lend<'r, S>, S>(
        self,
        _: Wire<T, S>,
        compare: impl Fn(&T, &T) -> Ordering,
        put_key: impl Fn(&T, &mut SortKey),
        keys_may_vary: bool,
    ) -> Result<()> {
        match self {
            Self::Key(row, key) => put_key(&T::lent_from(row)?, key),
            Self::Sort(rows, positions) => {
                let mut decoded = Vec::with_capacity(rows.len());
                for (position, row) in rows.iter().enumerate() {
                    decoded.push((T::lent_from(row)?, position));
                }
                if keys_may_vary
                    && rows.len() > 1
                    && decoded.iter().any(|(row, _)| compare(row, row).is_ne())
                {
                    return Err(Error::new(ErrorKind::Data, VARYING_KEY));
                }
                decoded.sort_unstable_by(|a, b| compare(&a.0, &b.0));
                positions.extend(decoded.iter().map(|row| row.1));
            }
            Self::Place { splitters, rows, places } => {
                let mut decoded: Vec<Option<T>> = splitters.iter().map(|_| None).collect();
                for (row, tied) in rows {
                    let (row, mut tied) = (T::lent_from(row)?, tied.clone());
                    let place = loop {
                        if tied.is_empty() {
                            break 2 * tied.start;
                        }
                        let middle = tied.start.midpoint(tied.end);
                        let splitter = match &mut decoded[middle] {
                            Some(splitter) => splitter,
                            empty => empty.insert(T::lent_from(splitters[middle])?),
                        };
                        match compare(splitter, &row) {
                            Ordering::Less => tied.start = middle + 1,
                            Ordering::Greater => tied.end = middle,
                            Ordering::Equal => break 2 * middle + 1,
                        }
                    };
                    places.push(place);
                }
            }
        }
        Ok(())
    }
}
