//! Which rows each kind of join gives.

use std::mem::ManuallyDrop;

/// The rows that a join wants. Arrays have the left side first.
#[derive(Clone, Copy)]
pub struct Wants {
    /// Every pair of rows with equal keys.
    pub(super) pairs: bool,
    /// A row by itself, if the other side has its key.
    pub(super) matched: [bool; 2],
    /// A row by itself, if the other side lacks its key.
    pub(super) unmatched: [bool; 2],
}

impl Wants {
    #[inline]
    pub(super) fn alone(self, side: usize, has_match: bool) -> bool {
        if has_match { self.matched[side] } else { self.unmatched[side] }
    }
}

/// A value that might have to be dropped cannot stay in registers.
type Side<T> = Option<ManuallyDrop<T>>;

/// A kind of join.
pub trait JoinKind {
    /// What is paired with the key, if the left values are `A` and the right ones `B`.
    type Row<A, B>;
    /// The rows that it gives.
    const WANTS: Wants;

    /// Builds a row. It is `Some`, and takes each side that is there, for whatever `WANTS` asks for.
    fn row<A, B>(left: Side<A>, right: Side<B>) -> Option<Self::Row<A, B>>;
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident: $row:ty, $wants:expr, |$left:ident, $right:ident| $body:expr;)*) => {$(
        $(#[$doc])*
        pub struct $kind;

        impl JoinKind for $kind {
            type Row<A, B> = $row;
            const WANTS: Wants = $wants;

            #[inline(always)]
            fn row<A, B>($left: Side<A>, $right: Side<B>) -> Option<$row> {
                $body
            }
        }
    )*};
}

#[inline(always)]
fn own<T>(value: ManuallyDrop<T>) -> T {
    ManuallyDrop::into_inner(value)
}

const NOTHING: Wants = Wants { pairs: false, matched: [false; 2], unmatched: [false; 2] };
const PAIRS: Wants = Wants { pairs: true, ..NOTHING };
const LEFT: [bool; 2] = [true, false];

kinds! {
    /// `join`.
    Inner: (A, B), PAIRS, |left, right| left.zip(right).map(|(left, right)| (own(left), own(right)));
    /// `left_join`.
    Left: (A, Option<B>), Wants { unmatched: LEFT, ..PAIRS }, |left, right| Some((own(left?), right.map(own)));
    /// `full_join`.
    Full: (Option<A>, Option<B>), Wants { unmatched: [true; 2], ..PAIRS }, |left, right| Some((left.map(own), right.map(own)));
    /// `semi_join`.
    Semi: A, Wants { matched: LEFT, ..NOTHING }, |left, _right| left.map(own);
    /// `anti_join`.
    Anti: A, Wants { unmatched: LEFT, ..NOTHING }, |left, _right| left.map(own);
}
