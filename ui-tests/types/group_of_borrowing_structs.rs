use flume_runtime::pipeline;

#[derive(serde::Serialize, serde::Deserialize)]
struct Visit<'a> {
    user: u32,
    page: &'a str,
}

pipeline! {
    fn users(input: &str) -> u64 {
        read_csv::<Visit>(input).key_by(|visit| visit.user).group_by_key().len()
    }
}

fn main() {}
