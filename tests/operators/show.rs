//! What `show` prints.

use std::fmt;
use std::process::Command;

use flume_runtime::{Row, pipeline};

#[derive(Debug, serde::Deserialize)]
struct Sale<'a> {
    shop: &'a str,
    cents: Option<u32>,
}

#[derive(serde::Serialize)]
struct OnlySerialized {
    n: u8,
}

struct Raw;

impl fmt::Debug for Raw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\x1b[2J(\n")
    }
}

const SHOWN: [&str; 5] = [
    r#"
| shop      | cents   |
| --------- | ------- |
| "a, {b\t" | Some(1) |
| "c"       | None    |
"#,
    r#"
| shop      | cents |
| --------- | ----- |
| "a, {b\t" | "1"   |
"#,
    "\n| 0 | 1.n |\n| - | --- |\n| 7 | 7   |\n",
    "\n\\u{1b}[2J(\\n\n",
    "\n(no elements)\n",
];

/// It runs again in a process of its own, whose stderr it reads.
#[test]
fn elements_with_columns_are_a_table() {
    let Some(path) = std::env::var_os("SHOWN_FILE") else {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "shop,cents\n\"a, {b\t\",1\nc,\nunseen,3\n").unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args(["show::", "--nocapture"]).env("SHOWN_FILE", file.path()).output();
        let output = output.unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && SHOWN.iter().all(|it| text.contains(it)), "{text}");
        assert!(text.contains("show at tests/operators/show.rs:") && !text.contains("unseen"));
        return;
    };
    let job = pipeline! {
        let sales = read_csv::<Sale>(&path);
        sales.show(2);
        read_csv::<Row>(&path).show(1);
        from_iter(7..).map(|n: u64| (n, OnlySerialized { n: n as u8 })).show(1);
        from_iter([Raw]).show(5);
        sales.filter(|sale| sale.shop.is_empty()).show(5);
        sales.map_ref(|sale| sale.cents.unwrap_or(0)).sum()
    };
    assert_eq!(job.run().unwrap(), 4);
}
