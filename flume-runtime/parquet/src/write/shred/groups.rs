//! Structs, tuples, lists and maps that serde is in the middle of.

use serde::ser::{self, Serialize};

use super::super::header::{Names, place_of};
use super::super::tree::Kind;
use super::{Place, Result, Slot, usual};
use flume_io::json_text::Checked;
use flume_io::sink::fault::{Fault, column_name};

/// A struct or a tuple.
pub(in super::super) struct Fields<'a, 's> {
    slot: Slot<'a, 's>,
    /// Whether these are all the values of a record, which a header must then number.
    is_record: bool,
}

impl<'a, 's> Fields<'a, 's> {
    #[inline(always)]
    pub(super) fn of_struct(slot: Slot<'a, 's>) -> Result<Self> {
        if slot.place == Place::Record {
            return Ok(Self { slot, is_record: true });
        }
        let slot = slot.own()?;
        slot.node.require(Kind::Struct, slot.growth)?;
        Ok(Self { slot, is_record: false })
    }

    #[inline(always)]
    pub(super) fn of_tuple(slot: Slot<'a, 's>) -> Result<Self> {
        match slot.place {
            Place::Own => Self::of_struct(slot),
            place => Ok(Self {
                slot: Slot { place: Place::NextColumn, ..slot },
                is_record: place == Place::Record,
            }),
        }
    }

    #[inline(always)]
    fn add_next<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        let Slot { node, place, rep, growth, .. } = &mut self.slot;
        if *place == Place::NextColumn {
            return Slot::new(node, *place, *rep, growth).fill(value);
        }
        let at = node.next_place(growth)?;
        Slot::new(node.field(at)?, Place::Own, *rep, growth).fill(value)
    }

    #[inline(never)]
    fn add_named<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
        let at = if self.slot.node.expects(name) {
            self.slot.node.next += 1;
            self.slot.node.next - 1
        } else {
            self.find(name)?
        };
        let Slot { node, rep, growth, .. } = &mut self.slot;
        Slot::new(&mut node.children[at], Place::Own, *rep, growth).fill_field(value)
    }

    /// Finds a struct's field that did not come next last time.
    #[cold]
    fn find(&mut self, name: &'static str) -> Result<usize> {
        let Slot { node, growth, .. } = &mut self.slot;
        let at = match self.is_record && growth.settings.header.is_some() {
            true => node.next_place(growth)?,
            false => node.find_or_add(name, node.next, growth)?,
        };
        node.field(at)?.serde_name = Some(name);
        Ok(at)
    }

    #[inline(always)]
    fn close(self) -> Result {
        let Slot { node, place, rep, growth, .. } = self.slot;
        match &growth.settings.header {
            _ if place == Place::Own => node.end_struct(rep, &mut growth.size),
            Some(header) if self.is_record && header.len() != node.next => {
                return Err(miscounted(header.len(), node.next));
            }
            _ => {}
        }
        Ok(())
    }
}

#[cold]
fn miscounted(named: usize, found: usize) -> Fault {
    Fault::new(format_args!("`.header(..)` names {named} columns, and a record has {found}"))
}

macro_rules! positional {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for Fields<'_, '_> {
            type Ok = ();
            type Error = Fault;

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
                self.add_next(value)
            }

            #[inline(always)]
            fn end(self) -> Result {
                self.close()
            }
        }
    )*};
}

positional!(SerializeTuple::serialize_element, SerializeTupleStruct::serialize_field);

impl ser::SerializeStruct for Fields<'_, '_> {
    type Ok = ();
    type Error = Fault;

    #[inline(always)]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result {
        let Slot { node, rep, growth, .. } = &mut self.slot;
        if node.expects(name)
            && let field = &mut node.children[node.next]
            && let Some(cost) = usual::push(&mut field.leaf, value)
        {
            field.push_level(field.def, *rep);
            node.next += 1;
            growth.size += cost;
            return Ok(());
        }
        self.add_named(name, value)
    }

    fn skip_field(&mut self, name: &'static str) -> Result {
        self.serialize_field(name, &())
    }

    #[inline(always)]
    fn end(self) -> Result {
        self.close()
    }
}

/// A list, or a map within a record.
pub(in super::super) struct Entries<'a, 's> {
    slot: Slot<'a, 's>,
    count: usize,
}

impl<'a, 's> Entries<'a, 's> {
    pub(super) fn new(slot: Slot<'a, 's>, kind: Kind) -> Result<Self> {
        let slot = slot.own()?;
        slot.node.require(kind, slot.growth)?;
        Ok(Self { slot, count: 0 })
    }

    #[inline]
    fn add<T: Serialize + ?Sized>(&mut self, child: usize, value: &T) -> Result {
        let Slot { node, rep, growth, .. } = &mut self.slot;
        let rep = if self.count == 0 { *rep } else { node.depth + 1 };
        self.count += usize::from(child + 1 == node.children.len());
        Slot::new(&mut node.children[child], Place::Own, rep, growth).fill(value)
    }
}

impl ser::SerializeSeq for Entries<'_, '_> {
    type Ok = ();
    type Error = Fault;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.add(0, value)
    }

    fn end(mut self) -> Result {
        if self.count == 0 {
            self.slot.learn_type()?;
            let Slot { node, rep, growth, .. } = self.slot;
            node.push_absent(&[node.def], &[rep], &mut growth.size);
        }
        Ok(())
    }
}

pub(in super::super) enum Map<'a, 's> {
    /// Its keys name columns. `at` is the place of the last.
    Fields {
        fields: Fields<'a, 's>,
        names: Names,
        at: usize,
    },
    Entries(Entries<'a, 's>),
}

impl<'a, 's> Map<'a, 's> {
    /// A map of no stated length is how serde shows a struct with a `flatten` field.
    pub(super) fn new(slot: Slot<'a, 's>, len: Option<usize>) -> Result<Self> {
        if len.is_some() && slot.place != Place::Record {
            return Entries::new(slot, Kind::Map).map(Self::Entries);
        }
        let names = if len.is_some() { Names::Kept } else { Names::MayBeReplaced };
        Ok(Self::Fields {
            fields: Fields { is_record: false, ..Fields::of_struct(slot)? },
            names,
            at: 0,
        })
    }
}

impl ser::SerializeMap for Map<'_, '_> {
    type Ok = ();
    type Error = Fault;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        match self {
            Self::Entries(entries) => entries.add(0, key),
            Self::Fields {
                fields: Fields { slot: Slot { node, place, growth, .. }, .. },
                names,
                at,
            } => {
                let name = column_name(&Checked(key))?;
                *at = match place {
                    Place::Record => place_of(node, &name, node.next, *names, growth)?,
                    _ => node.find_or_add(&name, node.next, growth)?,
                };
                Ok(())
            }
        }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        match self {
            Self::Entries(entries) => entries.add(1, value),
            Self::Fields {
                fields: Fields { slot: Slot { node, rep, growth, .. }, .. },
                at,
                ..
            } => Slot::new(node.field(*at)?, Place::Own, *rep, growth).fill(value),
        }
    }

    fn end(self) -> Result {
        match self {
            Self::Fields { fields, .. } => fields.close(),
            Self::Entries(entries) => ser::SerializeSeq::end(entries),
        }
    }
}
