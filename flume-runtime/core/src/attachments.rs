//! Lets a crate above this one keep state of its own beside a run, a dataset or a transform.

use std::any::Any;
use std::sync::OnceLock;

/// At most one value of each type. None is ever removed, so each can be lent for as long as the set.
pub struct Attachments<A: ?Sized = dyn Any + Send + Sync>(OnceLock<Box<(Box<A>, Self)>>);

impl<A: ?Sized> Default for Attachments<A> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

macro_rules! get_or_default {
    ($($bound:ident),*) => {
        impl Attachments<dyn Any $(+ $bound)*> {
            /// The value of type `T`, which is made when it is first asked for.
            pub fn get<T: Any + Default $(+ $bound)*>(&self) -> &T {
                let (first, rest) =
                    &**self.0.get_or_init(|| Box::new((Box::<T>::default(), Self::default())));
                first.downcast_ref().unwrap_or_else(|| rest.get())
            }
        }
    };
}
get_or_default!();
get_or_default!(Send, Sync);

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn each_type_has_one_value() {
        let attachments = Attachments::<dyn Any>::default();
        attachments.get::<Cell<u8>>().set(1);
        attachments.get::<Cell<u16>>().set(2);
        assert_eq!(attachments.get::<Cell<u8>>().get(), 1);
        assert_eq!(attachments.get::<Cell<u16>>().get(), 2);
    }
}
