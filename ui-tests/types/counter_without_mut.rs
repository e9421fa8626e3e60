use flume_runtime::pipeline;

pipeline! {
    pub fn rounds(numbers: PCollection<u64>) -> u32 {
        let rounds = 0;
        let mut rest = numbers;
        while rest.len() > 1 {
            rest = rest.take(1);
            rounds += 1;
        }
        rounds
    }
}

fn main() {}
