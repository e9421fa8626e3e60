//! Finds the keys of an object that were probably meant for a field which it lacks. As in a CSV
//! header, one in another case stands for the field, and one that is spelled otherwise is an error.

use flume_core::record::Description;
use serde::{Deserialize, Serialize};

use flume_io::source::fault::Fault;
use flume_io::source::names::{is_alike, near_miss, same_name};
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
        let padding = 1 << letter(b' ') | 1 << letter(b'_');
        let mut ends = [padding; 32];
        ends[letter(b' ')] = u32::MAX;
        for name in groups.iter().flatten() {
            match name.trim_matches([' ', '_', '-']).as_bytes() {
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
        self.ends[letter(first)] >> letter(last) & 1 == 1 && is_like_any(key, fields)
    }

    /// Each of `fields` that an object has only in another case, and where its value is. `keys` are
    /// the object's, each with the offset of its value.
    #[cold]
    pub(super) fn in_other_case(
        &self,
        fields: &'static [&'static str],
        keys: &[(&str, usize)],
    ) -> Result<Vec<(&'static str, usize)>, Fault> {
        let (used, unused): (Vec<_>, Vec<_>) = keys.iter().partition(|it| fields.contains(&it.0));
        let mut taken: Vec<&str> = used.iter().map(|&&(key, _)| key).collect();
        let mut found = Vec::new();
        for &field in fields {
            let mut alike = unused.iter().filter(|(key, _)| same_name(key, field));
            if let Some(&&(key, offset)) = alike.next().filter(|_| !self.is_among(field, &taken)) {
                if let Some((other, _)) = alike.next() {
                    let both =
                        format_args!("the keys `{key}` and `{other}` could both be `{field}`");
                    return Err(Fault::new(both));
                }
                taken.push(field);
                found.push((field, offset));
            }
        }
        let missing = fields.iter().filter(|field| !self.is_among(field, &taken));
        let mut misses = missing.flat_map(|field| unused.iter().map(|it| near_miss(field, it.0)));
        misses.find_map(|miss| miss).map_or(Ok(found), |miss| Err(Fault::new(miss)))
    }

    /// Whether one of `keys` is `field` or an alias of it.
    fn is_among(&self, field: &str, keys: &[&str]) -> bool {
        let groups = self.groups.iter().filter(|names| names.iter().any(|name| name == field));
        keys.contains(&field) || groups.flatten().any(|name| keys.contains(&name.as_str()))
    }
}

#[inline(never)]
fn is_like_any(key: &str, fields: &[&str]) -> bool {
    fields.iter().any(|field| is_alike(field, key))
}
