use flume_runtime::pipeline;

pipeline! {
    fn commonest<K: std::hash::Hash + Eq>(items: PCollection<K>) -> Vec<(K, u64)> {
        items.count().top_by_key(3, |(_, n)| *n)
    }
}

fn main() {}
