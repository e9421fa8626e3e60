//! Reaches a field through its address. A reference to a field of a packed struct would not compile,
//! and neither would an assignment through a `Deref`.

#![allow(unsafe_code)]

/// Gives `&raw const record.field`. Only the macro writes these.
pub type Locate<T, F> = fn(&T) -> *const F;

/// Where the field starts, unless it is misaligned or lies outside the record, as behind a `Deref`.
/// Once inlined this is a constant, so a record that is reached this way can stay in registers.
#[inline(always)]
fn offset_of<T, F>(record: &T, locate: Locate<T, F>) -> Option<usize> {
    let offset = locate(record).addr().wrapping_sub(std::ptr::from_ref(record).addr());
    let is_aligned = align_of::<F>() <= align_of::<T>() && offset.is_multiple_of(align_of::<F>());
    (is_aligned && offset <= size_of::<T>().checked_sub(size_of::<F>())?).then_some(offset)
}

/// The field, if a reference to it is valid.
#[inline(always)]
pub fn field_of<T, F>(record: &T, locate: Locate<T, F>) -> Option<&F> {
    let offset = offset_of(record, locate)?;
    // SAFETY: it is the aligned address of a field of `record`, which stays borrowed.
    Some(unsafe { &*std::ptr::from_ref(record).byte_add(offset).cast() })
}

/// The same, to change it.
#[inline(always)]
pub(super) fn field_of_mut<T, F>(record: &mut T, locate: Locate<T, F>) -> Option<&mut F> {
    let offset = offset_of(record, locate)?;
    // SAFETY: it is the aligned address of a field of `record`, which stays borrowed exclusively.
    Some(unsafe { &mut *std::ptr::from_mut(record).byte_add(offset).cast() })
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

        let mut pair = (3, "four");
        *field_of_mut(&mut pair, |it| &raw const it.1).unwrap() = "five";
        assert_eq!(field_of(&pair, |it| &raw const it.1), Some(&"five"));
    }
}
