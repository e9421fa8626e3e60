//! Reaches a field through its address. A reference to a field of a packed struct would not compile.

#![allow(unsafe_code)]

/// Gives `&raw const record.field`. Only the macro writes these.
pub(super) type Locate<T, F> = fn(&T) -> *const F;

/// The field, unless it is misaligned or lies outside the record, as behind a `Deref`.
pub(super) fn field_of<T, F>(record: &T, locate: Locate<T, F>) -> Option<&F> {
    let (field, start) = (locate(record), std::ptr::from_ref(record).addr());
    let end = field.addr().checked_sub(start)?.checked_add(size_of::<F>())?;
    // SAFETY: it is the aligned address of a field of `record`, which stays borrowed.
    (end <= size_of::<T>() && field.is_aligned()).then(|| unsafe { &*field })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_reached_only_where_a_reference_to_it_is_valid() {
        #[repr(C, packed)]
        struct Packed(u8, u32);
        #[repr(align(4))]
        struct Aligned(Packed);

        let record = Aligned(Packed(1, 2));
        assert_eq!(field_of(&record, |it| &raw const it.0.0), Some(&1));
        assert_eq!(field_of(&record, |it| &raw const it.0.1), None);
        assert_eq!(field_of(&Box::new((3, 4)), |it| &raw const it.1), None);
        assert_eq!(field_of(&(3, "four"), |it| &raw const it.1), Some(&"four"));
    }
}
