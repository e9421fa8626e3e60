//! A batch of records as columns, with Parquet's definition and repetition levels.
//!
//! Every field but a map's key is optional, so levels follow from the nesting alone. A node's
//! body is unknown until its first value; the nulls before that are the same for all its leaves.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition};
use parquet::errors::Result;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::{Type, TypePtr};

use super::Settings;
use super::leaf::{Kind, Leaf};
use super::stitch::reason;
use crate::sink::batches::Batch;

/// Roughly what an empty node holds, which matters when there are thousands of folders.
const NODE_COST: usize = 400;

pub(super) enum Body {
    Leaf(Leaf),
    /// `next` is the field that is expected to come next.
    Struct {
        fields: Vec<Node>,
        next: usize,
    },
    /// A list has one child, and a map two.
    Repeated(Vec<Node>),
}

pub(super) struct Node {
    pub(super) name: String,
    /// The definition level of a value that is not null.
    pub(super) def: i16,
    /// The number of lists and maps around it.
    pub(super) depth: i16,
    pub(super) is_key: bool,
    /// The levels of its entries. A repeated node leaves them to its children.
    defs: Vec<i16>,
    reps: Vec<i16>,
    /// How many entries its struct had when it was last written.
    written_at: usize,
    pub(super) body: Body,
}

impl Node {
    fn new(name: String, def: i16, depth: i16, defs: Vec<i16>, reps: Vec<i16>) -> Self {
        let body = Body::Leaf(Leaf::default());
        Self { name, def, depth, is_key: false, defs, reps, written_at: usize::MAX, body }
    }

    fn child(&self, name: String, def: i16, depth: i16, size: &mut usize) -> Self {
        *size += NODE_COST + 4 * self.defs.len();
        Self::new(name, self.def + def, self.depth + depth, self.defs.clone(), self.reps.clone())
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(&self.body, Body::Leaf(leaf) if leaf.kind == Kind::Unknown)
    }

    #[inline]
    pub(super) fn push_level(&mut self, def: i16, rep: i16) {
        self.defs.push(def);
        self.reps.push(rep);
    }

    /// Records that everything from the level `def` down is absent.
    pub(super) fn push_absent(&mut self, def: i16, rep: i16, size: &mut usize) {
        if !matches!(self.body, Body::Repeated(_)) {
            self.push_level(def, rep);
            *size += 4;
        }
        if let Body::Struct { fields: children, .. } | Body::Repeated(children) = &mut self.body {
            children.iter_mut().for_each(|child| child.push_absent(def, rep, size));
        }
    }

    pub(super) fn conflict(&self) -> String {
        mixed_types(&self.name)
    }

    pub(super) fn begin_struct(&mut self) -> Result<(), String> {
        if self.is_unknown() {
            self.body = Body::Struct { fields: Vec::new(), next: 0 };
        }
        let Body::Struct { next, .. } = &mut self.body else { return Err(self.conflict()) };
        *next = 0;
        Ok(())
    }

    /// The field `name` of the struct that has begun, or with no name its next field.
    #[inline]
    pub(super) fn field(
        &mut self,
        name: Option<&str>,
        size: &mut usize,
    ) -> Result<&mut Self, String> {
        let Body::Struct { fields, next } = &self.body else { return Err(self.conflict()) };
        let is_wanted = |field: &Self| name.is_none_or(|name| field.name == name);
        let at = match fields.get(*next) {
            Some(field) if is_wanted(field) => *next,
            _ => self.find_or_add(name, size),
        };
        let Body::Struct { fields, next } = &mut self.body else { unreachable!("checked above") };
        *next = at + 1;
        let field = &mut fields[at];
        if std::mem::replace(&mut field.written_at, self.defs.len()) == self.defs.len() {
            return Err(format!("a record has two fields named `{}`", field.name));
        }
        Ok(field)
    }

    #[cold]
    fn find_or_add(&mut self, name: Option<&str>, size: &mut usize) -> usize {
        let Body::Struct { fields, .. } = &self.body else { unreachable!("the caller checked") };
        let count = fields.len();
        fields.iter().position(|field| Some(&*field.name) == name).unwrap_or_else(|| {
            let name = name.map_or_else(|| format!("column{count}"), str::to_owned);
            let field = self.child(name, 1, 0, size);
            if let Body::Struct { fields, .. } = &mut self.body {
                fields.push(field);
            }
            count
        })
    }

    pub(super) fn end_struct(&mut self, rep: i16, size: &mut usize) {
        if let Body::Struct { fields, .. } = &mut self.body {
            for field in fields.iter_mut().filter(|field| field.written_at != self.defs.len()) {
                field.push_absent(self.def, rep, size);
            }
        }
        self.push_level(self.def, rep);
        *size += 4;
    }

