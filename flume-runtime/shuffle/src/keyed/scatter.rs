//! Writes one side of a group, a cogroup or a join.

use std::hash::Hash;

use super::key::put_key;
use super::router::Router;
use crate::lanes::Outlet;
use flume_core::codec::wire::{Decode, Encode, GroupKey, Wire};
use flume_core::stage::Worker;
use flume_core::types::{Own, Witness};

/// Sends each record to its key's partition.
pub struct Scatter<K, KS, V, VS> {
    router: Router,
    _types: (Wire<K, KS>, Wire<V, VS>),
}

impl<K: Decode<KS> + GroupKey, KS, V: Decode<VS>, VS> Scatter<K, KS, V, VS> {
    /// Writes to the stage's output number `index`.
    #[must_use]
    pub fn new(
        w: &Worker<'_>,
        index: usize,
        operator: u32,
        aligned: bool,
        key: Wire<K, KS>,
        value: Wire<V, VS>,
    ) -> Self {
        let mut router = Router::new::<K, KS, V, VS>(w, Outlet { index, operator, aligned });
        router.allow_bypass(w);
        Self { router, _types: (key, value) }
    }
}

impl<K, KS, V, VS> Scatter<K, KS, V, VS> {
    /// Allows it to drop records whose key is not in the stage's peer number `peer`.
    #[must_use]
    pub fn filtered_by(mut self, _w: &Worker<'_>, peer: usize) -> Self {
        self.router.filter_by(peer);
        self
    }

    /// Adds a record, which may borrow.
    #[inline]
    pub fn add<X, XS, Y, YS>(
        &mut self,
        w: &Worker<'_>,
        key: &X,
        _: Witness<XS>,
        value: &Y,
        _: Witness<YS>,
    ) where
        X: Encode<XS> + Own<XS, Owned = K, Shape = KS> + Hash,
        Y: Encode<YS> + Own<YS, Owned = V, Shape = VS>,
    {
        if self.router.has_left_home(w) {
            self.router.change_home(w);
        }
        let batch = &mut self.router.batch;
        let outcome = put_key(batch, key).and_then(|()| value.put_frame(batch));
        self.router.appended(w, outcome);
    }

    /// Does nothing: a shuffle has no order.
    pub fn end_task(&mut self, _w: &Worker<'_>) {}

    /// Writes what is still buffered.
    pub fn finish(&mut self, w: &Worker<'_>) {
        self.router.finish(w);
    }
}
