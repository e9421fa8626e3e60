//! Tells a key that borrows from the element itself from one that borrows from what the element
//! points to. All of it is for code that never runs.

use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;

use super::walk::{Keep, TurnOwned};

/// A place of type `T`. `Mode` is [`TurnOwned`] while no reference lies on the way to it from the
/// element.
pub struct Place<Mode, T: ?Sized>(Mode, PhantomData<T>);

/// The element itself.
pub fn inside<T>(_element: &T) -> Place<TurnOwned, T> {
    Place(TurnOwned, PhantomData)
}

/// A type that owns whatever its methods lend.
pub trait Owner {}

impl Owner for String {}
impl Owner for PathBuf {}
impl<T: ?Sized> Owner for Box<T> {}
impl<T: ?Sized> Owner for Arc<T> {}
impl Owner for Vec<u8> {}
impl Owner for Vec<String> {}
impl<T: Owner> Owner for Option<T> {}

impl<Mode, T: ?Sized> Place<Mode, T> {
    /// What to do about a reference to this place.
    pub fn borrowed(self) -> Mode {
        self.0
    }
}

#[doc(hidden)]
impl<Mode, T: ?Sized> Place<Mode, &T> {
    pub fn __flume_enter<Field: ?Sized>(self, _: &Field) -> Place<Keep, Field> {
        Place(Keep, PhantomData)
    }

    pub fn __flume_mode(self) -> Mode {
        self.0
    }
}

#[doc(hidden)]
impl<Mode, T: ?Sized> Place<Mode, Option<&T>> {
    pub fn __flume_mode(self) -> Mode {
        self.0
    }
}

#[doc(hidden)]
impl<Mode, T: Owner> Place<Mode, T> {
    pub fn __flume_view<View>(self, _: &View) -> Place<Mode, View> {
        Place(self.0, PhantomData)
    }
}

/// What holds of any other place.
#[doc(hidden)]
pub trait AnyPlace<Mode>: Sized {
    fn __flume_enter<Field: ?Sized>(self, _: &Field) -> Place<Mode, Field>;

    fn __flume_view<View>(self, _: &View) -> Place<Keep, View> {
        Place(Keep, PhantomData)
    }

    fn __flume_mode(self) -> Keep {
        Keep
    }
}

impl<Mode, T: ?Sized> AnyPlace<Mode> for Place<Mode, T> {
    fn __flume_enter<Field: ?Sized>(self, _: &Field) -> Place<Mode, Field> {
        Place(self.0, PhantomData)
    }
}

impl Keep {
    /// A key turns owned if any of its parts has to.
    pub fn or<Other>(self, other: Other) -> Other {
        other
    }
}

impl TurnOwned {
    /// As [`Keep::or`].
    #[must_use]
    pub fn or<Other>(self, _: Other) -> Self {
        self
    }
}