    /// Makes sure that this is a list or a map.
    pub(super) fn begin_repeated(&mut self, is_map: bool, size: &mut usize) -> Result<(), String> {
        if self.is_unknown() {
            let mut child = |name: &str, def| self.child(name.to_owned(), def, 1, size);
            self.body = Body::Repeated(match is_map {
                true => vec![Self { is_key: true, ..child("key", 1) }, child("value", 2)],
                false => vec![child("element", 2)],
            });
        }
        match &self.body {
            Body::Repeated(children) if (children.len() == 2) == is_map => Ok(()),
            _ => Err(self.conflict()),
        }
    }

    fn schema(&self) -> Result<TypePtr> {
        let repetition = if self.is_key { Repetition::REQUIRED } else { Repetition::OPTIONAL };
        let schemas = |nodes: &[Self]| nodes.iter().map(Self::schema).collect::<Result<Vec<_>>>();
        let group = Type::group_type_builder(&self.name).with_repetition(repetition);
        let schema = match &self.body {
            Body::Leaf(leaf) => leaf.schema(&self.name, repetition),
            Body::Struct { fields, .. } if fields.is_empty() => Err(no_fields(&self.name)),
            Body::Struct { fields, .. } => group.with_fields(schemas(fields)?).build(),
            Body::Repeated(children) => {
                let (name, logical) = match children.len() {
                    1 => ("list", LogicalType::List),
                    _ => ("key_value", LogicalType::Map),
                };
                let entry = Type::group_type_builder(name).with_repetition(Repetition::REPEATED);
                let entry = Arc::new(entry.with_fields(schemas(children)?).build()?);
                group.with_logical_type(Some(logical)).with_fields(vec![entry]).build()
            }
        };
        schema.map(Arc::new)
    }

    fn write(self, group: &mut SerializedRowGroupWriter<'_, &mut Vec<u8>>) -> Result<()> {
        match self.body {
            Body::Leaf(leaf) => {
                let mut column = group.next_column()?.expect("the schema has every leaf");
                leaf.write(column.untyped(), &self.defs, &self.reps)?;
                column.close()
            }
            Body::Struct { fields: children, .. } | Body::Repeated(children) => {
                children.into_iter().try_for_each(|child| child.write(group))
            }
        }
    }
}

pub(super) fn mixed_types(name: &str) -> String {
    format!("`{name}` has values of different types; give it one type, or use `write_jsonl`")
}

fn no_fields(name: &str) -> parquet::errors::ParquetError {
    parquet::errors::ParquetError::General(format!(
        "the {name} has no fields, so it has no columns"
    ))
}

pub(super) fn root_schema(fields: Vec<TypePtr>) -> Result<TypePtr> {
    Type::group_type_builder("schema").with_fields(fields).build().map(Arc::new)
}

pub(super) struct Columns {
    pub(super) root: Node,
    pub(super) size: usize,
}

impl Default for Columns {
    fn default() -> Self {
        Self { root: Node::new("record".to_owned(), 0, 0, Vec::new(), Vec::new()), size: 0 }
    }
}

impl Columns {
    /// A Parquet file of one row group, after its length.
    fn into_frame(fields: Vec<Node>, settings: &Settings) -> Result<Vec<u8>> {
        let schema = root_schema(fields.iter().map(Node::schema).collect::<Result<_>>()?)?;
        let mut frame = vec![0; 8];
        let mut file = SerializedFileWriter::new(&mut frame, schema, settings.properties())?;
        let mut group = file.next_row_group()?;
        fields.into_iter().try_for_each(|field| field.write(&mut group))?;
        group.close()?;
        file.close()?;
        let len = frame.len() as u64 - 8;
        frame[..8].copy_from_slice(&len.to_le_bytes());
        Ok(frame)
    }
}

impl Batch for Columns {
    type Codec = Settings;
    const FULL: usize = 32 << 20;

    #[inline]
    fn size(&self) -> usize {
        self.size
    }

    fn encode(self, settings: &Settings) -> Result<Vec<u8>, String> {
        let mut fields = match self.root.body {
            Body::Struct { fields, .. } if !fields.is_empty() => fields,
            _ => return Err(reason(no_fields("record"))),
        };
        if let Some(names) = &settings.header {
            let (named, found) = (names.len(), fields.len());
            if named != found {
                return Err(format!(
                    "`.header(..)` names {named} columns, and a record has {found}"
                ));
            }
            fields.iter_mut().zip(names).for_each(|(field, name)| field.name.clone_from(name));
        }
        Self::into_frame(fields, settings).map_err(reason)
    }
}
