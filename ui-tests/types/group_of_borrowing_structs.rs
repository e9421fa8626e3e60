use flume_runtime::pipeline;

#[derive(serde::Serialize, serde::Deserialize)]
struct Visit<'a> {
    page: &'a str,
}

pipeline! {
    fn lengths(input: &str) -> u64 {
        read_lines(input).map(|page| (page.len(), Visit { page })).group_by_key().len()
    }
}

fn main() {}
