use flume_runtime::pipeline;

pipeline! {
    fn too_many() -> u64 {
        from_iter([1]).group_by_key(|n| n % 2).len()
    }

    fn too_few() -> Vec<u8> {
        from_iter([1]).top_by_key(|n| *n)
    }

    fn tuple_as_two_parameters() -> u64 {
        from_iter([(1, 2)]).map(|key, value| key + value).len()
    }

    fn plain_data_in_a_join(other: Vec<(u8, u8)>) -> u64 {
        from_iter([(1, 2)]).join(other).len()
    }

    fn two_outputs_in_one_pattern() -> u64 {
        let (a, b, c) = from_iter([1]).partition(|n| *n > 0);
        flatten([a, b, c]).len()
    }
}

fn main() {}
