use flume_runtime::pipeline;

pipeline! {
    fn without(words: PCollection<String>, list: &str) -> PCollection<String> {
        let banned: Vec<&str> = list.split(',').collect();
        words.filter(|word| !banned.contains(&word.as_str()))
    }
}

fn main() {}
