//! The columns of values that are not there: those of a `None`, and of a file with no records.
//! Serializing does not show them, so they come from the record's description.

use flume_core::record::{Description, Structure, describe, name_of};
use flume_core::types::shape::{
    Leaf, List, Maybe, Opaque, PathText, Ref, Slice, Text, for_each_tuple,
};
use serde::{Deserialize, Serialize};

/// For each column, the fields that lead to it.
type Paths = Vec<Vec<String>>;

/// What a record's type says about its columns.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Absent {
    /// The columns of each `Option` in it that is more than one cell, by the name of its type.
    options: Vec<(String, Paths)>,
    pub(super) record: Option<Paths>,
}

impl Absent {
    /// For records of type `T` and shape `S`.
    #[must_use]
    pub fn of<T: Columned<S>, S>() -> Self {
        let mut absent = Self::default();
        absent.record = T::columns(&mut absent);
        absent
    }

    #[inline]
    pub(super) fn columns(&self, option: &str) -> Option<&Paths> {
        self.options.iter().find(|(name, _)| name == option).map(|(_, paths)| paths)
    }

    fn note(&mut self, option: &str, paths: &Paths) {
        if *paths != [Vec::<String>::new()] && self.columns(option).is_none() {
            self.options.push((option.to_owned(), paths.clone()));
        }
    }

    fn note_options_in(&mut self, description: &Description) {
        if let (Structure::Option(_), Some(paths)) = (&description.structure, paths_of(description))
        {
            self.note(description.type_name, &paths);
        }
        description.parts().into_iter().for_each(|part| self.note_options_in(part));
    }
}

fn paths_of(description: &Description) -> Option<Paths> {
    let owned = |path: Vec<&str>| path.into_iter().map(str::to_owned).collect();
    Some(description.column_paths()?.into_iter().map(owned).collect())
}

/// A record of shape `S`. A tuple that holds a reference to a struct has no `Deserialize` to be
/// described by, so tuples are taken apart by their shape.
pub trait Columned<S> {
    /// Its columns, if they are fixed. The `Option`s among them are noted in `absent`.
    fn columns(absent: &mut Absent) -> Option<Paths>;
}

impl<'de, T: Deserialize<'de>> Columned<Opaque> for T {
    fn columns(absent: &mut Absent) -> Option<Paths> {
        absent.note_options_in(describe::<T>());
        paths_of(describe::<T>())
    }
}

impl<S, T: Columned<S>> Columned<Maybe<S>> for Option<T> {
    fn columns(absent: &mut Absent) -> Option<Paths> {
        T::columns(absent).inspect(|paths| absent.note(name_of::<Self>(), paths))
    }
}

impl<S, T: Columned<S>> Columned<Ref<S>> for &T {
    fn columns(absent: &mut Absent) -> Option<Paths> {
        T::columns(absent)
    }
}

macro_rules! flat {
    ($($shape:ident $(<$inner:ident>)? => $columns:expr),*) => {$(
        impl<T $(, $inner)?> Columned<$shape $(<$inner>)?> for T {
            fn columns(_: &mut Absent) -> Option<Paths> {
                $columns
            }
        }
    )*};
}
flat! {
    Leaf => Some(vec![Vec::new()]),
    Text => Some(vec![Vec::new()]),
    PathText => Some(vec![Vec::new()]),
    List<S> => None,
    Slice<S> => None
}

macro_rules! tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        impl<$($shape, $type: Columned<$shape>),*> Columned<($($shape,)*)> for ($($type,)*) {
            fn columns(absent: &mut Absent) -> Option<Paths> {
                let parts: Option<Vec<Paths>> = [$($type::columns(absent)),*].into_iter().collect();
                Some(parts?.concat())
            }
        }
    };
}
for_each_tuple!(tuple);
