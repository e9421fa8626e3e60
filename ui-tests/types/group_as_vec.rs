use flume_runtime::pipeline;

pipeline! {
    fn summed() -> Vec<(u8, u32)> {
        from_iter([(1_u8, 2_u32)]).group_by_key().map_values(|values| values.iter().sum::<u32>()).collect()
    }

    fn sorted() -> u64 {
        let groups = from_iter([(1_u8, (2_u32, 3_u32))]).group_by_key();
        groups.map(|(_, mut values)| values.sort_by_key(|value| value.0)).len()
    }
}

fn main() {}
