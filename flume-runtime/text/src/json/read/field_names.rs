//! Finds the keys of an object that were probably meant for a field which it lacks. As in a CSV
//! header, one in another case stands for the field, and one that is spelled otherwise is an error.

use flume_core::record::{Description, bind, is_alike, same_name};
use serde::{Deserialize, Serialize};

use flume_io::source::fault::Fault;
use flume_io::source::partition::names_of_fields;

/// The fields of all the structs in a record.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FieldNames {
    /// For each, its name and its aliases.
    groups: Vec<Vec<String>>,
    /// By a name's first letter, a bit for each last letter that it may have. Most keys that no
    /// field takes are ruled out by this alone.
    ends: [u32; 32],
}

/// The same for a letter in either case.
#[inline(always)]
fn letter(byte: u8) -> usize {
    usize::from(byte % 32)
}

impl FieldNames {
    pub(super) fn of(record: &Description) -> Self {
        let (mut groups, mut waiting) = (Vec::new(), vec![record]);
        while let Some(part) = waiting.pop() {
            groups.extend(names_of_fields(part.fields().unwrap_or_default()));
            waiting.extend(part.parts());
        }
        let mut ends = [0; 32];
        for name in groups.iter().flatten() {
            match name.trim_matches(|c: char| !c.is_alphanumeric()).as_bytes() {
                bytes @ [first, ..] if bytes.is_ascii() => {
                    ends[letter(*first)] |= 1 << letter(bytes[bytes.len() - 1]);
                }
                _ => ends = [u32::MAX; 32],
            }
        }
        Self { groups, ends }
    }

    /// Whether `key`, which a struct has passed over, is much like one of its `fields`.
    #[inline(always)]
    pub(super) fn resembles(&self, key: &str, fields: &[&str]) -> bool {
        let (Some(&first), Some(&last)) = (key.as_bytes().first(), key.as_bytes().last()) else {
            return false;
        };
        let has_letter_ends = first.is_ascii_alphanumeric() && last.is_ascii_alphanumeric();
        (!has_letter_ends || self.ends[letter(first)] >> letter(last) & 1 == 1)
            && is_like_any(key, fields)
    }

    /// Each of `fields` that an object has only in another case, and where its value is. `keys` are
    /// the object's, each with the offset of its value.
    #[cold]
    pub(super) fn in_other_case(
        &self,
        fields: &'static [&'static str],
        keys: &[(&str, usize)],
    ) -> Result<Vec<(&'static str, usize)>, Fault> {
        // Serde lists a field's name and its aliases together.
        let are_one = |a: &&str, b: &&str| {
            self.groups
                .iter()
                .any(|names| [a, b].iter().all(|name| names.iter().any(|it| it == *name)))
        };
        let groups =
            fields.chunk_by(are_one).map(|it| it.iter().map(|&it| it.to_owned()).collect());
        let (groups, names): (Vec<Vec<String>>, Vec<_>) =
            (groups.collect(), keys.iter().map(|&(key, _)| key).collect());
        let bound = bind(&groups, &names, &[]).map_err(Fault::new)?.into_iter().flatten();
        let recased = bound.filter(|it| it.name != names[it.column]);
        Ok(recased
            .filter_map(|it| {
                Some((*fields.iter().find(|&&name| name == it.name)?, keys[it.column].1))
            })
            .collect())
    }
}

#[inline(never)]
fn is_like_any(key: &str, fields: &[&str]) -> bool {
    fields.iter().any(|field| is_alike(field, key) || same_name(field, key))
}
