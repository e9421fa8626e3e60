//! Parquet files of sales, by the `parquet` crate's own reader and writer.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use flume_runtime::BoxError;
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::reader::SerializedFileReader;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::record::Field;
use parquet::schema::parser::parse_message_type;

use super::Texts;
use crate::sale::Sale;

/// Small row groups and pages give filters something to skip.
const GROUP_ROWS: usize = 50;
const PAGE_ROWS: usize = 8;

pub(super) fn read(path: &Path) -> Result<Vec<Texts>, BoxError> {
    let text = |(name, field)| match field {
        Field::Null => None,
        Field::Str(text) => Some((name, text)),
        Field::Double(number) => Some((name, number.to_string())),
        other => Some((name, other.to_string())),
    };
    let rows = SerializedFileReader::new(File::open(path)?)?.into_iter();
    rows.map(|row| Ok(row?.into_columns().into_iter().filter_map(text).collect())).collect()
}

pub(super) fn write(path: &Path, sales: &[Sale], columns: &[&str]) -> Result<(), BoxError> {
    let declare = |&name: &&str| match name {
        "name" | "tag" => format!("optional binary {name} (STRING);"),
        "note" => "optional int32 note (INT_16);".to_owned(),
        "weight" => "optional double weight;".to_owned(),
        "price" => "optional int64 price (DECIMAL(12,2));".to_owned(),
        "due" => "optional int32 due (DATE);".to_owned(),
        "is_paid" => "optional boolean is_paid;".to_owned(),
        _ => format!("optional int64 {name};"),
    };
    let fields: String = columns.iter().map(declare).collect();
    let schema = Arc::new(parse_message_type(&format!("message sale {{ {fields} }}"))?);
    let properties = WriterProperties::builder()
        .set_write_batch_size(PAGE_ROWS)
        .set_data_page_row_count_limit(PAGE_ROWS);
    let mut file =
        SerializedFileWriter::new(File::create(path)?, schema, properties.build().into())?;
    for sales in sales.chunks(GROUP_ROWS) {
        let mut group = file.next_row_group()?;
        for &name in columns {
            let to = group.next_column()?.expect("the schema has every column");
            match name {
                "id" => put::<Int64Type>(to, sales, |sale| Some(sale.id as i64)),
                "name" => put::<ByteArrayType>(to, sales, |sale| Some(sale.name.as_str().into())),
                "note" => put::<Int32Type>(to, sales, |sale| sale.note.map(i32::from)),
                "tag" => {
                    put::<ByteArrayType>(to, sales, |sale| sale.tag.as_deref().map(Into::into))
                }
                "weight" => put::<DoubleType>(to, sales, |sale| Some(sale.weight)),
                "price" => put::<Int64Type>(to, sales, |sale| Some(cents(sale))),
                "due" => put::<Int32Type>(to, sales, |sale| Some(sale.due.to_epoch_days())),
                "is_paid" => put::<BoolType>(to, sales, |sale| Some(sale.is_paid)),
                _ => put::<Int64Type>(to, sales, |sale| Some(sale.day as i64)),
            }?;
        }
        group.close()?;
    }
    Ok(file.close().map(drop)?)
}

fn cents(sale: &Sale) -> i64 {
    let mut price = sale.price;
    price.rescale(2);
    price.mantissa() as i64
}

fn put<T: DataType>(
    mut column: SerializedColumnWriter<'_>,
    sales: &[Sale],
    value: fn(&Sale) -> Option<T::T>,
) -> parquet::errors::Result<()> {
    let levels = Vec::from_iter(sales.iter().map(|sale| i16::from(value(sale).is_some())));
    let values = Vec::from_iter(sales.iter().filter_map(value));
    column.typed::<T>().write_batch(&values, Some(&levels), None)?;
    column.close()
}
