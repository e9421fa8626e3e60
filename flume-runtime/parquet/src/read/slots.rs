//! Moves the values of a batch into their slots.

/// Adds the `entries` at `codes`. With `wanted`, the other positions get `gap`.
pub(super) fn gather<T: Copy>(
    to: &mut Vec<T>,
    entries: &[T],
    codes: &[u32],
    wanted: Option<&[u32]>,
    gap: T,
) {
    match wanted {
        _ if entries.is_empty() => {}
        None => to.extend(codes.iter().map(|&code| entries[code as usize])),
        Some(wanted) => {
            let start = to.len();
            to.resize(start + codes.len(), gap);
            let added = &mut to[start..];
            wanted.iter().for_each(|&at| added[at as usize] = entries[codes[at as usize] as usize]);
        }
    }
}

/// A vector that is empty stays so: it is not the column's, or every slot is null.
pub(super) fn spread<T: Copy>(values: &mut Vec<T>, nulls: &[bool], gap: T) {
    let mut left = values.len();
    if left == 0 {
        return;
    }
    values.resize(nulls.len(), gap);
    // A null's slot gets a copy of a neighbour, which spares a branch that cannot be predicted.
    for (slot, &is_null) in nulls.iter().enumerate().rev() {
        left -= usize::from(!is_null);
        values[slot] = values[left];
    }
}
