//! `flume-tpch sql DIR` writes `q1.sql` to `q22.sql`, for other engines.
//! `flume-tpch check DIR QUERY..` compares each `QUERY.csv` with the official answer at scale 1.

mod answers;
mod sql;

use std::error::Error;
use std::fs;
use std::path::Path;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [command, folder] if command == "sql" => {
            fs::create_dir_all(folder)?;
            for number in 1..=22 {
                fs::write(Path::new(folder).join(format!("q{number}.sql")), sql::query(number))?;
            }
        }
        [command, folder, queries @ ..] if command == "check" && !queries.is_empty() => {
            for query in queries {
                let path = Path::new(folder).join(format!("{query}.csv"));
                let rows = answers::check(query.trim_start_matches('q').parse()?, &path)
                    .map_err(|fault| format!("{}: {fault}", path.display()))?;
                println!("{query}: {rows} rows agree");
            }
        }
        _ => return Err("expected `sql DIR` or `check DIR QUERY..`".into()),
    }
    Ok(())
}
