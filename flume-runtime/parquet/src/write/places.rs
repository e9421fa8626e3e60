//! Finds a field by its name, in a time that does not grow with the number of fields.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

/// Up to this many names, comparing each is quicker than hashing one.
const MAX_SEARCHED: usize = 16;

/// An index of one list of fields, which may only grow. It is made when it is first needed.
#[derive(Default)]
pub(super) struct Places(Option<Box<Index>>);

#[derive(Default)]
struct Index {
    /// The first field whose name has each hash.
    by_hash: HashMap<u64, usize>,
    fields: usize,
}

impl Places {
    /// The place of the field `name`, which is usually `likely`.
    #[inline]
    pub(super) fn find<T>(
        &mut self,
        fields: &[T],
        name_of: impl Fn(&T) -> &str,
        name: &str,
        likely: usize,
    ) -> Option<usize> {
        if fields.get(likely).is_some_and(|field| name_of(field) == name) {
            return Some(likely);
        }
        let mut first = 0;
        if fields.len() > MAX_SEARCHED {
            let (index, hash) = (self.0.get_or_insert_default(), FixedState::default());
            for (at, field) in fields.iter().enumerate().skip(index.fields) {
                index.by_hash.entry(hash.hash_one(name_of(field))).or_insert(at);
            }
            index.fields = fields.len();
            first = *index.by_hash.get(&hash.hash_one(name))?;
        }
        (first..fields.len()).find(|&at| name_of(&fields[at]) == name)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn adding_and_finding_fields_out_of_order_looks_at_few_names_for_each() {
        const FIELDS: usize = 2000;
        let (mut fields, mut places, looks) =
            (Vec::<String>::new(), Places::default(), Cell::new(0));
        let mut find = |fields: &[String], name: &str| {
            places.find(
                fields,
                |field| {
                    looks.set(looks.get() + 1);
                    field
                },
                name,
                0,
            )
        };
        for at in 0..FIELDS {
            assert_eq!(find(&fields, &at.to_string()), None);
            fields.push(at.to_string());
        }
        (0..FIELDS).rev().for_each(|at| assert_eq!(find(&fields, &at.to_string()), Some(at)));
        assert!(looks.get() < 5 * FIELDS, "{}", looks.get());
    }
}
