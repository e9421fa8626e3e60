use flume_runtime::pipeline;

pipeline! {
    fn immutable() -> u64 {
        let numbers = from_iter([1]);
        for _ in 0..3 {
            numbers = numbers.map(|n| n + 1);
        }
        numbers.len()
    }

    fn missing_arm(is_even: bool) -> u64 {
        let numbers = if is_even { from_iter([2]) };
        numbers.len()
    }

    fn early(numbers: PCollection<u8>, is_done: bool) -> PCollection<u8> {
        if is_done {
            return numbers;
        }
        numbers.map(|n| n + 1)
    }
}

fn main() {}
