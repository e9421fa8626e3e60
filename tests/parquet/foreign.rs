//! Files that the `parquet` crate's own writer makes, in the many ways that engines do.

use std::fs::File;
use std::sync::Arc;

use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

/// One row group, whose columns are given in the order of the schema's leaves.
pub struct Group<'a>(SerializedRowGroupWriter<'a, File>);

macro_rules! flat_columns {
    ($($method:ident: $value:ty as $physical:ty),*) => {$(
        pub fn $method(&mut self, values: impl IntoIterator<Item = Option<$value>>) {
            let values: Vec<_> = values.into_iter().collect();
            let defs: Vec<_> = values.iter().map(|value| value.is_some().into()).collect();
            self.nested::<$physical>(values.into_iter().flatten().map(Into::into), &defs, None);
        }
    )*};
}

impl Group<'_> {
    flat_columns! {
        bools: bool as BoolType, int32s: i32 as Int32Type, int64s: i64 as Int64Type, doubles: f64 as DoubleType,
        strings: Vec<u8> as ByteArrayType, fixed: Vec<u8> as FixedLenByteArrayType
    }

    pub fn nested<T: DataType>(
        &mut self,
        values: impl Iterator<Item = T::T>,
        defs: &[i16],
        reps: Option<&[i16]>,
    ) {
        let mut column = self.0.next_column().unwrap().unwrap();
        column.typed::<T>().write_batch(&values.collect::<Vec<_>>(), Some(defs), reps).unwrap();
        column.close().unwrap();
    }
}

pub fn properties() -> WriterPropertiesBuilder {
    WriterProperties::builder()
}

/// Writes `groups` row groups. `fields` are in the format's schema language.
pub fn write(
    path: &str,
    fields: &str,
    properties: WriterPropertiesBuilder,
    groups: usize,
    fill: impl Fn(&mut Group<'_>, usize),
) {
    let schema = Arc::new(parse_message_type(&format!("message file {{ {fields} }}")).unwrap());
    let mut file =
        SerializedFileWriter::new(File::create(path).unwrap(), schema, properties.build().into())
            .unwrap();
    for index in 0..groups {
        let mut group = Group(file.next_row_group().unwrap());
        fill(&mut group, index);
        group.0.close().unwrap();
    }
    file.close().unwrap();
}

pub fn footer(path: &str) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&File::open(path).unwrap()).unwrap()
}

/// Each leaf as its path and its type, such as `tags.list.element UTF8` or `price DECIMAL(12,2)`.
pub fn leaves(path: &str) -> Vec<String> {
    use parquet::basic::{ConvertedType, LogicalType};
    let describe = |leaf: &parquet::schema::types::ColumnDescPtr| {
        let kind = match (leaf.logical_type_ref(), leaf.converted_type()) {
            (Some(LogicalType::Timestamp(own)), _) => {
                format!("{:?}{}", own.unit, if own.is_adjusted_to_u_t_c { " UTC" } else { "" })
            }
            (_, ConvertedType::DECIMAL) => {
                format!("DECIMAL({},{})", leaf.type_precision(), leaf.type_scale())
            }
            (Some(logical), ConvertedType::NONE) => format!("{logical:?}"),
            (None, ConvertedType::NONE) => leaf.physical_type().to_string(),
            (_, converted) => converted.to_string(),
        };
        format!("{} {kind}", leaf.path().string())
    };
    footer(path).file_metadata().schema_descr().columns().iter().map(describe).collect()
}

/// Replaces a file's footer by a changed copy, as a faulty writer would have made it.
pub fn change_footer(path: &str, change: impl FnOnce(ParquetMetaData) -> ParquetMetaData) {
    let (changed, mut bytes) = (change(footer(path)), std::fs::read(path).unwrap());
    let old = u32::from_le_bytes(*bytes[bytes.len() - 8..].first_chunk().unwrap());
    bytes.truncate(bytes.len() - 8 - old as usize);
    parquet::file::metadata::ParquetMetaDataWriter::new(&mut bytes, &changed).finish().unwrap();
    std::fs::write(path, bytes).unwrap();
}
