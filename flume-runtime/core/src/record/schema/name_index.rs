//! Finds a name among many, in a time that does not grow with their number.

use std::collections::HashMap;

/// Up to this many names, comparing each is quicker than hashing one.
pub(crate) const MAX_SEARCHED: usize = 24;

/// The places of a list of names, which may only grow. Those that are the same to
/// [`same_name`](super::same_name) are filed together.
#[derive(Clone, Debug, Default)]
pub struct NameIndex(Option<Box<Filed>>);

#[derive(Clone, Debug, Default)]
struct Filed {
    places: HashMap<u64, Vec<usize>>,
    count: usize,
}

impl NameIndex {
    pub(crate) fn add(&mut self, name: &str, place: usize) {
        let filed = self.0.get_or_insert_default();
        filed.places.entry(hash(name)).or_default().push(place);
        filed.count += 1;
    }

    /// The places of all names like `name`, and perhaps of others, in the order added.
    #[inline]
    pub(crate) fn candidates(&self, name: &str) -> &[usize] {
        self.0.as_ref().and_then(|it| it.places.get(&hash(name))).map_or(&[], Vec::as_slice)
    }

    /// Like [`Self::candidates`], after filing those of `fields` that are new.
    pub(crate) fn among<T>(
        &mut self,
        fields: &[T],
        name_of: impl Fn(&T) -> &str,
        name: &str,
    ) -> &[usize] {
        let filed = self.0.as_ref().map_or(0, |filed| filed.count);
        (filed..fields.len()).for_each(|at| self.add(name_of(&fields[at]), at));
        self.candidates(name)
    }

    /// The place among `fields` of exactly `name`, which is usually `likely`.
    #[inline]
    pub fn find<T>(
        &mut self,
        fields: &[T],
        name_of: impl Fn(&T) -> &str,
        name: &str,
        likely: usize,
    ) -> Option<usize> {
        let is_it = |&at: &usize| fields.get(at).is_some_and(|field| name_of(field) == name);
        if is_it(&likely) {
            Some(likely)
        } else if fields.len() <= MAX_SEARCHED {
            (0..fields.len()).find(is_it)
        } else {
            self.among(fields, &name_of, name).iter().copied().find(is_it)
        }
    }
}

/// FNV-1a, which takes its bytes one at a time, so that ASCII needs no buffer to be lowercased in.
#[inline]
fn hash(name: &str) -> u64 {
    let of = |name: &str| {
        name.trim().bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01b3)
        })
    };
    if name.is_ascii() { of(name) } else { of(&name.to_lowercase()) }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn adding_and_finding_fields_out_of_order_looks_at_few_names_for_each() {
        const FIELDS: usize = 2000;
        let (mut fields, mut places, looks) =
            (Vec::<String>::new(), NameIndex::default(), Cell::new(0));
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
