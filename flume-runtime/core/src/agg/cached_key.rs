//! Keeps a key of any type with its value, where nothing says whether the type serializes.

use std::any::{Any, TypeId};
use std::cell::OnceCell;
use std::cmp::Ordering;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::rank::total_order;
use super::ranking::{Ranking, VARYING_KEY};

/// A number or a string is encoded with its value. Any other key is left out then, and computed
/// again when it is next needed.
#[derive(Clone, Debug)]
pub struct CachedKey<K>(OnceCell<K>);

/// Ranks by what a function gives.
pub(super) struct CachedKeys<'f, F>(pub(super) &'f F);

impl<V, K: PartialOrd + 'static, F: Fn(&V) -> K> Ranking<V> for CachedKeys<'_, F> {
    type Key = CachedKey<K>;

    #[inline]
    fn key(&self, value: &V) -> CachedKey<K> {
        CachedKey(self.0(value).into())
    }

    #[inline]
    fn compare(&self, a: &(CachedKey<K>, V), b: &(CachedKey<K>, V)) -> Ordering {
        let [a, b] = [a, b].map(|(cached, value)| {
            cached.0.get_or_init(|| {
                let key = self.0(value);
                assert!(total_order(&key, &self.0(value)).is_eq(), "{VARYING_KEY}");
                key
            })
        });
        total_order(a, b)
    }
}

/// It is no part of its value, so a copy that lacks it is still equal.
impl<K> PartialEq for CachedKey<K> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

macro_rules! encoded_keys {
    ($($type:ty),*) => {
        impl<K: 'static> Serialize for CachedKey<K> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let key = self.0.get().map(|key| key as &dyn Any);
                $(if let Some(key) = key.and_then(<dyn Any>::downcast_ref::<$type>) {
                    return key.serialize(serializer);
                })*
                serializer.serialize_unit()
            }
        }

        impl<'de, K: 'static> Deserialize<'de> for CachedKey<K> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut cached = OnceCell::new();
                $(if TypeId::of::<K>() == TypeId::of::<$type>() {
                    let slot = (&mut cached as &mut dyn Any).downcast_mut::<OnceCell<$type>>();
                    *slot.expect("the types are equal") = <$type>::deserialize(deserializer)?.into();
                    return Ok(Self(cached));
                })*
                <()>::deserialize(deserializer).map(|()| Self(cached))
            }
        }
    };
}
encoded_keys!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, bool, char, String
);
