use flume_runtime::pipeline;

mod numbers {
    flume_runtime::pipeline! {
        pub fn doubled(numbers: PCollection<u32>) -> PCollection<u32> {
            numbers.map(|n| n * 2)
        }

        pub fn digits() -> PCollection<u32> {
            from_iter(0..10)
        }
    }
}

pipeline! {
    fn halved(numbers: PCollection<u32>) -> PCollection<u32> {
        numbers.map(|n| n / 2)
    }
}

pipeline! {
    #[allow(unused_imports)]
    use numbers::*;

    fn from_a_glob() -> u64 {
        doubled(from_iter([1])).len()
    }

    fn from_another_block() -> u64 {
        halved(from_iter([1])).len()
    }

    fn as_a_source(output: &str) {
        digits().map(|n| n + 1).write_lines(output);
    }

    fn as_an_argument() -> u64 {
        flatten([from_iter([1]), digits()]).len()
    }

    fn in_a_transform() -> PCollection<u32> {
        digits().map(|n| n + 1)
    }
}

fn main() {}
