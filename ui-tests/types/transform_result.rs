use flume_runtime::pipeline;

pipeline! {
    fn counts(words: PCollection<&str>) -> PTable<&str, u64> {
        words.count()
    }
}

fn main() {}
