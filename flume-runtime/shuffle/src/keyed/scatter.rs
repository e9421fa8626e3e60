//! Writes one side of a group, a cogroup or a join.

use std::hash::Hash;

use flume_core::Result;
use flume_core::codec::frame;
use flume_core::codec::left_out::{LeftOut, Without};
use flume_core::codec::named_fields::{FieldWriter, put_named};
use flume_core::codec::wire::{Decode, Encode, GroupKey, Lend, Wire};
use flume_core::record::Picking;
use flume_core::stage::{Collector, Worker};
use flume_core::types::shape::{Leaf, Ref};
use flume_core::types::{Own, Witness};

use super::key::put_key;
use super::router::Router;
use crate::lanes::Outlet;

/// Sends each record to its key's partition.
pub struct Scatter<K, KS> {
    router: Router,
    left_out: LeftOut,
    /// Whether values may go as their named fields, and whether one has yet gone whole, through the checks.
    may_name: bool,
    is_naming: bool,
    _key: Wire<K, KS>,
}

impl<K: Decode<KS> + GroupKey, KS> Scatter<K, KS> {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        index: usize,
        operator: u32,
        aligned: bool,
        key: Wire<K, KS>,
    ) -> Self {
        let mut router = Router::new::<K, KS, (), Leaf>(w, Outlet { index, operator, aligned });
        router.allow_streaming();
        Self { router, left_out: LeftOut::default(), may_name: false, is_naming: false, _key: key }
    }
}

impl<K, KS> Scatter<K, KS> {
    /// Allows it to drop records whose key is not in the stage's peer number `peer`.
    #[must_use]
    pub fn filtered_by(mut self, _w: &Worker<'_>, peer: usize) -> Self {
        self.router.filter_by(peer);
        self
    }

    /// Allows it to leave out `fields` of the struct that `positions` lead to in each value. That struct
    /// is `by_named_fields` if all others are fields that [`Self::add_named`] can write.
    #[must_use]
    pub fn leaving_out(
        mut self,
        positions: &[usize],
        (fields, by_named_fields): (u64, bool),
    ) -> Self {
        self.left_out.set(positions, fields);
        self.may_name = by_named_fields && positions.is_empty();
        self
    }

    /// Adds a value under a key. Both may borrow. `read_back` decodes a value, to try it.
    #[inline]
    pub fn add<X, XS, Y: Encode<YS>, YS>(
        &mut self,
        w: &Worker<'_>,
        (key, _): (&X, Witness<XS>),
        (value, _): (&Y, Witness<YS>),
        read_back: impl Fn(&[u8]) -> Result<()>,
    ) where
        X: Encode<XS> + Own<XS, Owned = K, Shape = KS> + Hash,
    {
        if self.router.has_left_home(w) {
            self.router.change_home(w);
        }
        if self.router.append::<_, _, _, Ref<YS>>(
            w,
            key,
            &Without(value, &self.left_out),
            read_back,
        ) {
            self.router.route(w);
        }
    }

    /// The same for a struct of which the reader takes only the `fields`.
    #[inline(always)]
    pub fn add_named<X, XS, Y: Encode<YS>, YS>(
        &mut self,
        w: &Worker<'_>,
        key: (&X, Witness<XS>),
        value: (&Y, Witness<YS>),
        read_back: impl Fn(&[u8]) -> Result<()>,
        fields: impl FnOnce(&mut Picking<'_, Y, FieldWriter<'_>>) -> bool,
    ) where
        X: Encode<XS> + Own<XS, Owned = K, Shape = KS> + Hash,
    {
        if !self.is_naming || self.router.has_left_home(w) {
            self.is_naming = self.may_name;
            return self.add(w, key, value, read_back);
        }
        let batch = &mut self.router.batch;
        let mut outcome = put_key(batch, key.0);
        if outcome.is_ok() {
            outcome = frame::put_with(
                batch,
                #[inline(always)]
                |out| put_named(out, value.0, fields),
            );
        }
        self.router.appended(w, outcome);
    }
}

impl<K, KS> Collector for Scatter<K, KS> {
    fn finish(&mut self, w: &Worker<'_>) {
        self.router.finish(w);
    }
}

/// Fails if `bytes` do not decode as a `T`.
#[inline(never)]
pub fn read_back<'r, T: Lend<'r, S>, S>(bytes: &'r [u8], _: Wire<T, S>) -> Result<()> {
    T::lent_from(bytes).map(drop)
}
