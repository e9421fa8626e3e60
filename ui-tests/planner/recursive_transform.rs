use flume_runtime::pipeline;

pipeline! {
    fn even(numbers: PCollection<u8>) -> PCollection<u8> {
        odd(numbers)
    }

    fn odd(numbers: PCollection<u8>) -> PCollection<u8> {
        even(numbers)
    }

    fn job() -> u64 {
        even(from_iter([1])).len()
    }
}

fn main() {
    job().run().unwrap();
}
