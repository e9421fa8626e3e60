//! Files of sales, read and written by other libraries than Flume.

mod parquet;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use flume_runtime::BoxError;
use serde_json::Value;

use crate::sale::Sale;

pub(crate) const FORMATS: [&str; 3] = ["csv", "jsonl", "parquet"];
const COLUMNS: [&str; 9] =
    ["id", "name", "note", "tag", "weight", "price", "due", "is_paid", "day"];

/// The text of each value that is not null. A `Row` from CSV holds its numbers as text.
type Texts = BTreeMap<String, String>;

/// Reads a file, or a folder in the order of its names.
pub(crate) fn read(path: &Path) -> Result<Vec<Sale>, BoxError> {
    if path.is_dir() {
        let mut paths = Vec::new();
        for entry in fs::read_dir(path)? {
            paths.push(entry?.path());
        }
        paths.retain(|path| !path.ends_with("_SUCCESS"));
        paths.sort();
        return Ok(paths.iter().map(|path| read(path)).collect::<Result<Vec<_>, _>>()?.concat());
    }
    let rows: Vec<Texts> = match extension(path) {
        "csv" => read_csv(path)?,
        "jsonl" => fs::read_to_string(path)?.lines().map(parse_json).collect::<Result<_, _>>()?,
        _ => parquet::read(path)?,
    };
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let in_folder = folder.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
    rows.into_iter()
        .map(|row| parse_sale(row.into_iter().chain(in_folder.clone()).collect()))
        .collect()
}

/// Writes one file, in the format of its extension.
pub(crate) fn write(path: &Path, sales: &[Sale]) -> Result<(), BoxError> {
    write_columns(path, sales, &COLUMNS)
}

/// Writes a folder for each day, with files in the format of the table's extension.
pub(crate) fn write_by_day(table: &Path, sales: &[Sale]) -> Result<(), BoxError> {
    let mut days = BTreeMap::<u64, Vec<Sale>>::new();
    sales.iter().for_each(|sale| days.entry(sale.day).or_default().push(sale.clone()));
    for (day, sales) in days {
        let folder = table.join(format!("day={day}"));
        fs::create_dir_all(&folder)?;
        let columns = &COLUMNS[..COLUMNS.len() - 1];
        write_columns(&folder.join("0").with_extension(extension(table)), &sales, columns)?;
    }
    Ok(())
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}

fn write_columns(path: &Path, sales: &[Sale], columns: &[&str]) -> Result<(), BoxError> {
    let objects = sales.iter().map(|sale| {
        let Ok(Value::Object(mut object)) = serde_json::to_value(sale) else { unreachable!() };
        object.retain(|name, _| columns.contains(&name.as_str()));
        Value::Object(object)
    });
    match extension(path) {
        "csv" => {
            let mut writer = csv::Writer::from_path(path)?;
            writer.write_record(columns)?;
            for object in objects {
                writer.write_record(
                    columns.iter().map(|name| text(&object[name]).unwrap_or_default()),
                )?;
            }
            Ok(writer.flush()?)
        }
        "jsonl" => Ok(fs::write(path, objects.map(|it| format!("{it}\n")).collect::<String>())?),
        _ => parquet::write(path, sales, columns),
    }
}

fn text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn read_csv(path: &Path) -> Result<Vec<Texts>, BoxError> {
    let mut rows: Vec<Texts> =
        csv::Reader::from_path(path)?.deserialize().collect::<Result<_, _>>()?;
    rows.iter_mut().for_each(|row| row.retain(|name, text| name == "name" || !text.is_empty()));
    Ok(rows)
}

fn parse_json(line: &str) -> serde_json::Result<Texts> {
    let object: BTreeMap<String, Value> = serde_json::from_str(line)?;
    Ok(object.into_iter().filter_map(|(name, value)| Some((name, text(&value)?))).collect())
}

fn parse_sale(row: Texts) -> Result<Sale, BoxError> {
    let needed = |name: &str| row.get(name).ok_or_else(|| format!("no `{name}` in {row:?}"));
    if let Some(name) = row.keys().find(|name| !COLUMNS.contains(&name.as_str())) {
        return Err(format!("a sale has no `{name}`").into());
    }
    Ok(Sale {
        id: needed("id")?.parse()?,
        // The `csv` crate writes an empty name as it does a null, so a `Row` takes it for one.
        name: row.get("name").cloned().unwrap_or_default(),
        note: row.get("note").map(|note| note.parse()).transpose()?,
        tag: row.get("tag").cloned(),
        weight: needed("weight")?.parse()?,
        price: needed("price")?.parse()?,
        due: needed("due")?.parse()?,
        is_paid: needed("is_paid")?.parse()?,
        day: needed("day")?.parse()?,
    })
}
