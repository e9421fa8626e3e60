//! The fields of a shuffled value that nothing after the shuffle reads.

/// What a value may be written without. Whoever reads it back gets placeholders there.
#[derive(Default)]
pub struct LeftOut {
    /// If it is a struct, a bit for each such field, in the order of its description.
    pub(super) fields: u64,
    /// If it is a tuple, the same for each element.
    parts: Vec<LeftOut>,
}

/// A value that is encoded without some of its fields.
pub struct Without<'a, T>(pub &'a T, pub &'a LeftOut);

impl LeftOut {
    /// Leaves out `fields` of the struct that `positions` lead to, through nested tuples.
    pub fn set(&mut self, positions: &[usize], fields: u64) {
        let Some((&first, rest)) = positions.split_first() else { return self.fields = fields };
        self.parts.resize_with(self.parts.len().max(first + 1), Self::default);
        self.parts[first].set(rest, fields);
    }

    #[inline(always)]
    pub(super) fn part(&self, position: usize) -> &Self {
        static NOTHING: LeftOut = LeftOut { fields: 0, parts: Vec::new() };
        self.parts.get(position).unwrap_or(&NOTHING)
    }
}
