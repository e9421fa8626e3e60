//! Whether the fields that serde was given fill their struct. Only addresses and sizes are looked at.

use std::collections::{BTreeMap, HashMap};

use crate::record::{Declarations, Description, Footprint, Row, Structure, Variant};

/// Where one field lies.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) address: usize,
    pub(super) size: usize,
    pub(super) align: usize,
}

impl Span {
    pub(super) fn of<T: ?Sized>(value: &T) -> Self {
        let address = std::ptr::from_ref(value).addr();
        Self { address, size: size_of_val(value), align: align_of_val(value) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coverage {
    Whole,
    /// What is left would be padding anyway, but may hold a small field.
    Padding,
    /// More is left than alignment explains.
    Gap,
    /// They cannot all be fields of one value.
    Scattered,
}

/// How `fields` cover a struct of `size` bytes, or a variant of an enum of that size.
pub(super) fn of_fields(fields: &mut [Span], size: usize, is_variant: bool) -> Coverage {
    let align = fields.iter().map(|field| field.align).max().unwrap_or(1);
    fields.sort_unstable_by_key(|field| field.address);
    let mut fields = fields.iter().filter(|field| field.size > 0).peekable();
    let start = fields.peek().map_or(0, |field| field.address);
    let (mut end, mut covered, mut has_gap) = (start, 0, false);
    for field in fields {
        if field.address < end {
            return Coverage::Scattered;
        }
        has_gap |= field.address != end.next_multiple_of(field.align);
        (end, covered) = (field.address + field.size, covered + field.size);
    }
    // A variant shares its room with a tag and with larger variants.
    has_gap |= !is_variant && (start % align != 0 || (end - start).next_multiple_of(align) < size);
    match () {
        () if end - start > size => Coverage::Scattered,
        () if has_gap => Coverage::Gap,
        () if covered == size => Coverage::Whole,
        () => Coverage::Padding,
    }
}

/// How fields of these sizes and alignments, wherever they lie, cover a struct of `size` bytes.
pub(super) fn of_sizes(fields: &[Footprint], size: usize) -> Coverage {
    let covered: usize = fields.iter().map(|field| field.size).sum();
    let align = fields.iter().map(|field| field.align).max().unwrap_or(1);
    match () {
        () if covered == size => Coverage::Whole,
        () if covered.next_multiple_of(align) < size => Coverage::Gap,
        () => Coverage::Padding,
    }
}

/// What a struct with a `flatten` field wrote besides fields.
#[derive(Clone, Copy)]
pub(super) enum Entries {
    None,
    OfMap,
    OfRow,
}

/// Whether `fields` fill a struct of `size` bytes, but for a flattened map, which serde never shows.
pub(super) fn is_filled_around_a_map(fields: &[Span], size: usize, entries: Entries) -> bool {
    let covered: usize = fields.iter().map(|field| field.size).sum();
    let align = fields.iter().map(|field| field.align).max().unwrap_or(1);
    let fills =
        |map: usize| (covered + map).next_multiple_of(align.max(align_of::<usize>())) == size;
    let maps = [
        size_of::<BTreeMap<u8, u8>>(),
        size_of::<HashMap<u8, u8>>(),
        size_of::<serde_json::Map<String, serde_json::Value>>(),
    ];
    let (fits_map, fits_row) = (maps.into_iter().any(fills), fills(size_of::<Row>()));
    match entries {
        Entries::OfMap => fits_map,
        Entries::OfRow => fits_row,
        Entries::None => fits_map || fits_row || covered.next_multiple_of(align) == size,
    }
}

/// The footprints of `parts`, if all are known.
pub(super) fn footprints(parts: &[&Description], known: &Declarations) -> Option<Vec<Footprint>> {
    parts.iter().map(|part| known.get(part.type_name)?.footprint).collect()
}

/// The fields of a variant of the enum called `name`.
pub(super) fn fields_of<'a>(variant: &'a Variant, name: &str) -> Vec<&'a Description> {
    match &variant.value {
        // Only a newtype variant's value has a type of its own.
        Some(value) if value.type_name == name => value.parts(),
        value => value.iter().collect(),
    }
}

/// Whether `name` is an enum of unit variants, with no room for more than its tag.
pub(super) fn is_only_a_tag(name: &str, known: &Declarations) -> bool {
    known.get(name).is_some_and(|declaration| match (&declaration.derived, declaration.footprint) {
        (Some(Structure::Enum(variants)), Some(Footprint { size, align, .. })) => {
            // A `repr` may widen the tag, but a lone variant needs none.
            (size == 0 || size == align && variants.len() > 1)
                && variants.iter().all(|variant| variant.value.is_none())
        }
        _ => false,
    })
}

/// Whether the enum called `name` is larger than the fields that it reads and a tag would make it.
pub(super) fn is_too_large(name: &str, known: &Declarations) -> Option<bool> {
    let declaration = known.get(name)?;
    let (Some(Structure::Enum(variants)), Footprint { size, .. }) =
        (&declaration.derived, declaration.footprint?)
    else {
        return None;
    };
    let (mut largest, mut widest) = (0, 1);
    for variant in variants {
        let fields = footprints(&fields_of(variant, name), known)?;
        largest = largest.max(fields.iter().map(|field| field.size).sum());
        widest = fields.iter().fold(widest, |widest, field| field.align.max(widest));
    }
    let tag = usize::from(variants.len() > 1);
    Some((largest + tag).next_multiple_of(widest) < size)
}
