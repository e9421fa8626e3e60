//! The values of one group.

use std::fmt;
use std::iter::FusedIterator;

use super::cursor::Cursor;
use flume_core::Result;

/// The values that share a key, as `group_by_key` and `cogroup` give them.
///
/// It streams, so a group may be larger than memory. A clone is cheap and starts from the same
/// place, which allows several passes. If the values cannot be read, or the job has stopped, the
/// iterator ends early and the job fails.
///
/// ```
/// use flume_runtime::Values;
///
/// fn above_the_mean(values: Values<f64>) -> usize {
///     let mean = values.clone().sum::<f64>() / values.len() as f64;
///     values.filter(|value| *value > mean).count()
/// }
/// ```
pub struct Values<V> {
    pub(crate) cursor: Cursor,
    pub(crate) decode: fn(&[u8]) -> Result<V>,
}

impl<V> Values<V> {
    /// Whether no value is left, as on the side of a `cogroup` that lacks the key.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.cursor.remaining() == 0
    }
}

impl<V> Iterator for Values<V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        (self.decode)(self.cursor.next()?).map_err(|error| self.cursor.fail(error)).ok()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.cursor.remaining(), Some(self.cursor.remaining()))
    }

    #[inline]
    fn count(self) -> usize {
        self.cursor.remaining()
    }

    fn nth(&mut self, skipped: usize) -> Option<V> {
        for _ in 0..skipped {
            self.cursor.next()?;
        }
        self.next()
    }
}

impl<V> ExactSizeIterator for Values<V> {}

impl<V> FusedIterator for Values<V> {}

impl<V> Clone for Values<V> {
    #[inline]
    fn clone(&self) -> Self {
        Self { cursor: self.cursor.clone(), decode: self.decode }
    }
}

impl<V> fmt::Debug for Values<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Values").field("len", &self.len()).finish_non_exhaustive()
    }
}
