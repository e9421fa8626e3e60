//! The official queries with their validation parameters, as DuckDB and DataFusion take them.

use tpchgen::q_and_a::queries;

/// For each query, the values of `:1`, `:2` and so on.
const PARAMETERS: [&str; 22] = [
    "90",
    "15,BRASS,EUROPE",
    "BUILDING,1995-03-15",
    "1993-07-01",
    "ASIA,1994-01-01",
    "1994-01-01,0.06,24",
    "FRANCE,GERMANY",
    "BRAZIL,AMERICA,ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY,0.0001",
    "MAIL,SHIP,1994-01-01",
    "special,requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9",
    "Brand#23,MED BOX",
    "300",
    "Brand#12,Brand#23,Brand#34,1,10,20",
    "forest,1994-01-01,CANADA",
    "SAUDI ARABIA",
    "13,31,23,29,30,18,17",
];

pub fn query(number: u8) -> String {
    let mut sql = queries::query(number.into()).expect("there are 22 queries").to_owned();
    let values: Vec<&str> = PARAMETERS[usize::from(number - 1)].split(',').collect();
    // Backwards, so that `:1` is not found in `:10`.
    for (index, value) in values.iter().enumerate().rev() {
        sql = sql.replace(&format!(":{}", index + 1), value);
    }
    let sql = sql.trim().trim_end_matches(';');
    // The specification gives the limits in prose.
    match number {
        1 => sql.replace("day (3)", "day"),
        2 | 18 | 21 => format!("{sql}\nlimit 100"),
        3 => format!("{sql}\nlimit 10"),
        10 => format!("{sql}\nlimit 20"),
        15 => view_as_subquery(&sql.replace(":s", "")),
        _ => sql.to_owned(),
    }
}

/// Makes one statement of `create view ..; select ..; drop view ..`.
fn view_as_subquery(sql: &str) -> String {
    let statements: Vec<&str> = sql.split(';').collect();
    let (name, view) = statements[0].split_once(" as").expect("the view has a definition");
    format!("{} as ({view}){}", name.replace("create view", "with"), statements[1])
}
