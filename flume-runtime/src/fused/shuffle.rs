//! `shuffle`: an order that depends only on the seed and on which elements there are.
//!
//! Equal elements are counted first, so that each copy can draw a place of its own. The copies are
//! then sorted by their places. They travel as bytes, so they may borrow and need not be `Hash + Eq`.

use flume_core::agg::Aggregator;
use flume_core::codec::wire::{Encode, Lend, Wire};
use flume_core::digest::digest_of;
use flume_core::stage::Worker;
use flume_core::types::Witness;
use flume_core::{Error, ErrorKind};
use flume_shuffle::attempt;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

/// An encoded element, after its digest or its place.
pub type Numbered = (u128, Vec<u8>);

/// Encodes an element, and pairs it with a digest that equal elements share.
#[inline]
pub fn encode_element<T: Encode<S> + Serialize, S>(
    w: &Worker<'_>,
    operator: u32,
    element: &T,
    _: Witness<S>,
) -> Option<Numbered> {
    attempt(w, operator, || {
        let mut bytes = Vec::with_capacity(2 * size_of::<T>());
        element.encode(&mut bytes)?;
        // What goes through serde has several encodings, such as the orders of a `HashMap`.
        let digest = if T::PLAIN { Some(xxh3_128(&bytes)) } else { digest_of(element) };
        let refused = || Error::new(ErrorKind::Data, "an element refused to be serialized");
        Ok((digest.ok_or_else(refused)?, bytes))
    })
}

/// The element again, which may borrow from its bytes.
#[inline]
pub fn decode_element<'r, T: Lend<'r, S>, S>(
    w: &Worker<'_>,
    operator: u32,
    (_, bytes): &'r Numbered,
    _: Wire<T, S>,
) -> Option<T> {
    attempt(w, operator, || T::lent_from(bytes))
}

/// Counts equal elements, and keeps one of them.
pub struct Copies;

impl Aggregator<Vec<u8>> for Copies {
    type Accumulator = (u64, Vec<u8>);
    type Output = (u64, Vec<u8>);

    fn create(&self) -> (u64, Vec<u8>) {
        (0, Vec::new())
    }

    #[inline]
    fn add(&self, copies: &mut (u64, Vec<u8>), bytes: Vec<u8>) {
        self.merge(copies, (1, bytes));
    }

    #[inline]
    fn merge(&self, copies: &mut (u64, Vec<u8>), other: (u64, Vec<u8>)) {
        if copies.0 == 0 { *copies = other } else { copies.0 += other.0 }
    }

    fn finish(&self, copies: (u64, Vec<u8>)) -> (u64, Vec<u8>) {
        copies
    }
}

/// Which of the possible orders to give.
#[derive(Serialize, Deserialize)]
pub struct Seed(u64);

impl Seed {
    /// Any number serves.
    #[must_use]
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Each copy of an element, with its place.
    pub fn places(
        &self,
        (digest, (copies, bytes)): (u128, (u64, Vec<u8>)),
    ) -> impl Iterator<Item = Numbered> + use<> {
        let seed = self.0;
        let place = move |copy: u64| {
            let input = [digest.to_le_bytes(), u128::from(copy).to_le_bytes()];
            xxh3_128_with_seed(input.as_flattened(), seed)
        };
        (0..).map(place).zip(std::iter::repeat_n(bytes, copies as usize))
    }
}
